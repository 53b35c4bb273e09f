"""Compares Sidelight's shell reader with shfmt, an independent parser of Bash.

    make compare-shell LOGS='sessions/*.jsonl'

Both must find the same simple commands, with the same words, and the same redirected files. A word
that is expanded when the line runs counts as unknown. What only shfmt can read is a needless question;
what only Sidelight can read is listed too.
"""

import collections
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

# These are simple commands to Bash, and nodes of their own to shfmt.
DECLARATIONS = {"export", "declare", "local", "readonly", "typeset", "nameref", "let"}
DOCUMENT_OPERATORS = re.compile(rb"\d*<<")
DUPLICATING_OPERATORS = re.compile(rb"\d*[<>]&")


def part_text(part, quoted=False):
    if part["Type"] == "Lit":
        escapes = r'\\([$`"\\\n])' if quoted else r"\\(.|\n)"
        return re.sub(escapes, lambda found: found[1].strip("\n"), part["Value"])
    if part["Type"] == "SglQuoted":
        value = part.get("Value", "")
        return value.encode("latin-1", "backslashreplace").decode("unicode_escape") if part.get("Dollar") else value
    if part["Type"] == "DblQuoted":
        return word_text(part, quoted=True)
    return None


def word_text(word, quoted=False):
    parts = [part_text(part, quoted) for part in word.get("Parts", [])]
    return None if None in parts else "".join(parts)


def collect(node, source, commands, files):
    if isinstance(node, list):
        for child in node:
            collect(child, source, commands, files)
    if not isinstance(node, dict):
        return
    if node.get("Type") == "CallExpr" and node.get("Args"):
        commands.append([word_text(word) for word in node["Args"]])
    for redirect in node.get("Redirs", []):
        operator = source[redirect["OpPos"]["Offset"] :]
        name = word_text(redirect["Word"])
        duplicates = DUPLICATING_OPERATORS.match(operator) and re.fullmatch(r"[\d-]+", name or "")
        if not DOCUMENT_OPERATORS.match(operator) and not duplicates:
            files.append(name)
    collect(list(node.values()), source, commands, files)


def summary(commands, files):
    kept = [words for words in commands if words[0] not in DECLARATIONS]
    return sorted(map(json.dumps, kept)), sorted(map(json.dumps, files))


def by_shfmt(text):
    done = subprocess.run(["shfmt", "-ln", "bash", "--to-json"], input=text.encode(), capture_output=True)
    if done.returncode:
        return None
    commands, files = [], []
    collect(json.loads(done.stdout), text.encode(), commands, files)
    return summary(commands, files)


def by_sidelight(program, texts):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    done = subprocess.run([program], input=lines, capture_output=True, text=True, check=True)
    readings = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    return [None if each["error"] else summary(each["commands"], each["files"]) for each in readings]


def compare(program, texts):
    """Maps each outcome to its lines, with both readings."""
    outcomes = collections.defaultdict(list)
    with ThreadPoolExecutor() as pool:
        for text, ours, theirs in zip(texts, by_sidelight(program, texts), pool.map(by_shfmt, texts), strict=True):
            if ours == theirs:
                outcome = "read alike" if ours else "refused by both"
            elif ours and theirs:
                outcome = "read differently"
            else:
                outcome = "refused by shfmt alone" if ours else "refused by Sidelight alone"
            outcomes[outcome].append((text, ours, theirs))
    return outcomes


def commands_in(paths):
    for path in paths:
        for line in open(path, encoding="utf-8"):
            arguments = json.loads(line).get("args")
            for name in ("command", "cmd") if isinstance(arguments, dict) else ():
                if isinstance(arguments.get(name), str):
                    yield arguments[name]


if __name__ == "__main__":
    results = compare(sys.argv[1], sorted(set(commands_in(sys.argv[2:]))))
    for name, lines in results.items():
        for text, ours, theirs in lines if name not in ("read alike", "refused by both") else ():
            unlike = set(sum(ours, [])) ^ set(sum(theirs, [])) if ours and theirs else ""
            print(f"{name}: {text[:300]!r} {str(unlike)[:300]}")
    print(", ".join(f"{len(lines)} {name}" for name, lines in sorted(results.items())))
    sys.exit(1 if "read differently" in results else 0)
