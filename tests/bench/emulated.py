"""
In a VM whose clock counts instructions: the same work bare, under each back end, and under bpftrace
and auditd. `make bench-vm` runs it. A nanosecond of CPU time is one instruction here.
"""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import peers
from rig.processes import worker_of
from rig.scenario import IN_VM, eventually
from rig.world import BUILD, KEY, UID, World

AUDIT = BUILD / "auditd"
AUDIT_LIBRARIES = f"{AUDIT}/lib/x86_64-linux-gnu:{AUDIT}/usr/lib/x86_64-linux-gnu:{BUILD}/sshd/usr/lib/x86_64-linux-gnu"
FOLDER = Path("/home/dev/project/work")
# The smaller the files, the more of the work is opening them.
HEADERS = "find /usr/include/linux /usr/include/asm-generic /usr/include/x86_64-linux-gnu -type f -size -{}c"
HEADERS_UNDER = {"headers": 8192, "tiny-headers": 4096}
GIT_WORK = "git clone -q {} copy; cd copy; git status; echo >>NOTES; " + peers.GIT + " commit -qam x"
WORK = {
    "grep": "grep -r absent headers || true",
    "grep, tiny files": "grep -r absent tiny-headers || true",
    "git": GIT_WORK.format("project"),
    "git, tiny files": GIT_WORK.format("tiny"),
    "build": "gcc -D_GNU_SOURCE -O2 -o program project/tests/live/probe.c",
    "processes": "for i in {1..100}; do /bin/true; done",
}
SETTLE_SECONDS = 2.5  # for a tool to finish with the events

# Runs each line that it is given, and answers with the line's CPU time. It may read a secret itself,
# so that all that it starts carries one.
COUNTER = """
import os, sys
for line in sys.stdin:
    if line.startswith("read "):
        open(line.split()[1]).read()
        line = "true"
    quiet = [(os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0)]
    _, status, usage = os.wait4(os.posix_spawn("/bin/bash", ["bash", "-ec", line], os.environ, file_actions=quiet), 0)
    assert status == 0, line
    print(usage.ru_utime + usage.ru_stime, flush=True)
"""


class Counter:
    def __init__(self, launcher):
        line = [*launcher, "python3", "-I", "-S", "-c", COUNTER]
        self.process = subprocess.Popen(line, cwd=FOLDER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.count("true")

    def count(self, line):
        print(line, file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def close(self):
        self.process.communicate()


def cpu_time(pids):
    threads = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def count_all(counter, tool_pids=()):
    """By work: its own CPU time and the tool's meanwhile, the better of two runs."""

    def once(line):
        subprocess.run(["rm", "-rf", "copy", "program"], cwd=FOLDER, check=True)
        # Git reads a file again if it is of the same second as the index, so start early in a second.
        time.sleep(SETTLE_SECONDS)
        time.sleep(1.05 - time.time() % 1)
        before = cpu_time(tool_pids)
        own = counter.count(line)
        time.sleep(SETTLE_SECONDS)
        return own, cpu_time(tool_pids) - before

    return {name: min(once(line), once(line)) for name, line in WORK.items()}


def show(label, counts, bare):
    cells = [f"{own / bare[name][0]:.4f} +{tool / bare[name][0]:.3f}" for name, (own, tool) in counts.items()]
    print(f"emulated: {label:38}", *(f"{cell:>16}" for cell in cells), flush=True)


def pids_named(*names):
    return [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/comm") if path.read_text().strip() in names]


def auditctl(*words):
    environment = {**os.environ, "LD_LIBRARY_PATH": AUDIT_LIBRARIES}
    line = [AUDIT / "sbin/auditctl", *words]
    return subprocess.run(line, env=environment, check=True, capture_output=True, text=True).stdout


@contextlib.contextmanager
def auditd():
    Path("/etc/audit").mkdir(exist_ok=True)
    Path("/etc/audit/auditd.conf").write_text(
        "log_file = /run/audit.log\nspace_left = 2\nadmin_space_left = 1\nflush = INCREMENTAL_ASYNC\nfreq = 50\n"
    )
    daemon = subprocess.Popen([AUDIT / "sbin/auditd", "-n"], env={**os.environ, "LD_LIBRARY_PATH": AUDIT_LIBRARIES})
    eventually(lambda: f"pid {daemon.pid}" in auditctl("-s"))
    auditctl("-b", "8192")
    auditctl("-a", "always,exit", "-F", "arch=b64", "-S", "execve,openat,connect", "-F", f"uid={UID}")
    yield peers.AS_USER
    auditctl("-D")
    auditctl("-e", "0")
    daemon.terminate()
    daemon.wait()
    assert "SYSCALL" in Path("/run/audit.log").read_text(errors="replace")


def prepare(world):
    world.put(FOLDER / "README.md", "")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"uid={UID},gid={UID}", "work", FOLDER], check=True)
    for name, size in HEADERS_UNDER.items():
        for copy in (FOLDER / name / digit for digit in "123"):
            world.as_user(f"mkdir -p {copy}; cp --parents $({HEADERS.format(size)}) {copy}")
    world.as_user(
        f"cd {FOLDER}; mkdir project; cp -r {BUILD.parent}/{{tests,examples,packaging}} project;"
        f"mkdir tiny; cp -r /usr/include/asm-generic /usr/include/linux/netfilter* tiny;"
        f"for i in project tiny; do (cd $i; touch NOTES; {peers.GIT} init -q; git add .; {peers.GIT} commit -qm x); done"
    )
    for name in *HEADERS_UNDER, "project", "tiny":
        sizes = [path.lstat().st_size for path in (FOLDER / name).rglob("*") if ".git" not in path.parts]
        print(f"emulated: {name}: {len(sizes)} files and folders, {sum(sizes) / 1e6:.1f} MB")


def count_backend(world, backend, outsider, bare):
    began = time.monotonic()
    with contextlib.closing(Counter(world.run_line("--backend", backend))) as watched:
        print(f"emulated: {backend} starts in {time.monotonic() - began:.2f} thousand million instructions")
        sidelight = [watched.process.pid, worker_of(watched.process.pid)]
        for when in "", ", after a secret":
            show(f"{backend}{when}", count_all(watched, sidelight), bare)
            show(f"{backend}{when}, unwatched", count_all(outsider), bare)
            watched.count(f"read {KEY}")
    assert world.report()["coverage"]["gaps"] == [], world.report()["coverage"]


def main():
    assert IN_VM, "audit rules are for the whole host, so this runs only in a VM"
    Path("/proc/sys/kernel/randomize_va_space").write_text("0")  # or runs differ by a percent
    world = World()
    prepare(world)
    with contextlib.closing(Counter(peers.AS_USER)) as outsider:
        bare = count_all(outsider)
        print(f"emulated: {'the work, + the tool itself':38}", *(f"{name:>16}" for name in WORK))
        print(f"emulated: {'bare, millions of instructions':38}", *(f"{own * 1e3:16.1f}" for own, _ in bare.values()))
        for backend in "lsm", "tracepoint":
            count_backend(world, backend, outsider, bare)

    for name, tool in ("bpftrace", peers.bpftrace), ("auditd", auditd):
        with tool() as launcher, contextlib.closing(Counter(launcher)) as counter:
            show(name, count_all(counter, pids_named(name, "kauditd")), bare)


main()
