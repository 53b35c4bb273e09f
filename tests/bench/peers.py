"""Times work bare, under Sidelight and under its peers, interleaved."""

import contextlib
import math
import os
import random
import signal
import statistics
import subprocess
import time
from pathlib import Path

from rig.service import Service
from rig.world import BUILD, KEY, PROJECT, own_cgroup

AS_USER = ["setpriv", "--reuid", "dev", "--regid", "dev", "--clear-groups"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "/tmp/strace", "-e", "trace=execve,openat,connect"]
SCRIPT = """BEGIN { printf("ready\\n"); }
tracepoint:syscalls:sys_enter_execve /cgroup == %(id)d/ { printf("%%d exec ", pid); join(args->argv); }
tracepoint:syscalls:sys_enter_openat /cgroup == %(id)d/ { printf("%%d open %%s\\n", pid, str(args->filename)); }
tracepoint:syscalls:sys_enter_connect /cgroup == %(id)d/ { printf("%%d connect %%d\\n", pid, args->fd); }"""
GIT = "git -c user.name=dev -c user.email=dev@localhost -c init.defaultBranch=main"
SYSTEM_FILES = "/usr/include /usr/lib/python3 /usr/lib/python3.*"
OBJECTS = "$(ls correlator/{host,findings}/*.c | sed 's|^|build/|; s|c$|o|')"
# Kept short, so that the machine changes little between the runs of a round.
WORK = {
    "build": f"rm -rf build; make -j$(nproc) CFLAGS='-O2 -g' {OBJECTS}",
    "build-lto": f"rm -rf build; make -j$(nproc) CFLAGS='-O2 -g -flto' {OBJECTS}",
    "grep": f"for i in 1 2; do grep -r absent {SYSTEM_FILES}; done; true",
    "grep-small": "for i in 1 2; do grep -r absent many; done; true",
    "git": f"for i in $(seq 5); do rm -rf copy; git clone -q repository copy; (cd copy; git status; echo >>Makefile; {GIT} commit -qam x); done",
    "processes": "for i in $(seq 5000); do /bin/true; done",
}
SLOW_TOOLS = ["strace"]  # these take part in every fourth round


def prepare(world):
    sources = " ".join(
        f"{BUILD.parent}/{name}" for name in ("Makefile", "packaging", "bpf", "correlator", "userspace", "tests")
    )
    world.as_user(
        f"cp -r {sources} .; mkdir many repository; cp -r {sources} repository; for i in $(seq 32); do mkdir many/$i; cp -r {sources} many/$i; done"
    )
    world.as_user(f"cd repository; {GIT} init -q; git add .; {GIT} commit -qm x")


def describe_files(folders):
    sizes = subprocess.check_output(f"find {folders} -type f -printf '%s\\n'", shell=True, cwd=PROJECT).split()
    return f"{len(sizes)} files, {sum(map(int, sizes)) / 1e6:.0f} MB"


def median_with_interval(values):
    """The interval holds the true median with about 95% confidence, whatever the distribution."""
    ordered = sorted(values)
    edge = max(0, math.floor(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))))
    return f"{statistics.median(ordered):.3f}x ({ordered[edge]:.3f} to {ordered[-1 - edge]:.3f})"


def timed(line):
    """The work times itself, so that no tool's start is counted; the second figure has all."""
    began = time.perf_counter()
    done = subprocess.run(line, cwd=PROJECT, check=True, capture_output=True, text=True)
    first, last = done.stdout.split()
    return float(last) - float(first), time.perf_counter() - began


@contextlib.contextmanager
def bpftrace():
    cgroup = own_cgroup() / f"sidelight-bench-{time.time_ns()}"
    cgroup.mkdir()
    with open("/tmp/bpftrace", "w+") as output:
        tracer = subprocess.Popen(
            ["bpftrace", "-q", "-e", SCRIPT % {"id": cgroup.stat().st_ino}], stdout=output, stderr=output
        )
        try:
            while "ready" not in Path(output.name).read_text():
                assert tracer.poll() is None, Path(output.name).read_text()
                time.sleep(0.02)
            yield ["sh", "-c", f'echo 0 >{cgroup}/cgroup.procs; exec "$@"', "-", *AS_USER]
        finally:
            tracer.send_signal(signal.SIGINT)
            tracer.wait()
            cgroup.rmdir()


def compare(world, name, rounds):
    @contextlib.contextmanager
    def beside_daemon(sessions):
        with contextlib.closing(Service(world)) as service, contextlib.ExitStack() as stack:
            for _ in range(sessions):
                stack.enter_context(service.agent())
            yield AS_USER

    def plain(line):
        return lambda: contextlib.nullcontext(line)

    tools = {
        "bare": plain(AS_USER),
        "sidelight": plain(world.run_line()),
        "sidelight, after a secret": plain([*world.run_line(), "bash", "-c", f'read <{KEY}; exec "$@"', "-"]),
        "bare again": plain(AS_USER),
        "idle": lambda: beside_daemon(0),
        "unwatched": lambda: beside_daemon(1),
        "bpftrace": bpftrace,
        "strace": plain([*STRACE, *AS_USER]),
    }
    if not name.startswith("build"):
        del tools["idle"], tools["unwatched"]
    chosen = os.environ.get("TOOLS", "").split(",")
    tools = {
        tool: each
        for tool, each in tools.items()
        if chosen == [""] or tool.replace(",", "").split()[0] in ["bare", *chosen]
    }
    work = ["bash", "-c", f"echo $EPOCHREALTIME; ({WORK[name]}) >/dev/null 2>&1 && echo $EPOCHREALTIME"]
    times = {tool: [] for tool in tools}
    timed([*AS_USER, *work])
    for number in range(rounds):
        order = [tool for tool in tools if tool not in SLOW_TOOLS or number % 4 == 0]
        random.Random(number).shuffle(order)
        taken = {}
        for tool in order:
            with tools[tool]() as launcher:
                taken[tool] = timed([*launcher, *work])
        for tool, (own, whole) in taken.items():
            times[tool].append((own, own / taken["bare"][0], whole / taken["bare"][1]))
    for tool, rows in times.items():
        own, ratios, whole = zip(*rows)
        print(
            f"{name:10} {tool:25} {statistics.median(own):6.3f} s ({min(own):.3f} to {max(own):.3f})  "
            f"{median_with_interval(ratios)}, with its start and end {statistics.median(whole):.2f}x",
            flush=True,
        )
