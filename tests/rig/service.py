"""The system's daemon, inside the sandbox, with Claude Code's hook set up."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

from rig.agent import Agent
from rig.world import HOME, SIDELIGHT, UID, World

PINS = Path("/run/sidelight/bpf")


def sidelight(*words: str, **popen: Any) -> "subprocess.CompletedProcess[str]":
    return subprocess.run([SIDELIGHT, *words], text=True, capture_output=True, **popen)


def pending() -> list[Any]:
    return [json.loads(line) for line in sidelight("approve", "--list", "--json", check=True).stdout.splitlines()]


def agent_of_no_run(world: World) -> Agent:
    return Agent(world, launcher=[], user=UID, group=UID, extra_groups=[], env={**os.environ, "HOME": str(HOME)})


class Service:
    def __init__(self, world: World, policy: str = "", sets_up_hook: bool = True) -> None:
        self.world = world
        self.line = [SIDELIGHT, "daemon", "--store", world.store, "--policy", world.policy(policy)]
        self.line += ["--backend", os.environ["BACKEND"]] if os.environ.get("BACKEND") else []
        if not world.shares_sensor:
            self.unload()  # the shared one, which an earlier scenario left
        self.start()
        if sets_up_hook:
            sidelight("setup", "claude-code", check=True)

    def said(self) -> str:
        """Its next message that is no alert. With no journal, those come here too."""
        assert self.process.stderr
        return next((line for line in self.process.stderr if ' | kind="' not in line), "")

    def start(self) -> str:
        self.process = subprocess.Popen(self.line, stderr=subprocess.PIPE, text=True)
        greeting = self.said()
        if "listening" not in greeting:
            raise RuntimeError(greeting + self.process.communicate()[1][-3000:])
        return greeting

    def stop(self, how: int = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.communicate()

    def reload(self, policy: str) -> str:
        self.world.policy(policy)
        self.process.send_signal(signal.SIGHUP)
        return self.said()

    def agent(self) -> Agent:
        return agent_of_no_run(self.world)

    def unload(self) -> None:
        if any(PINS.glob("*")):
            subprocess.run([*self.line, "--unload"], check=True)

    def close(self) -> None:
        if self.world.shares_sensor:
            self.stop(signal.SIGKILL)
        else:
            self.stop()
            self.unload()
        shutil.rmtree("/etc/claude-code", ignore_errors=True)
        for path in Path("/var/lib/sidelight/observing"), *(
            PINS.parent / name for name in ("socket", "observing", "unheard")
        ):
            if os.path.exists(path):
                os.unlink(path)
