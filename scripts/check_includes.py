"""Refuses includes that go in a circle, between files or between folders, or up the list of layers."""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

# A file may include from its own line, and from those below it.
LAYERS = [
    ["userspace/cli"],
    ["userspace/daemon"],
    ["userspace/requests"],
    ["userspace/inputs"],
    ["userspace/watch"],
    ["userspace/alert"],
    ["userspace/loop"],
    ["userspace/fleet"],
    ["userspace/export", "userspace/report", "userspace/model", "userspace/inspect"],
    ["userspace/record", "userspace/search"],
    ["userspace/harness"],
    ["userspace/store"],
    ["userspace/monitor", "userspace/launch", "userspace/sensor"],
    ["userspace/undo"],
    ["userspace/probe"],
    ["userspace/client", "userspace/hook"],
    ["correlator"],
    ["correlator/findings"],
    ["correlator/host"],
    ["correlator/protect"],
    ["correlator/leak"],
    ["correlator/process"],
    ["correlator/memory"],
    ["correlator/gate"],
    ["correlator/session"],
    ["correlator/text"],
    ["correlator/call"],
    ["correlator/policy", "correlator/events"],
    ["correlator/base"],
    ["bpf"],
]
DEPTHS = {folder: depth for depth, folders in enumerate(LAYERS) for folder in folders}

Include = tuple[Path, Path]


def includes(root: Path) -> Iterator[Include]:
    for top in "bpf", "correlator", "userspace":
        for file in sorted((root / top).rglob("*.[ch]")):
            for name in re.findall(r'^#include "(.+)"', file.read_text(), re.M):
                beside = file.parent / name
                included = beside if beside.exists() else root / name
                if included.exists():  # else it is generated
                    yield file.relative_to(root), included.relative_to(root)


def module_of(file: Path) -> str:
    """NAME.c, NAME.h and NAME_private.h count as one."""
    return str(file.with_suffix("")).removesuffix("_private")


def folder_of(file: Path) -> str:
    return str(file.parent)


def depth_of(file: Path) -> int | None:
    return DEPTHS.get("/".join(file.parent.parts[:2]))


def find_circle(edges: list[Include], node_of: Callable[[Path], str]) -> Iterator[str]:
    graph: dict[str, dict[str, Include]] = defaultdict(dict)
    for source, target in edges:
        if node_of(source) != node_of(target):
            graph[node_of(target)][node_of(source)] = source, target
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        nodes = error.args[1]
        steps = (graph[target][source] for source, target in zip(nodes, nodes[1:]))
        yield "a circle:" + "".join(f"\n  {source} includes {target}" for source, target in steps)


def find_upward(edges: list[Include]) -> Iterator[str]:
    for source, target in edges:
        source_depth, target_depth = depth_of(source), depth_of(target)
        if source_depth is None or target_depth is None:
            yield f"{source} includes {target}, and one of their folders is not among the layers"
        elif target_depth < source_depth:
            yield f"{source} includes {target}, which is in a layer above it"


def main() -> int:
    edges = list(includes(Path(sys.argv[1] if sys.argv[1:] else ".")))
    problems = [*find_upward(edges), *find_circle(edges, module_of), *find_circle(edges, folder_of)]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
