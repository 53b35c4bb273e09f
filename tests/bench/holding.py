"""How long a held command waits for its verdict."""

import shutil

from rig.agent import Agent

# One empty program runs under two names, of which the table knows one.
TIMER = """import os, statistics, time
def run(*words):
    began = time.perf_counter()
    os.waitpid(os.posix_spawn(f"/tmp/{words[0]}", words, os.environ), 0)
    return time.perf_counter() - began
words = "-n shop get pods".split()
pairs = [(run("kubectl", *words), run("unknown", *words)) for _ in range(1000)]
waits = sorted(held - plain for held, plain in pairs)
print(f"median {statistics.median(waits) * 1000:.2f} ms, 99th percentile {waits[989] * 1000:.2f} ms", end="")
print(f"; the program alone takes {statistics.median(plain for _, plain in pairs) * 1000:.2f} ms")
"""


def held(world):
    for name in "kubectl", "unknown":
        shutil.copy("/bin/true", f"/tmp/{name}")
    world.put("timer.py", TIMER)
    with Agent(world) as agent:
        agent.prompt("Run the timer.")
        print("a held command waits:", agent.bash("python3 -I timer.py").output.strip())
