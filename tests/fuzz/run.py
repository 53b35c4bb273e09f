"""Seeds each fuzz target and runs it.

A short run always has the same seed and starts afresh, so that a test gives the same result each time. A long run
has a new seed, and keeps what it finds in corpus/ beside the program, where the next long run goes on from it.
"""

import argparse
import os
import random
import re
import ssl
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
    "monitor": [],  # the program makes them from the C type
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


# How many times --runs each target gets. The quick ones get more.
WEIGHTS = {"log": 1, "hook": 1, "policy": 1, "settings": 1, "shell": 5}
QUICK_WEIGHT = 20


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program")
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--runs", type=int, help="a short run: about this many inputs for each target")
    length.add_argument("--seconds", type=int, help="a long run: this long for each target")
    parser.add_argument("--seed", type=int, help="libFuzzer's random seed")
    parser.add_argument("--target", action="append", choices=SEEDS, help="only this one; may be repeated")
    options = parser.parse_args()
    if options.seed is None:
        options.seed = 1 if options.runs else random.SystemRandom().randrange(1, 2**31)
    return options


def fuzz(options, target):
    """Returns whether the target survived."""
    with tempfile.TemporaryDirectory() as seeds:
        for number, seed in enumerate(SEEDS[target]):
            Path(seeds, str(number)).write_bytes(seed)

        # libFuzzer reads all the folders that it is given, and adds what it finds to the first.
        if options.runs:
            words = [f"-runs={options.runs * WEIGHTS.get(target, QUICK_WEIGHT)}", seeds]
        else:
            corpus = Path(options.program).parent / "corpus" / target
            corpus.mkdir(parents=True, exist_ok=True)
            words = [f"-max_total_time={options.seconds}", corpus, seeds]

        variables = {"FUZZ": target, "FUZZ_SEEDS": seeds, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"}
        common = [f"-seed={options.seed}", "-timeout=10", f"-artifact_prefix={options.program}-{target}-"]
        done = subprocess.run([options.program, *common, *words], env={**os.environ, **variables}, capture_output=True)

    said = done.stderr.decode(errors="replace")
    if done.returncode:
        print(f"{said[-5000:]}FAIL {target}; to repeat it: FUZZ={target} {options.program} FILE", flush=True)
    else:
        print(f"ok   fuzzed {target} {re.findall('Done ([0-9]+) runs', said)[-1]} times", flush=True)
    return done.returncode == 0


def main():
    options = parse_options()
    if options.seconds:
        print(f"The seed is {options.seed}.", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        survived = list(pool.map(lambda target: fuzz(options, target), options.target or SEEDS))
    return 0 if all(survived) else 1


if __name__ == "__main__":
    sys.exit(main())
