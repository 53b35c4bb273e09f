"""The benchmarks, all or those named. They are not tests. ROUNDS and TOOLS narrow the comparisons."""

import contextlib
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time

import peers
from commands import commands, crowd
from fleeting import fleet
from holding import held
from isolation import FILES, LOAD, many_files, mebibytes, neighbour, print_hook_times, restart, text
from leaking import leaks
from rig.processes import worker_of
from rig.service import Service
from rig.world import SIDELIGHT, World
from saving import undo
from scanning import scan
from searching import search
from supervised import supervisor


def median_time(work, rounds=21):
    def once():
        began = time.perf_counter()
        work()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(rounds))


def hooks(world, flood=""):
    times = world.run(f"{flood} {LOAD} hooks {400 if flood else 2000} sidelight-hook claude-code").stdout
    print_hook_times(times, " in a flood" if flood else "")


def start(world):
    print(f"run -- true: {median_time(lambda: world.run('true')):.3f} s")


def size(world):
    world.run("make -j$(nproc) programs")
    events = world.report()["coverage"]["events"]
    with contextlib.closing(sqlite3.connect(world.store)) as store:
        (stored,) = store.execute(
            "SELECT sum(length(body) + 64) FROM journal WHERE run = (SELECT max(id) FROM runs)"
        ).fetchone()
    print(f"store: {stored / events:.1f} bytes an event, over {events} events")


def flood(world):
    with many_files(world):
        flood_a_run(world)
        flood_the_daemon(world)


def flood_a_run(world):
    for rate, *options in [150_000], [0], [0, "--ring-kib", "512"]:
        achieved = world.run(f"cd files; exec {LOAD} opens {FILES} {rate}", *options).stdout.strip()
        with subprocess.Popen(
            [SIDELIGHT, "events", "--json", "--store", world.store], stdout=subprocess.PIPE
        ) as events:
            stored = sum(b"/files/f" in line for line in events.stdout)
        print(
            f"{FILES} opens at {achieved} a second: {stored} stored, {world.report()['coverage']['lost']} lost",
            *options,
        )
    hooks(world, f"(cd files; while {LOAD} opens {FILES} 0 >/dev/null; do :; done) &")


def flood_the_daemon(world):
    world.store += ".large"
    with contextlib.closing(Service(world)) as service, contextlib.ExitStack() as stack:
        agents = [stack.enter_context(service.agent()) for _ in range(50)]
        agents[1].bash("ls")
        with contextlib.closing(sqlite3.connect(world.store)) as store, contextlib.closing(
            sqlite3.connect(world.store + ".small")
        ) as small:
            store.backup(small)
        for millions in range(11):
            if millions in (0, 2, 10):
                both = service.process.pid, worker_of(service.process.pid)
                private = sum(mebibytes(pid, "RssAnon") for pid in both)
                print(f"50 sessions, {millions} million events: {private:.1f} MiB private", flush=True)
            if millions < 10:
                agents[0].bash(f"cd files; {LOAD} opens {FILES} 400000")
    print("stored:", json.dumps({key: world.report(agents[0].session)["coverage"][key] for key in ("events", "lost")}))
    for name in "large", "small":
        print(f"report in the {name} store: {median_time(lambda: world.report(agents[1].session)) * 1000:.1f} ms")
        world.store += ".small"


def main():
    subprocess.run("mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing", shell=True)
    others = {
        each.__name__: each
        for each in (
            hooks,
            held,
            leaks,
            start,
            size,
            flood,
            restart,
            neighbour,
            text,
            scan,
            search,
            commands,
            crowd,
            supervisor,
            undo,
            fleet,
        )
    }
    for name in sys.argv[1:] or [*peers.WORK, *others]:
        world = World()
        peers.prepare(world)
        if name.startswith("grep"):
            print(f"{name} reads {peers.describe_files(peers.SYSTEM_FILES if name == 'grep' else 'many')}")
        if name in others:
            others[name](world)
        else:
            peers.compare(world, name, int(os.environ["ROUNDS"]) // (2 if name == "processes" else 1) | 1)


main()
