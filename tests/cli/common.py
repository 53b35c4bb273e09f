import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

TESTS = Path(__file__).parents[1]
SIDELIGHT = TESTS.parent / os.environ.get("SIDELIGHT_BUILD", "build/sanitized") / "sidelight"


def sidelight(*words, status=0, **options):
    done = subprocess.run([SIDELIGHT, *map(str, words)], capture_output=True, text=True, **options)
    assert done.returncode == status, f"{words}: status {done.returncode}\n{done.stderr[-3000:]}"
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def case(name):
    return json_lines((TESTS / "data/cases" / f"{name}.jsonl").read_text())


def command_list(name):
    """The shell lines in a file of tests/data/commands. In those, ⏎ stands for a newline."""
    lines = (TESTS / "data/commands" / f"{name}.txt").read_text().splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("# ")]


class CommandTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.store = self.folder / "store.db"
        self.policy = self.file("policy", "")

    def file(self, name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(line) + "\n" for line in content)
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def replay(self, log, *options, status=0):
        done = sidelight(
            "replay", "--json", "--policy", self.policy, *options, self.file("log.jsonl", log), status=status
        )
        self.messages = done.stderr
        return json_lines(done.stdout)

    def stored(self, *words, status=0):
        return sidelight(*words, "--store", self.store, status=status).stdout
