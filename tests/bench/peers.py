"""Times work bare, under Sidelight and under its peers, interleaved."""

import contextlib
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from rig.service import Service
from rig.world import BUILD, PROJECT

AS_USER = ["setpriv", "--reuid", "dev", "--regid", "dev", "--clear-groups"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-qq", "-o", "/tmp/strace", "-e", "trace=execve,openat,connect"]
SCRIPT = """BEGIN { printf("ready\\n"); }
tracepoint:syscalls:sys_enter_execve /cgroup == %(id)d/ { printf("%%d exec ", pid); join(args->argv); }
tracepoint:syscalls:sys_enter_openat /cgroup == %(id)d/ { printf("%%d open %%s\\n", pid, str(args->filename)); }
tracepoint:syscalls:sys_enter_connect /cgroup == %(id)d/ { printf("%%d connect %%d\\n", pid, args->fd); }"""
GIT = "git -c user.name=dev -c user.email=dev@localhost -c init.defaultBranch=main"
WORK = {
    "build": "rm -rf build; make -j$(nproc) programs",
    "grep": "for i in $(seq 5); do grep -r absent many; done; true",
    "git": f"for i in $(seq 12); do rm -rf copy; git clone -q repository copy; (cd copy; git status; echo >>Makefile; {GIT} commit -qam x); done",
    "processes": "for i in $(seq 5000); do /bin/true; done",
}


def prepare(world):
    sources = " ".join(
        f"{BUILD.parent}/{name}" for name in ("Makefile", "packaging", "bpf", "correlator", "userspace", "tests")
    )
    world.as_user(
        f"cp -r {sources} .; mkdir many repository; cp -r {sources} repository; for i in $(seq 32); do mkdir many/$i; cp -r {sources} many/$i; done"
    )
    world.as_user(f"cd repository; {GIT} init -q; git add .; {GIT} commit -qm x")
    return sum(len(files) for _, _, files in os.walk(PROJECT / "many"))


def timed(line):
    """The work times itself, so that no tool's start is counted; the second figure has all."""
    began = time.perf_counter()
    done = subprocess.run(line, cwd=PROJECT, check=True, capture_output=True, text=True)
    first, last = done.stdout.split()
    return float(last) - float(first), time.perf_counter() - began


@contextlib.contextmanager
def bpftrace():
    mount = next(line.split()[1] for line in open("/proc/self/mounts") if line.split()[2] == "cgroup2")
    own = next(line[3:].strip() for line in open("/proc/self/cgroup") if line.startswith("0::"))
    cgroup = Path(mount + own, f"sidelight-bench-{time.time_ns()}")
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
    def unwatched():
        with contextlib.closing(Service(world)):
            yield AS_USER

    def plain(line):
        return lambda: contextlib.nullcontext(line)

    tools = {
        "bare": plain(AS_USER),
        "sidelight": plain(world.run_line()),
        "bare again": plain(AS_USER),
        "unwatched": unwatched,
        "bpftrace": bpftrace,
        "strace": plain([*STRACE, *AS_USER]),
    }
    if name != "build":
        del tools["unwatched"]
    chosen = os.environ.get("TOOLS", "").split(",")
    tools = {tool: each for tool, each in tools.items() if chosen == [""] or tool.split()[0] in ["bare", *chosen]}
    work = ["bash", "-c", f"echo $EPOCHREALTIME; ({WORK[name]}) >/dev/null 2>&1 && echo $EPOCHREALTIME"]
    times = {tool: [] for tool in tools}
    timed([*AS_USER, *work])
    for number in range(rounds):
        for tool in [*tools][:: 1 if number % 2 else -1]:
            with tools[tool]() as launcher:
                times[tool].append(timed([*launcher, *work]))
    bare = statistics.median(each[0] for each in times["bare"])
    for tool, pairs in times.items():
        own, whole = zip(*pairs)
        median = statistics.median(own)
        print(
            f"{name:10} {tool:11} {median:6.3f} s ({min(own):.3f} to {max(own):.3f})  {median / bare:.3f}x, "
            f"with its start and end {statistics.median(whole) / bare:.3f}x",
            flush=True,
        )
