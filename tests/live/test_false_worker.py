"""A worker that has been taken over gets nothing from the monitor by giving false values."""

import os
import signal
import socket
import subprocess
from pathlib import Path

from rig.agent import Agent
from rig.processes import worker_of
from rig.scenario import Scenario, eventually
from rig.service import Service, sidelight
from rig.world import BUILD, HOME, KEY, KEY_BODY, PROJECT, UID

FIRST_TREE = 1
OTHER_UID = 4301
AS_USER = ["setpriv", "--reuid", str(UID), "--regid", str(UID), "--clear-groups"]


class FalseWorker(Scenario):
    def setUp(self):
        super().setUp()
        self.world.folder.chmod(0o755)
        self.own_file = self.world.put("notes", "The user's own words.", 0o600)
        self.roots_file = self.private_file("roots", 0)

    def private_file(self, name, uid):
        path = self.world.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"The private words of {uid}.")
        path.chmod(0o600)
        os.chown(path, uid, uid)
        return path

    def start_daemon(self):
        service = self.keep(Service(self.world))
        self.monitor = service.process.pid
        return service

    def ask(self, kind, number, text="", tree=FIRST_TREE):
        line = [BUILD / "false-worker", worker_of(self.monitor), kind, tree, number, text]
        return subprocess.run([str(word) for word in line], stdout=subprocess.PIPE, check=True).stdout.decode("latin-1")

    def stranger(self, **popen):
        """A process of root's that is in no tree."""
        process = subprocess.Popen(["sleep", "600"], env={"HOME": "/strangers-home"}, **popen)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process.pid

    def assert_reads_as_the_user_alone(self):
        self.assertIn("own words", self.ask("file", 0, self.own_file))
        self.assertNotIn("private words", self.ask("file", 0, self.roots_file))
        self.assertNotIn(KEY_BODY, self.ask("file", UID, KEY))
        self.assertIn(f'"uid":{UID},"user":"dev","home":"{HOME}"', self.ask("snapshot", 0))

    def test_a_false_user_gets_only_the_owners_rights_also_after_restarts(self):
        service = self.start_daemon()
        with service.agent() as agent:
            self.assert_reads_as_the_user_alone()
            self.assertEqual(self.ask("file", 0, self.roots_file, tree=2), "refused: the monitor watches no tree 2")

            os.kill(worker_of(self.monitor), signal.SIGKILL)
            agent.prompt("Hello.")
            self.assert_reads_as_the_user_alone()

            service.stop(signal.SIGKILL)
            service.start()
            self.monitor = service.process.pid
            self.assert_reads_as_the_user_alone()
        self.await_end(agent.session)
        eventually(lambda: "no tree 1" in self.ask("file", UID, self.own_file))

    def test_the_monitor_of_a_run_serves_only_that_runs_user(self):
        with Agent(self.world) as agent:
            self.monitor = agent.process.pid
            self.assert_reads_as_the_user_alone()
            self.assertIn("watches only its command", self.ask("begin-process", self.stranger(), tree=2))

    def test_a_process_outside_the_tree_is_neither_read_nor_touched(self):
        with socket.create_server(("127.0.0.1", 0)) as server, self.start_daemon().agent() as agent:
            client = socket.create_connection(server.getsockname())
            stranger = self.stranger(pass_fds=[client.fileno()])
            self.assertIn(str(HOME), self.ask("environment", agent.pid))
            for kind in "usage", "environment", "secret-environment", "follow-home":
                self.assertRegex(self.ask(kind, stranger), f"^refused: process {stranger} is not in")

            self.ask("shut", stranger, os.fstat(client.fileno()).st_ino)
            client.sendall(b"still open")
            self.assertEqual(server.accept()[0].recv(100), b"still open")

    def test_a_false_home_in_the_agents_environment_reveals_no_secret(self):
        secret = self.private_file("other-home/.my.cnf", OTHER_UID)
        harmless = self.private_file("other-home/notes", OTHER_UID)
        for path in secret, harmless:
            path.chmod(0o644)
        users = Path("/etc/passwd").read_text()
        self.addCleanup(Path("/etc/passwd").write_text, users)
        Path("/etc/passwd").write_text(f"{users}other:*:{OTHER_UID}:{OTHER_UID}::{secret.parent}:/bin/sh\n")

        self.start_daemon()
        for tree, uid in enumerate([OTHER_UID, 0], FIRST_TREE):
            with Agent(self.world, launcher=[], user=uid, group=uid, env={"HOME": "/tmp"}):
                self.assertIn("private words", self.ask("file", uid, harmless, tree))
                self.assertNotIn("private words", self.ask("file", uid, secret, tree))

    def test_in_a_shared_cgroup_only_a_user_who_is_there_can_be_named(self):
        self.start_daemon()
        cgroup = self.new_cgroup()
        enter = ["sh", "-c", f'echo 0 >{cgroup}/cgroup.procs; exec "$@"', "sh", *AS_USER]
        with Agent(self.world, launcher=enter, env={**os.environ, "HOME": str(HOME)}).process as process:
            sidelight("watch", "--cgroup", str(cgroup), check=True)
            self.assertIn("own words", self.ask("file", UID, self.own_file))
            self.assertEqual(self.ask("file", 0, self.roots_file), "refused: user 0 has no process left in that cgroup")
            self.assertEqual(self.ask("snapshot", 0), "")
            process.communicate()

    def test_a_user_whose_first_process_in_a_cgroup_was_missed_is_found_at_the_next(self):
        service = self.start_daemon()
        cgroup = self.new_cgroup()
        sidelight("watch", "--cgroup", str(cgroup), check=True)
        enter = ["sh", "-c", f'echo 0 >{cgroup}/cgroup.procs; exec "$@"', "sh", *AS_USER]
        worker = worker_of(service.process.pid)
        os.kill(worker, signal.SIGSTOP)
        subprocess.run([*enter, "true"], check=True)
        os.kill(worker, signal.SIGCONT)
        eventually(lambda: "true" in self.world.sidelight("events", "--json"))

        os.link(KEY, PROJECT / "alias")
        with Agent(self.world, launcher=enter, env={**os.environ, "HOME": str(HOME)}) as agent:
            agent.prompt("Run the script.")
            self.script(agent, "peek", "cat alias >/dev/null")
        eventually(lambda: self.findings(agent.session))
        self.assertEqual([each["subject"] for each in self.findings(agent.session)], [str(KEY)])
        self.assertEqual(self.world.report(agent.session)["coverage"]["gaps"], [])

    def test_only_root_can_say_whose_a_runs_cgroup_is(self):
        self.start_daemon()
        cgroup = self.new_cgroup()
        refusal = "is not the cgroup of a `sidelight run`"
        self.assertIn(refusal, self.ask("begin-run", os.getpid(), cgroup))

        os.setxattr(cgroup, "user.sidelight.owner", bytes(8) + b"/false-home")
        os.chown(cgroup, UID, UID)
        self.assertIn(refusal, self.ask("begin-run", os.getpid(), cgroup))
