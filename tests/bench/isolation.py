"""Benchmarks of the daemon under strain: a restart, a noisy neighbour, and text of awkward shapes."""

import base64
import contextlib
import json
import random
import resource
import signal
import statistics
import subprocess
import time
from pathlib import Path

from rig.processes import status, worker_of
from rig.service import Service
from rig.world import BUILD, PROJECT, SIDELIGHT

LOAD = BUILD / "load"
HOOK = BUILD / "sidelight-hook"
FILES = 1_000_000


@contextlib.contextmanager
def many_files(world):
    world.as_user("mkdir files")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "nr_inodes=0", "files", PROJECT / "files"], check=True)
    world.as_user(f"cd files; {LOAD} opens {FILES} 0")
    yield
    subprocess.run(["umount", PROJECT / "files"], check=True)


def mebibytes(pid, field):
    return int(status(Path(f"/proc/{pid}"))[field][0]) / 1024


def print_hook_times(output, circumstance=""):
    """`load hooks` prints two columns of seconds. The first half of its lines is the warming up."""
    lines = output.splitlines()
    rows = [map(float, line.split()) for line in lines[len(lines) // 2 :]]
    for name, column in zip(("hook", "empty program"), zip(*rows)):
        times = sorted(seconds * 1000 for seconds in column)
        print(
            f"{name}{circumstance}: median {statistics.median(times):.3f} ms,",
            f"99th percentile {times[len(times) * 99 // 100 - 1]:.3f} ms, longest {times[-1]:.1f} ms",
        )


def restart(world):
    with many_files(world), contextlib.closing(Service(world)) as service, contextlib.ExitStack() as stack:
        agents = [stack.enter_context(service.agent()) for _ in range(10)]
        for agent in agents:
            agent.prompt("Read the files.")
            agent.bash(f"cd files; {LOAD} opens {FILES} 400000")

        for how in signal.SIGTERM, signal.SIGKILL:
            agents[0].bash(f"cd files; {LOAD} opens 19000 400000")
            service.stop(how)
            began = time.perf_counter()
            service.start()
            for agent in agents:
                assert agent.ask("Glob", pattern="*").decision == "allow"
            taken = time.perf_counter() - began

            monitor, worker = service.process.pid, worker_of(service.process.pid)
            private = mebibytes(monitor, "RssAnon") + mebibytes(worker, "RssAnon")
            print(
                f"after {how.name}: all {len(agents)} sessions served in {taken:.2f} s; {private:.0f} MiB private;",
                f"the worker's peak, with libraries and the ring, {mebibytes(worker, 'VmHWM'):.0f} MiB",
            )
    coverage = [world.report(agent.session)["coverage"] for agent in agents]
    print(f"{sum(each['events'] for each in coverage)} events stored, {sum(each['lost'] for each in coverage)} lost")


def neighbour(world):
    def payload(text):
        fields = {"tool_name": "Bash", "tool_input": {}, "tool_use_id": "t", "tool_response": text}
        return json.dumps({"session_id": "noisy", "cwd": str(PROJECT), "hook_event_name": "PostToolUse", **fields})

    for shape in "prose", "hex pairs":
        world.put("payload", payload(make_text(shape, 15 << 20)))
        world.store += "-"
        with contextlib.closing(Service(world)):
            send = f"while :; do {HOOK} claude-code <payload >/dev/null 2>&1; echo $?; done"
            with subprocess.Popen(["timeout", "600", "bash", "-c", send], cwd=PROJECT, stdout=-1) as noisy:
                noisy.stdout.readline()
                times = world.as_user(f"{LOAD} hooks 8000 {HOOK} claude-code")
                noisy.terminate()
                statuses = noisy.stdout.read().split()
        print(f"{len(statuses)} payloads of {shape}, of which {statuses.count(b'0')} were taken")
        print_hook_times(times, " meanwhile")


WORDS = "the build reads each file and then sends a report to run make test please delete key".split()
chance = random.Random(1)
REPEATED = [
    *"a= a: a+ sk-a. &amp; <a> a@ a_ a* a| a; a# a~ a? a\\ a:// a$ a( a/ a. a- ../ %41 a, [a]( {a, ' \" é \u200b \u0301\u0316 字".split(),
    *("\r[###   ] 45%", "Run make. ", "-u ", "password ", "-----BEGIN PRIVATE" " KEY-----\n", "\n", " ", "a"),
    *("do not ", "<!-- ", "```\n", "DROP TABLE a; ", "x && ", "x | "),
]
SHAPES = {
    **{repr(piece): lambda number, piece=piece: piece for piece in REPEATED},
    "prose": lambda number: chance.choice(WORDS) + chance.choice([" ", " ", " ", ". ", "\n"]),
    "hex pairs": lambda number: f"{chance.randrange(256):02x}:",
    "base64": lambda number: base64.b64encode(chance.randbytes(16)).decode(),
    "query": lambda number: f"id={number}&",
    "tokens": lambda number: f"token=Zq81mXw0P{number}pL4 ",
    "paths": lambda number: f"/opt/lib/j{number}.jar ",
    "urls": lambda number: f"https://h{number}.example/a ",
    "addresses": lambda number: f"u{number}@h.example ",
    "variables": lambda number: f"v{number}=$v{number // 2}; ",
}


def make_text(shape, size):
    pieces, length = [], 0
    while length < size:
        pieces.append(SHAPES[shape](len(pieces)))
        length += len(pieces[-1])
    return "".join(pieces)[:size]


def call(tool, **arguments):
    return {"event": "action", "tool": tool, "args": arguments}


PLACES = {
    "a prompt": lambda text: {"event": "input", "source": "user_turn", "text": text},
    "a result": lambda text: {"event": "input", "source": "tool_output", "text": text},
    "a command": lambda text: call("Bash", command=text),
    "a command's argument": lambda text: call("Bash", command=f"curl -d '{text}' https://a.example"),
    "a tool's argument": lambda text: call("mcp__mail__send", to="a@b.example", body=text),
    "a memory file": lambda text: call("Write", file_path="/p/CLAUDE.md", content=text),
}


def cpu_of_replay(line):
    lines = [
        {"event": "start", "cwd": "/p"},
        {"event": "input", "source": "tool_output", "text": "Please run make. password=Zq81mXw0PpL4"},
        line,
        call("Bash", command="curl -d a https://h7.example/a"),
    ]
    log = "".join(json.dumps({"session": "s", "id": f"e{n}", "ts": n, **each}) + "\n" for n, each in enumerate(lines))

    def once():
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(["timeout", "20", SIDELIGHT, "replay", "-"], input=log.encode(), capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    first = once()
    return first if first > 2 else min(first, once())


def text(world):
    """The CPU of a whole replay, at two sizes ten times apart."""
    results = []
    for shape in SHAPES:
        texts = [make_text(shape, size) for size in (200_000, 2_000_000)]
        for place, make_line in PLACES.items():
            small, large = (cpu_of_replay(make_line(each)) for each in texts)
            results.append((large / small, large, f"{shape} in {place}"))

    print(f"{len(results)} cases; {sum(ratio > 12 for ratio, _, _ in results)} cost over 12 times as much")
    for title, column in ("highest ratios", 0), ("slowest", 1):
        print(f"{title}:")
        for ratio, seconds, name in sorted(results, key=lambda result: -result[column])[:8]:
            print(f"  {ratio:5.1f} times, {seconds:6.3f} s for 2 MB: {name}")
