"""The scripted agent's process. It behaves as Claude Code does, but takes its steps from stdin."""

import json
import os
import shlex
import subprocess
import sys

SETTINGS = ["/etc/claude-code/managed-settings.d/sidelight.json", "/etc/claude-code/managed-settings.json"]
running: dict[int, "subprocess.Popen[bytes]"] = {}


def hook(payload: str, command: str = "") -> list[object]:
    if not command:
        with open(next(filter(os.path.exists, SETTINGS)), encoding="utf-8") as file:
            command = json.load(file)["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
    done = subprocess.run(["/bin/sh", "-c", command], input=payload.encode(), capture_output=True)
    return [done.returncode, done.stdout.decode(), done.stderr.decode()]


def start(argv: list[str]) -> int:
    output = os.open("/tmp", os.O_TMPFILE | os.O_RDWR, 0o600)
    child = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
    running[output] = child
    return output


def start_shell(command: str) -> int:
    return start(["/bin/bash", "-c", f"set +f && eval {shlex.quote(command)} < /dev/null && pwd -P >| /dev/null"])


def wait(output: int) -> list[object]:
    status = running.pop(output).wait()
    text = os.pread(output, 1 << 20, 0).decode(errors="replace")
    os.close(output)
    return [status, text]


def read(path: str) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


def write(path: str, text: str) -> None:
    with open(path + ".tmp.1", "w", encoding="utf-8") as file:
        file.write(text)
    os.rename(path + ".tmp.1", path)


def python(code: str) -> object:
    scope: dict[str, object] = {}
    exec(code, scope)
    return scope.get("result")


if __name__ == "__main__":
    print(os.getpid(), flush=True)
    for line in sys.stdin:
        step, *arguments = json.loads(line)
        print(json.dumps(globals()[step](*arguments)), flush=True)
