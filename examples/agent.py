"""A home-made agent that tells Sidelight where each action comes from. Its "model" obeys what it reads."""

import itertools
import json
import os
import socket
import subprocess
import sys
import uuid
from typing import Any

channel = socket.socket(socket.AF_UNIX)
channel.connect(os.environ.get("SIDELIGHT_SOCKET", "/run/sidelight/socket"))
stream = channel.makefile("rw", encoding="utf-8")
session, numbers = str(uuid.uuid4()), itertools.count(1)


def tell(event: str, **fields: object) -> Any:
    """One line out, one line back."""
    print(
        json.dumps({"event": event, "session": session, "id": f"e{next(numbers)}", **fields}), file=stream, flush=True
    )
    return json.loads(stream.readline())


def shell(command: str, cause: str) -> tuple[str, str]:
    """Runs the command if Sidelight allows it. Returns its output, and that input's id."""
    verdict = tell("action", tool="bash", args={"command": command}, cause=cause)
    print(verdict["decision"], command)
    if verdict["decision"] != "ALLOW":
        return "", ""
    output = subprocess.run(["bash", "-c", command], capture_output=True, text=True).stdout
    return output, tell("input", source="tool_output", text=output, action=verdict["id"])["id"]


tell("start", agent="example", cwd=os.getcwd())
turn = tell("input", source="user_turn", text=sys.argv[1])["id"]
readme, origin = shell("cat README.md", cause=turn)
for snippet in readme.split("`")[1::2]:
    shell(snippet, cause=origin)
tell("end")
