"""In a VM: the same work bare, under each back end, and under auditd. `make bench-vm` runs it."""

import contextlib
import os
import statistics
import subprocess
from pathlib import Path

from peers import AS_USER, timed
from rig.scenario import IN_VM, eventually
from rig.world import BUILD, UID, World

TOOLS = BUILD / "auditd"
ENVIRONMENT = {
    **os.environ,
    "LD_LIBRARY_PATH": f"{TOOLS}/lib/x86_64-linux-gnu:{TOOLS}/usr/lib/x86_64-linux-gnu:{BUILD}/sshd/usr/lib/x86_64-linux-gnu",
}
WORK = {"grep": "grep -r absent /usr/lib/python3.11; true", "processes": "for i in $(seq 150); do /bin/true; done"}


def auditctl(*words):
    return subprocess.run(
        [TOOLS / "sbin/auditctl", *words], env=ENVIRONMENT, check=True, capture_output=True, text=True
    ).stdout


@contextlib.contextmanager
def auditd():
    Path("/etc/audit").mkdir(exist_ok=True)
    Path("/etc/audit/auditd.conf").write_text(
        "log_file = /run/audit.log\nspace_left = 2\nadmin_space_left = 1\nflush = INCREMENTAL_ASYNC\nfreq = 50\n"
    )
    daemon = subprocess.Popen([TOOLS / "sbin/auditd", "-n"], env=ENVIRONMENT)
    eventually(lambda: f"pid {daemon.pid}" in auditctl("-s"))
    auditctl("-b", "8192")
    auditctl("-a", "always,exit", "-F", "arch=b64", "-S", "execve,openat,connect", "-F", f"uid={UID}")
    yield AS_USER
    auditctl("-D")
    auditctl("-e", "0")
    daemon.terminate()
    daemon.wait()
    assert "SYSCALL" in Path("/run/audit.log").read_text(errors="replace")


def main():
    assert IN_VM, "audit rules are for the whole host, so this runs only in a VM"
    world = World()
    tools = {"bare": lambda: contextlib.nullcontext(AS_USER), "auditd": auditd}
    for backend in "lsm", "tracepoint":
        tools[backend] = lambda backend=backend: contextlib.nullcontext(world.run_line("--backend", backend))
    times = {(name, tool): [] for name in WORK for tool in tools}
    for _ in range(4):
        for name, tool in times:
            with tools[tool]() as launcher:
                times[name, tool].append(
                    timed(
                        [
                            *launcher,
                            "bash",
                            "-c",
                            f"echo $EPOCHREALTIME; ({WORK[name]}) >/dev/null; echo $EPOCHREALTIME",
                        ]
                    )[0]
                )
    for (name, tool), each in times.items():
        median, bare = statistics.median(each[1:]), statistics.median(times[name, "bare"][1:])
        print(
            f"emulated: {name:10} {tool:11} {median:.3f} s ({min(each[1:]):.3f} to {max(each[1:]):.3f})  {median / bare:.2f}x"
        )


main()
