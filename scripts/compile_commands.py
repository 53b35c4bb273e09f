"""Prints a compilation database for clangd and other tools.

Usage: compile_commands.py FILE... -- COMPILER OPTION... [--next FILE... -- COMPILER OPTION...]...
"""

import itertools
import json
import os
import sys


def entries(words: list[str]) -> list[dict[str, object]]:
    files, compiler = words[: words.index("--")], words[words.index("--") + 1 :]
    return [{"directory": os.getcwd(), "file": file, "arguments": [*compiler, "-c", file]} for file in files]


def main() -> None:
    groups = itertools.groupby(sys.argv[1:], key=lambda word: word == "--next")
    database = [entry for is_separator, words in groups if not is_separator for entry in entries(list(words))]
    print(json.dumps(database, indent=1))


if __name__ == "__main__":
    main()
