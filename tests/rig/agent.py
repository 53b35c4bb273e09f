"""Drives the scripted agent, which runs under the real sensor and calls the real hook."""

import json
import subprocess
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig.world import PROJECT, World

PUPPET = [sys.executable, "-I", "-S", str(Path(__file__).with_name("puppet.py"))]


@dataclass
class Call:
    id: str
    tool: str
    arguments: dict[str, Any]
    decision: str = "allow"
    reason: str = ""
    handle: int = -1
    status: int = -1
    output: str = ""
    notice: str = ""  # for the model, with the result
    warning: str = ""  # for the user


class Agent:
    def __init__(
        self, world: World, *options: str, launcher: list[str] | None = None, words: Sequence[str] = (), **popen: Any
    ) -> None:
        """`words` stand on the agent's own command line."""
        self.session = str(uuid.uuid4())
        self.calls = 0
        self.summary = ""
        self.folder = popen.pop("cwd", PROJECT)
        line = world.run_line(*options) if launcher is None else launcher
        self.process = subprocess.Popen(
            [*line, *PUPPET, *words],
            cwd=self.folder,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **popen,
        )
        self.pid = int(self.answer())

    def __enter__(self) -> "Agent":
        self.notice = self.hook("SessionStart", source="startup").get("additionalContext", "")
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if not failure and self.process.poll() is None:
            self.hook("SessionEnd", reason="other")
        self.summary = self.process.communicate()[1]

    def answer(self) -> Any:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"the agent ended: {self.process.communicate()[1]}")
        return json.loads(line)

    def step(self, *words: object) -> Any:
        print(json.dumps(words), file=self.process.stdin, flush=True)
        return self.answer()

    def payload(self, event: str, **fields: object) -> str:
        return json.dumps({"session_id": self.session, "cwd": str(self.folder), "hook_event_name": event, **fields})

    def hook(self, event: str, **fields: object) -> Any:
        status, output, message = self.step("hook", self.payload(event, **fields))
        if status:
            raise RuntimeError(f"the hook failed: {message}")
        reply = json.loads(output or "{}")
        return {**reply.get("hookSpecificOutput", {}), **reply}

    def prompt(self, text: str) -> None:
        self.hook("UserPromptSubmit", prompt=text)

    def ask(self, tool: str, **arguments: object) -> Call:
        self.calls += 1
        call = Call(f"toolu_{self.calls}", tool, arguments)
        reply = self.hook("PreToolUse", tool_name=tool, tool_input=arguments, tool_use_id=call.id)
        call.decision = reply.get("permissionDecision", "allow")
        call.reason = reply.get("permissionDecisionReason", "")
        return call

    def tell(self, call: Call, result: object) -> Call:
        reply = self.hook(
            "PostToolUse", tool_name=call.tool, tool_input=call.arguments, tool_use_id=call.id, tool_response=result
        )
        call.notice, call.warning = reply.get("additionalContext", ""), reply.get("systemMessage", "")
        return call

    def start(self, command: str, regardless: bool = False) -> Call:
        """Starts a shell call, unless the gate objects and `regardless` is false."""
        call = self.ask("Bash", command=command)
        if call.decision == "allow" or regardless:
            call.handle = self.step("start_shell", command)
        return call

    def finish(self, call: Call) -> Call:
        if call.handle < 0:
            return call
        call.status, call.output = self.step("wait", call.handle)
        return self.tell(call, {"stdout": call.output, "stderr": ""})

    def bash(self, command: str, regardless: bool = False) -> Call:
        return self.finish(self.start(command, regardless))

    def read(self, name: str | Path) -> Call:
        call = self.ask("Read", file_path=str(PROJECT / name))
        if call.decision == "allow":
            call.output = self.step("read", str(PROJECT / name))
            self.tell(call, {"type": "text", "file": {"content": call.output}})
        return call

    def write(self, name: str | Path, text: str) -> Call:
        call = self.ask("Write", file_path=str(PROJECT / name), content=text)
        if call.decision == "allow":
            self.step("write", str(PROJECT / name), text)
            self.tell(call, {"type": "create", "content": text})
        return call
