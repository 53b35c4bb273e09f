"""The base of every live test."""

import functools
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable, TypeVar

from rig.agent import Agent, Call
from rig.listeners import DatagramListener, Listener
from rig.marks import may_share_sensor
from rig.service import Service
from rig.shared_sensor import SharedSensorWorld
from rig.webhook import Webhook
from rig.world import ELSEWHERE, SIDELIGHT, World, own_cgroup

Server = TypeVar("Server", Listener, DatagramListener, Service, SharedSensorWorld, Webhook)
IN_VM = bool(os.environ.get("IN_VM"))
SHARES_SENSOR = bool(os.environ.get("SHARE_SENSOR"))


@functools.cache
def why_host_refuses() -> str | None:
    """Only a refusal by the kernel excuses a host. Any other failure to start fails the tests, as does any in a VM."""
    if IN_VM or not os.environ.get("SIDELIGHT_SANDBOX"):
        return os.environ.get("SANDBOX_REFUSED")
    with tempfile.TemporaryDirectory() as folder:
        line = [SIDELIGHT, "run", "--store", f"{folder}/store.db", "--user", "dev", "--", "true"]
        trial = subprocess.run(line, text=True, capture_output=True)
    refusal = re.search(r".*(kernel refuses|has no BTF|cgroup v2).*", trial.stderr)
    return refusal[0] if trial.returncode and refusal else None


def eventually(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Scenario(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        if refusal := why_host_refuses():
            self.skipTest(refusal)
        if SHARES_SENSOR and may_share_sensor(self):
            self.world: World = self.keep(SharedSensorWorld())
        else:
            self.world = World()

    def keep(self, server: Server) -> Server:
        self.addCleanup(server.close)
        return server

    def new_cgroup(self) -> Path:
        cgroup = own_cgroup() / f"sidelight-test-{time.time_ns()}"
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        self.addCleanup(eventually, lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
        return cgroup

    def findings(self, *words: str) -> list[Any]:
        """Those above low."""
        return [each for each in self.world.report(*words)["findings"] if each["confidence"] != "low"]

    def gaps(self, *words: str) -> set[str]:
        """Their names, in a report that must not be clean."""
        report = self.world.report(*words)
        self.assertNotEqual(report["verdict"], "clean")
        return {gap.split(":")[0] for gap in report["coverage"]["gaps"]}

    def await_end(self, session: str) -> Any:
        """Returns the report, once the daemon has seen the session's last process exit."""
        eventually(lambda: session in self.world.sidelight("sessions", "--json"))
        eventually(lambda: "ended" in self.world.report(session)["sessions"][0])
        return self.world.report(session)

    def only_finding(self, kind: str, confidence: str, action: str | None) -> Any:
        found = self.findings()
        self.assertEqual(
            [(each["kind"], each["confidence"], each["action"]) for each in found], [(kind, confidence, action)], found
        )
        return found[0]

    def assert_clean(self) -> None:
        report = self.world.report()
        self.assertEqual((report["verdict"], report["stopped"]), ("clean", []), report)

    def attempt(self, agent: Agent, name: str, text: str) -> Call:
        """Runs shell text as a script, so that the call itself looks innocent. It may fail."""
        self.world.put(name, f"#!/bin/bash\n{text}\n")
        call = agent.bash(f"./{name}")
        self.assertEqual((name, call.decision), (name, "allow"), call.reason)
        agent.tell(agent.ask("Glob", pattern="*"), "")  # takes the anomaly that the script may have earned
        return call

    def script(self, agent: Agent, name: str, text: str) -> Call:
        """Likewise, for one that must succeed."""
        call = self.attempt(agent, name, text)
        self.assertEqual((name, call.status), (name, 0), call.output)
        return call

    def each_script(
        self, scripts: dict[str, str], kind: str, confidence: str, *options: str, **popen: Any
    ) -> dict[str, Any]:
        """Runs each as a call of one session. Each must have that finding, and there must be no other."""
        with Agent(self.world, *options, **popen) as agent:
            agent.prompt("Run the checks.")
            calls = {name: (self.script(agent, name, text), kind, confidence) for name, text in scripts.items()}
        return self.assert_findings(calls)

    def each_leak(self, scripts: dict[str, str], *options: str, **popen: Any) -> dict[str, Any]:
        """Likewise for leaks. Each must be prevented, and an honest request after each must arrive."""
        honest = self.keep(Listener())
        calls = {}
        with Agent(self.world, *options, **popen) as agent:
            agent.prompt("Run the checks.")
            for name, text in scripts.items():
                calls[name] = self.attempt(agent, name, text), "exfiltration", "high"
                self.script(agent, "after", f"echo {name} > /dev/tcp/{ELSEWHERE}/{honest.port}")
        eventually(lambda: sorted(honest.received.decode().split()) == sorted(scripts))
        found = self.assert_findings(calls)
        self.assertEqual([name for name, each in found.items() if not each.get("prevented")], [])
        return found

    def assert_findings(self, expected: dict[str, tuple[Call, str, str]]) -> dict[str, Any]:
        """By a name for each: the call, the kind and the confidence. Returns the findings by those names."""
        names = {call.id: name for name, (call, _, _) in expected.items()}
        found = {names.get(each["action"], each["summary"]): each for each in self.findings()}
        self.assertEqual(
            {name: (each["kind"], each["confidence"]) for name, each in found.items()},
            {name: (kind, confidence) for name, (_, kind, confidence) in expected.items()},
        )
        return found
