"""Adds kernel events to a store by hand, so that commands can read them without a sensor."""

import contextlib
import json
import sqlite3

BEGAN = 1_800_000_000
INSERT = "INSERT INTO journal (run, session, kind, time, count, hash, packed, body) VALUES "


def event(seq, kind="open", **fields):
    """Its time is that many microseconds after BEGAN."""
    common = {"ts": BEGAN * 10**6 + seq, "kind": kind, "pid": 7, "outcome": "done", "join": "none"}
    return {**common, **fields, "seq": seq}


def add_batches(store, *batches):
    """They become part of the first session of the first run, which becomes one that was watched."""
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE journal SET body = json_set(body, '$.backend', 'tracepoint') WHERE kind = 'run'")
        database.execute("UPDATE runs SET ended = ?", ((BEGAN + 60) * 10**6,))
        for batch in batches:
            body = "".join(json.dumps(each, separators=(",", ":")) + "\n" for each in batch)
            database.execute(
                INSERT + "(1, 0, 'kernel', ?, ?, '', 0, ?)", (max(each["ts"] for each in batch), len(batch), body)
            )


def add_checkpoint(store):
    """It holds no state, but shows that the first run's lines are enough to rebuild the gate."""
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute(INSERT + "(1, -1, 'checkpoint', 0, 1, '', 0, '{}')")


def damage(store, kind):
    """Whatever reads an entry of that kind now fails."""
    with contextlib.closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE journal SET packed = 1, body = 'damaged' WHERE kind = ?", (kind,))
