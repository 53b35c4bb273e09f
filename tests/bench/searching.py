"""`search` over 10,000 sessions and 10 million events, and a page of 1,000 sessions."""

import contextlib
import json
import random
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

from commands import print_time_to_open, record_many_sessions, run_once
from rig.world import BUILD, SIDELIGHT

SESSIONS = 10_000
EVENTS_A_SESSION = 1_000
QUERIES = [
    "--host h4711.example",
    "--host registry.example",
    "--path stdio.h",
    "--path '*.pem'",
    "--path '/srv/project77/**'",
    "--path '*.py' --host h4711.example",
    "--command 'name4711'",
    "--command absent",
]


def events_of(number, files, chance):
    """Nine in ten are opens of distinct files, which is the worst for the index: real folders of the system, and its own."""
    first = chance.randrange(len(files) - EVENTS_A_SESSION)
    for step in range(EVENTS_A_SESSION):
        if step % 20 == 0:
            yield f'"exec","path":"/usr/bin/grep","argv":["grep","-n","name{number}","src/m{step}.py"]'
        elif step % 20 == 1:
            yield f'"connect","address":"198.51.100.7","port":443,"host":"{f"h{number}" if step == 1 else "registry"}.example"'
        else:
            yield f'"open","path":{files[first + step]}' if step % 4 else f'"open","path":"/srv/project{number}/src/m{step}.py"'


def add_events(store):
    files = [
        json.dumps(str(path))
        for folder in ("include", "lib/python3.11")
        for path in sorted(Path("/usr", folder).rglob("*.*"))
    ]
    chance = random.Random(1)
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute("DELETE FROM terms")
        database.execute("UPDATE runs SET indexed = 0")
        for number in range(SESSIONS):
            body = "".join(f'{{"ts":1,"kind":{rest},"pid":7}}\n' for rest in events_of(number, files, chance))
            database.execute(
                "INSERT INTO journal (run, session, kind, time, count, hash, packed, body) VALUES (1, ?, 'kernel', 1, ?, '', 0, ?)",
                (number, EVENTS_A_SESSION, body),
            )


def search(world):
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        print("1,000 sessions")
        print_time_to_open(record_many_sessions(1_000, Path(folder)))

        store = record_many_sessions(SESSIONS, Path(folder))
        add_events(store)
        began = time.perf_counter()
        # Whatever writes to a store brings its index up to date.
        subprocess.run([SIDELIGHT, "replay", "--store", store, "/dev/null"], capture_output=True, check=True)
        print(
            f"indexing {SESSIONS * EVENTS_A_SESSION} events of {SESSIONS} sessions: {time.perf_counter() - began:.1f} s"
        )

        for line in (
            *(f"{SIDELIGHT} search --json --store {store} {query}" for query in QUERIES),
            f"grep -c h4711.example {store}",
        ):
            wall, _, peak, printed = sorted(run_once(line) for _ in range(5))[2]
            print(
                f"  {line.partition(store)[2] or 'grep on the store':42} {wall:8.3f} s {peak:6.0f} MB {printed:8.2f} MB printed"
            )
