"""What the copies for undo cost, beside `git status` and beside a shadow repository."""

import statistics
import subprocess
import time
from pathlib import Path

from rig.agent import Agent
from rig.world import PROJECT

ROUNDS = 21
SHADOW = "git --git-dir=/home/dev/.cache/shadow --work-tree=. -c user.name=dev -c user.email=dev@localhost -c gc.auto=0"

# 100,000 tracked files, 50,000 in node_modules, and 100 that hold uncommitted work.
MAKE_TREE = """import os, random, subprocess
random.seed(1)
words = ["".join(random.choices("abcdefghijklmnop", k=6)) for _ in range(5000)]
def fill(top, count):
    for number in range(count):
        folder = f"{top}/{number // 1000}/{number // 20}"
        os.makedirs(folder, exist_ok=True)
        with open(f"{folder}/{number}.js", "w") as file:
            file.write(" ".join(random.choices(words, k=150)))
fill("src", 100000)
with open(".gitignore", "w") as file:
    file.write("node_modules/\\n")
subprocess.run("git init -q && git add . && git -c user.name=dev -c user.email=dev@localhost -c gc.auto=0 commit -qm all "
               "&& git gc -q", shell=True, check=True)
fill("node_modules", 50000)
fill("drafts", 100)
"""


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def median_ms(work):
    return statistics.median(seconds(work) for _ in range(ROUNDS)) * 1000


def disk_kib(folder):
    """Leaves out hard links, which share their blocks with the repository."""
    listing = subprocess.check_output(["find", folder, "-type", "f", "-links", "1", "-printf", "%k\n"], text=True)
    return sum(map(int, listing.split()))


def time_session(world, *options):
    """A call waits for the look that its prompt began, so the two together give the look's time."""
    with Agent(world, *options) as agent:

        def turn():
            agent.prompt("Go on with the drafts.")
            agent.tell(agent.ask("Bash", command="true"), "")

        def call():
            agent.bash("echo more >> drafts/0/0/0.js")

        first = seconds(turn) * 1000
        return {"first look": first, "later look": median_ms(turn), "call that edits a file": median_ms(call)}


def copies_kib(world):
    store = Path(world.store)
    return disk_kib(store.with_name(f"copies-of-{store.name}"))


def undo(world):
    world.as_user("find . -mindepth 1 -delete")
    world.put("/tmp/make_tree.py", MAKE_TREE)
    world.as_user("python3 -I /tmp/make_tree.py; sleep 1; git status > /dev/null")
    print(f"git status: {median_ms(lambda: world.as_user('git status --porcelain')):.0f} ms")

    with Agent(world) as agent:
        agent.prompt("Go on with the drafts.")
        agent.bash("true")
    print(f"copies on another file system, which no hard link reaches: {copies_kib(world)} KiB")

    Path("/home/.bench").mkdir(mode=0o755, exist_ok=True)
    world.store = "/home/.bench/store.db"
    without = time_session(world, "--policy", world.policy("[undo]\nmib = 0\n"))
    for name, took in time_session(world).items():
        print(f"{name}: {took - without[name]:.2f} ms more than the {without[name]:.2f} ms with no undo")
    print(f"copies: {copies_kib(world)} KiB, for {disk_kib(PROJECT / 'drafts')} KiB of work", end="")
    print(f" and an index of {disk_kib(PROJECT / '.git/index')} KiB")

    def snapshot():
        world.as_user(f"echo more >> drafts/0/0/0.js; {SHADOW} add -A; {SHADOW} commit -qm call")

    world.as_user("git init -q --bare ~/.cache/shadow")
    first = seconds(snapshot) * 1000
    print(f"a shadow repository: first {first:.0f} ms, then {median_ms(snapshot):.0f} ms a call", end="")
    print(f", in {disk_kib('/home/dev/.cache/shadow')} KiB")
