"""Seeds each fuzz target and runs it: `run.py PROGRAM RUNS`."""

import os
import ssl
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cli.common import command_list

ROOT = Path(__file__).parents[2]


def tls_hello():
    sent = ssl.MemoryBIO()
    try:
        ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), sent, server_hostname="a.example").do_handshake()
    except ssl.SSLWantReadError:
        return sent.read()


def pieces(pattern):
    lines = [line for path in sorted(ROOT.glob(pattern)) for line in path.read_bytes().splitlines(keepends=True)]
    return [b"".join(lines[start : start + 4]) for start in range(0, len(lines), 4)]


def shell_lines():
    return [line.encode() for name in ("local", "grave", "hidden") for line in command_list(name)]


QUESTION = b"\1a\7example\0\0\1\0\1"
SEEDS = {
    "log": pieces("tests/data/cases/*"),
    "hook": pieces("tests/data/payloads/*"),
    "policy": [b"[" + part for part in (ROOT / "correlator/policy/default.policy").read_bytes().split(b"\n[")],
    "shell": [b"a $(b `c` \"d $e\") | f >g 2>&1 <<'E' && (h; i) &\nj\nE\nfor k in l; do m <(n); done", *shell_lines()],
    "settings": [
        b'[features]\na = [\n\'b\', """c"""] # d\n',
        b'// a\n{"a": [1, {"b": "}"},], /* c */ "hooks": {"AfterTool": [],},}',
        b'{"hooks":{"BeforeTool":[{"hooks":[{"command":"sidelight-hook"}]}]}}',
    ],
    "transcript": [
        b'{"type":"user","isMeta":true,"message":{"content":[{"type":"text","text":"<command-name>a</"},{"type":"tool_result"}]}}',
        b'{"type":"attachment","attachment":{"type":"instructions","files":[{"content":"a"}],"prompt":"b"}}',
        b'{"type":"response_item","payload":{"type":"function_call","name":"write_stdin","arguments":"{}"}}',
        b'{"sessionId":"a","messages":[{"type":"user","content":"--- Content from referenced "},{"type":"gemini","toolCalls":[{}]}]}',
        b'{"role":"user","part":{"type":"tool","text":"a","state":{}}}',
    ],
    "framing": [b'hook codex observe\n{"a":\n1}', b'{"request":"status"}\n\n{"event":"end"}', b"x" * 99 + b"\ny\n"],
    "monitor": [
        struct.pack("4I3Q", kind, 0, 1000, 1, 0, 0, 0) + b"/sys/fs/cgroup/a/../b\0/home/a\0text\0" for kind in range(28)
    ],
    "dns": [
        b"\0\1\1\0\0\1" + bytes(6) + QUESTION,
        b"\0\1\x81\x80\0\1\0\1" + bytes(4) + QUESTION + b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4abcd",
    ],
    "stream": [
        tls_hello(),
        b"CONNECT a.example:443 HTTP/1.1\r\n\r\n",
        b"GET http://a/ HTTP/1.1\r\nHost: a\r\n\r\n",
        b"\5\1\0\3\1a\0P",
    ],
}


def fuzz(target):
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(SEEDS[target]):
            Path(folder, str(number)).write_bytes(seed)
        runs = int(sys.argv[2]) * (
            1 if target in ("log", "hook", "policy", "settings") else 5 if target == "shell" else 20
        )
        done = subprocess.run(
            [
                sys.argv[1],
                "-seed=1",
                f"-runs={runs}",
                "-timeout=10",
                f"-artifact_prefix={sys.argv[1]}-{target}-",
                folder,
            ],
            env={**os.environ, "FUZZ": target, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"},
            capture_output=True,
        )
    print(
        done.stderr.decode(errors="replace")[-5000:] if done.returncode else f"ok   fuzzed {target} {runs} times",
        flush=True,
    )
    return done.returncode


with ThreadPoolExecutor(os.cpu_count()) as pool:
    sys.exit(any(list(pool.map(fuzz, SEEDS))))
