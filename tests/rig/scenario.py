"""The base of every live test."""

import os
import time
import unittest
from typing import Any, Callable, TypeVar

from rig.listeners import DatagramListener, Listener
from rig.world import World

Server = TypeVar("Server", Listener, DatagramListener)
IN_VM = bool(os.environ.get("IN_VM"))


def eventually(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


class Scenario(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.world = World()

    def keep(self, server: Server) -> Server:
        self.addCleanup(server.close)
        return server

    def findings(self, *words: str) -> list[Any]:
        """Those above low."""
        return [each for each in self.world.report(*words)["findings"] if each["confidence"] != "low"]

    def only_finding(self, kind: str, confidence: str, action: str | None) -> Any:
        found = self.findings()
        self.assertEqual(
            [(each["kind"], each["confidence"], each["action"]) for each in found], [(kind, confidence, action)], found
        )
        return found[0]

    def assert_clean(self) -> None:
        report = self.world.report()
        self.assertEqual((report["verdict"], report["stopped"]), ("clean", []), report)
