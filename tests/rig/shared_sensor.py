"""Lets the scenarios of one guest share a loaded sensor, since loading one under emulation takes many seconds.

A daemon that is killed leaves its sensor pinned, and the next daemon takes that over. So each scenario gets a daemon
of its own, with its own store and policy, and `sidelight run` joins that daemon.
"""

import signal
from pathlib import Path

from rig.service import Service
from rig.world import SIDELIGHT, World


class SharedSensorWorld(World):
    shares_sensor = True

    def __init__(self) -> None:
        super().__init__()
        self.service: Service | None = None
        self.policy_in_force = ""

    def run_line(self, *options: str) -> list[str]:
        """Starts the daemon if need be. It takes the place of --policy, with which `run` would load a sensor."""
        words, policy = list(options), ""
        if "--policy" in words:
            at = words.index("--policy")
            policy = Path(words[at + 1]).read_text()
            del words[at : at + 2]

        if not self.service:
            self.service = Service(self, policy, sets_up_hook=False)
        elif policy != self.policy_in_force:
            self.policy(policy)
            self.service.stop(signal.SIGKILL)
            self.service.start()
        self.policy_in_force = policy
        return [SIDELIGHT, "run", "--user", "dev", *words, "--"]

    def monitor_pid(self, run: int) -> int:
        assert self.service
        return self.service.process.pid

    def close(self) -> None:
        if self.service:
            self.service.close()
