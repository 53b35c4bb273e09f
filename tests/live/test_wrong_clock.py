"""Retention while the wall clock is wrong. Only Sidelight's processes get the false clock."""

import json
import os
import subprocess
import time
from pathlib import Path

from rig.scenario import Scenario
from rig.world import BUILD, KEY


class WrongClock(Scenario):
    def run_with_clock(self, fault):
        signal_file = Path("/run", fault)
        signal_file.touch()
        try:
            line = [*self.world.run_line(), "env", "-u", "LD_PRELOAD", "true"]
            preloaded = {**os.environ, "LD_PRELOAD": f"{BUILD}/clocks.so"}
            subprocess.run(line, env=preloaded, capture_output=True, check=True, timeout=60)
        finally:
            signal_file.unlink()

    def sessions(self):
        return [json.loads(line) for line in self.world.sidelight("sessions", "--json").splitlines()]

    def test_a_clock_that_is_400_days_off_loses_no_session_and_old_ones_still_go(self):
        self.world.run(f"cat {KEY}")
        self.run_with_clock("behind")
        self.run_with_clock("ahead")
        self.world.run("true")
        sessions = self.sessions()
        self.assertEqual([each["verdict"] == "findings" for each in sessions], [True, False, False, False])
        self.assertEqual(len({each["started"][:4] for each in sessions[:3]}), 3, "three different years")

        time.sleep(1.1)
        self.world.run("true", "--policy", self.world.policy(f"[store]\ndays = {1 / 86400:.9f}"))
        self.assertEqual([each["verdict"] for each in self.sessions()], ["findings", "clean"])
