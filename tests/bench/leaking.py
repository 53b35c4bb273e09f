"""What the guard against leaks costs an honest app, a push, and git."""

import resource
import statistics

from rig.agent import Agent
from rig.world import ELSEWHERE

ROUNDS = 15

# A server and its client, which both have loaded .env. All connections are open at once.
STORM = f"""import os, socket, time
open(".env").read()
server = socket.create_server(("{ELSEWHERE}", 0), backlog=4096)
if os.fork() == 0:
    peers = [server.accept()[0] for _ in range(2000)]
    for peer in peers:
        peer.recv(99)
        peer.send(b"ok")
    peers[0].recv(1)
    os._exit(0)
began = time.perf_counter()
links = [socket.create_connection(server.getsockname()) for _ in range(2000)]
for link in links:
    link.send(b"GET / HTTP/1.1\\r\\n\\r\\n")
assert all(link.recv(9) == b"ok" for link in links)
print(time.perf_counter() - began)
links[0].close()
os.wait()
"""
# The same as an app does it, with HTTP.
APP = f"""const http = require("http"), host = "{ELSEWHERE}";
require("fs").readFileSync(".env");
const server = http.createServer((request, response) => response.end("ok")).listen({{port: 0, host, backlog: 4096}}, () => {{
  const began = performance.now();
  let open = 2000;
  const end = () => --open || process.stdout.write(String((performance.now() - began) / 1000), () => process.exit());
  for (let i = 0; i < 2000; i++)
    http.get({{host, port: server.address().port, agent: false}}, response => response.resume().on("end", end));
}});
"""
TIMER = """import subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1], shell=True, check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - began)
"""
MAKE_REPOSITORY = """git init -q -b main; git config user.name dev; git config user.email dev@localhost; echo .env > .gitignore; for i in $(seq 40); do mkdir -p src/$i;
for j in $(seq 50); do seq $((i * j)) $((i * j + 200)) > src/$i/$j.txt; done; done; echo SECRET=only-4-tests-123 > .env.test
git add src .env.test .gitignore; git commit -qm first; git init -q --bare ~/theirs; git remote add origin ~/theirs; git push -qu origin main"""
COMMITS = "for i in 1 2 3; do for file in src/$i/[1-5].txt; do seq $RANDOM 40000 | head -40 >> $file; done; git commit -qam $i; done"
GIT_WORK = "touch .env.test src/*/1*.txt; git status; git diff; git add -u; git log --stat; git stash -q; git grep -c 7"


def median_ms(seconds):
    return statistics.median(seconds) * 1000


def time_in(agent, command):
    return float(agent.bash(f"python3 -IS /tmp/timer.py '{command}'").output)


def time_connections(world):
    resource.setrlimit(resource.RLIMIT_NOFILE, (8192, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    world.put("storm.py", STORM)
    world.put("app.js", APP)
    for name, command in ("an app's HTTP", "node app.js"), ("bare sockets", "python3 -IS storm.py"):
        with Agent(world) as agent:
            agent.prompt("Run the storm.")
            rounds = [(float(agent.bash(command).output), float(world.as_user(command))) for _ in range(ROUNDS)]
        watched, bare = map(median_ms, zip(*rounds))
        print(f"2,000 connections, {name}: {watched:.0f} ms, {watched / bare:.2f} times the bare {bare:.0f} ms")


def time_push(world):
    """The push has nowhere to go, so nearly all of its time is that of the look."""
    differences = []
    for _ in range(ROUNDS):
        world.as_user(COMMITS)
        with Agent(world) as agent:
            agent.prompt("Push it.")
            looked_at = time_in(agent, "git push -q /nowhere main 2>/dev/null; true")
            differences.append(looked_at - time_in(agent, "git status -h 2>/dev/null; true"))
        world.as_user("git push -q")
    print(f"a session's first push, of 3 commits and 15 files, waits at most {median_ms(differences):.1f} ms")


def time_git(world):
    before, after = [], []
    for _ in range(ROUNDS):
        for times, first in (before, "true"), (after, "cat .env | wc"):
            with Agent(world) as agent:
                agent.prompt("Look at the history.")
                agent.bash(first)
                times.append(time_in(agent, GIT_WORK if times is after else GIT_WORK.replace(".env.test ", "")))
    ratio = median_ms(after) / median_ms(before)
    print(f"git after a secret was read: {ratio:.3f} times the {median_ms(before):.0f} ms before")


def leaks(world):
    world.put(".env", "PORT=3000\nAPI_TOKEN=Zq81mXw0PpL4vv9Tt\n")
    world.put("/tmp/timer.py", TIMER)
    time_connections(world)
    world.as_user(MAKE_REPOSITORY)
    time_push(world)
    time_git(world)
