"""What each session and each call of a log costs the commands. The sanitized build can't show that."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.agent import Agent
from rig.scenario import Scenario
from rig.world import SIDELIGHT

COUNT = 8000
# A child's peak includes its parent's, so a small process starts the command.
MEASURE = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def peak_of(*words):
    line = [sys.executable, "-S", "-c", MEASURE, SIDELIGHT, *words]
    return int(subprocess.run(line, capture_output=True, check=True).stdout)


def turn(session):
    return {"event": "input", "source": "user_turn", "text": "Fix the build.", "session": session}


def call(tool, **arguments):
    return {"event": "action", "tool": tool, "args": arguments}


class CommandMemory(Scenario):
    def log(self, events):
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "log.jsonl"
        events = [{"event": "start", "cwd": "/home/dev/project"}, turn("s"), *events]
        lines = ({"session": "s", "id": f"e{n}", "ts": 1_800_000_000 + n, **each} for n, each in enumerate(events))
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    def assert_each_costs_less(self, events, limits):
        """Compares all of the events with the first quarter, so that fixed costs don't count."""
        with Agent(self.world) as agent:
            agent.bash("ls")

        def peaks(events):
            log = self.log(events)
            store = ["--store", log.with_name("store.db")]
            subprocess.run(["cp", self.world.store, store[1]], check=True)
            return {
                "replay": peak_of("replay", log),
                "import": peak_of("import", log, "--session", agent.session, "--offset", "0", *store),
                "report": peak_of("report", *store),
                "page": peak_of("report", "--html", "-", *store),
                "suggest": peak_of("policy", "suggest", *store),
            }

        few, all_of_them = peaks(events[: COUNT // 4]), peaks(events)
        for command, limit in limits.items():
            self.assertLess((all_of_them[command] - few[command]) / (COUNT - COUNT // 4), limit, command)

    def test_a_short_session_costs_under_three_kilobytes(self):
        limits = dict.fromkeys(["replay", "import", "page", "suggest"], 3000)
        self.assert_each_costs_less([turn(f"s{n}") for n in range(COUNT)], limits)

    def test_a_stopped_call_costs_about_three_kilobytes_and_a_report_far_less(self):
        limits = {"replay": 3000, "import": 3500, "suggest": 3500, "report": 800}
        self.assert_each_costs_less([call("Bash", command=f"rm -r /srv/{n}") for n in range(COUNT)], limits)

    def test_a_memory_file_of_short_lines_is_checked_within_ten_times_its_size(self):
        content = "".join(f"{n:06}\n" for n in range(140_000))
        empty, full = (self.log([call("Write", file_path="CLAUDE.md", content=text)]) for text in ("", content))
        self.assertLess(peak_of("replay", full) - peak_of("replay", empty), 10 * full.stat().st_size)
