"""Retention and alerts while the wall clock is wrong. Only Sidelight's processes get the false clock."""

import json
import os
import subprocess
import time
from pathlib import Path

from rig.agent import Agent
from rig.scenario import Scenario, eventually
from rig.webhook import Webhook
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

    def test_a_clock_that_steps_ahead_does_not_expire_an_alert_that_is_failing(self):
        statuses = [503]
        webhook = self.keep(Webhook(lambda post: (statuses[-1], {})))
        policy = self.world.policy(f"[alert team]\nwebhook = {webhook.url}")
        run_line = self.world.run_line("--policy", policy)
        launcher = ["env", f"LD_PRELOAD={BUILD}/clocks.so", *run_line, "env", "-u", "LD_PRELOAD"]
        self.addCleanup(Path("/run/ahead").unlink, missing_ok=True)

        def tries():
            return sum(post.body["kind"] == "undeclared_effect" for post in webhook.posts)

        with Agent(self.world, launcher=launcher) as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "peek", f"cat {KEY} >/dev/null")
            eventually(tries)
            Path("/run/ahead").touch()
            before = tries()
            eventually(lambda: tries() >= before + 3, seconds=15)
            statuses.append(200)
        self.assertGreaterEqual(tries(), before + 3, "a dropped alert would have been tried at most twice more")
