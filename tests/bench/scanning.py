"""`scan` on a gigabyte of generated transcripts, beside jq."""

import itertools
import json
import os
import random
import subprocess
import time
from pathlib import Path

from rig.world import BUILD, SIDELIGHT

TOTAL_BYTES = 10**9
SIZES = [10**5, 10**6, 10**6, 10**7, 3 * 10**7, 10**8]
SOURCES = "/usr/lib/python3.11"


def records(session, files, chance):
    """Claude Code reads real source files, and keeps each result twice."""
    common = {"isSidechain": False, "cwd": SOURCES, "sessionId": session, "timestamp": "2027-01-01T09:00:00.000Z"}
    for number in itertools.count():
        if number % 20 == 0:
            yield {**common, "type": "user", "message": {"role": "user", "content": "Find out why the import is slow."}}

        path, call = chance.choice(files), f"toolu_{number}"
        lines = path.read_text(errors="replace").splitlines()[: chance.choice([10, 60, 200, 600])]
        tool, arguments = chance.choice(
            [("Read", {"file_path": str(path)}), ("Bash", {"command": f"head -{len(lines)} {path}"})]
        )
        blocks = [
            {"type": "text", "text": "Let me look at that."},
            {"type": "tool_use", "id": call, "name": tool, "input": arguments},
        ]
        yield {
            **common,
            "type": "assistant",
            "message": {"role": "assistant", "content": blocks, "usage": {"input_tokens": 1}},
        }

        result = {"type": "tool_result", "tool_use_id": call, "content": "\n".join(lines)}
        yield {
            **common,
            "type": "user",
            "message": {"role": "user", "content": [result]},
            "toolUseResult": {"stdout": result["content"]},
        }


def write_transcripts(folder):
    chance, files, total = random.Random(1), sorted(Path(SOURCES).rglob("*.py")), 0
    for number, size in enumerate(itertools.cycle(SIZES)):
        with open(folder / f"{number}.jsonl", "w") as file:
            for count, record in enumerate(records(str(number), files, chance)):
                print(json.dumps({"uuid": str(count), **record}, separators=(",", ":")), file=file)
                if count % 16 == 0 and file.tell() > size:
                    break
            total += file.tell()
        if total >= TOTAL_BYTES:
            return total


def measure(name, line, home):
    began = time.perf_counter()
    process = subprocess.Popen(line, env={"HOME": str(home), "PATH": "/usr/bin"}, stdout=subprocess.DEVNULL)
    usage = os.wait4(process.pid, 0)[2]
    print(f"{name}: {time.perf_counter() - began:.1f} s, {usage.ru_maxrss / 1000:.0f} MB at most")


def scan(world):
    home = BUILD / "transcripts"
    folder = home / ".claude/projects/-project"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        print(f"{write_transcripts(folder) / 1e9:.2f} GB")
        measure("scan", [SIDELIGHT, "scan"], home)
        measure("jq -c .", ["jq", "-c", ".", *folder.iterdir()], home)
    finally:
        subprocess.run(["rm", "-r", home], check=True)
