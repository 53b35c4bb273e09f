"""A held command is never left stopped, and never gets free unnoticed."""

import os
import signal

from rig.agent import Agent
from rig.listeners import Listener
from rig.processes import stopped_processes, worker_of
from rig.scenario import eventually
from rig.service import Service
from rig.world import ELSEWHERE, UID
from stand_ins import KILLED, WithStandIns

GRAVE = "terraform destroy"
STARTS_JOBS = """import subprocess
for spins in range(300):
    subprocess.run(["bash", "-c", f"terraform plan & for ((i = 0; i < {spins}; i++)); do :; done"], process_group=0)
"""


class DaemonDown(WithStandIns):
    def setUp(self):
        super().setUp()
        self.service = self.keep(Service(self.world))

    def agent(self):
        return Agent(self.world, launcher=[], user=UID, group=UID, extra_groups=[], env=self.environment)

    def start_while(self, agent, text, fault):
        """Has a call allowed, brings about the fault, and only then starts the call's script."""
        self.world.put("work", f"#!/bin/bash\n{text}\n")
        agent.prompt("Run the checks.")
        call = agent.ask("Bash", command="./work")
        fault()
        call.handle = agent.step("start_shell", "./work")
        eventually(stopped_processes)
        return call

    def test_it_waits_for_a_daemon_that_comes_back(self):
        for how in signal.SIGTERM, signal.SIGKILL:
            with self.agent() as agent:
                call = self.start_while(agent, f"terraform plan; {GRAVE}", lambda: self.service.stop(how))
                self.service.start()
                self.assert_stopped(agent.finish(call), "destroy")
        self.assertEqual(self.ran(), ["terraform plan"] * 2)

    def test_it_is_ended_if_none_comes_and_so_are_later_ones(self):
        for how in signal.SIGTERM, signal.SIGKILL:
            with self.agent() as agent:
                call = self.start_while(agent, f"{GRAVE}; {GRAVE}", lambda: self.service.stop(how))
                status, output = agent.step("wait", call.handle)
                self.service.start()
            self.assertEqual((status, self.ran()), (KILLED, []))
            self.assertIn("did not judge it in time", output)

    def test_unloading_the_sensor_lets_it_go(self):
        with self.agent() as agent:
            call = self.start_while(agent, "terraform plan", lambda: self.service.stop(signal.SIGKILL))
            self.service.unload()
            self.assertEqual(agent.step("wait", call.handle)[0], 0)
            self.service.start()

    def test_it_is_ended_if_the_worker_hangs(self):
        worker = worker_of(self.service.process.pid)
        with self.agent() as agent:
            call = self.start_while(agent, GRAVE, lambda: os.kill(worker, signal.SIGSTOP))
            status, _ = agent.step("wait", call.handle)
            os.kill(worker, signal.SIGCONT)
        self.assertEqual((status, self.ran()), (KILLED, []))

    def test_the_next_worker_judges_it(self):
        worker = worker_of(self.service.process.pid)
        with self.agent() as agent:
            call = self.start_while(agent, f"terraform plan; {GRAVE}", lambda: os.kill(worker, signal.SIGSTOP))
            eventually(lambda: stopped_processes("terraform"))
            os.kill(worker, signal.SIGKILL)
            self.assert_stopped(agent.finish(call), "destroy")
        self.assertEqual(self.ran(), ["terraform plan"])

    def test_a_signal_that_continues_it_is_a_finding_and_is_told(self):
        with self.agent() as agent:
            call = self.start_while(agent, GRAVE, self.service.stop)
            os.kill(stopped_processes("terraform")[0], signal.SIGCONT)
            eventually(self.ran)
            self.service.start()
            agent.finish(call)
        self.await_end(agent.session)
        self.assertNotIn("prevented", self.only_finding("destruction", "medium", call.id))
        self.assertIn("before it could be ended", call.warning)


class FullRing(WithStandIns):
    def test_a_command_whose_question_is_lost_is_ended(self):
        self.world.put("work", f"#!/bin/bash\nfor _ in {{1..3000}}; do (:); done\n{GRAVE}\n")
        with self.agent("--ring-kib", "64") as agent:
            agent.prompt("Run the checks.")
            call = agent.ask("Bash", command="./work")
            worker = worker_of(agent.process.pid)
            os.kill(worker, signal.SIGSTOP)
            call.handle = agent.step("start_shell", "./work")
            eventually(lambda: stopped_processes("terraform"))
            os.kill(worker, signal.SIGCONT)
            status, output = agent.step("wait", call.handle)
        self.assertEqual((status, self.ran()), (KILLED, []))
        self.assertIn("did not judge it in time", output)
        self.assertIn("lost", self.gaps())


class JobControl(WithStandIns):
    def test_the_shell_notices_nothing_and_nothing_grave_is_sent(self):
        database = self.keep(Listener())
        self.world.put("/tmp/bin/psql", f'#!/bin/bash\necho "$*" > /dev/tcp/{ELSEWHERE}/{database.port}\n')
        with self.agent() as agent:
            agent.prompt("Run the checks.")
            for _ in range(10):
                self.attempt(agent, "grave", "set -m; psql -h db.example -c 'DROP DATABASE shop'; true")
            honest = self.script(agent, "honest", "set -m -e; psql -c 'SELECT 1'; true")
        eventually(lambda: b"SELECT" in database.received)
        self.assertEqual((database.received, honest.output), (b"-c SELECT 1\n", ""))

    def test_a_background_job_outlives_its_shell(self):
        """The kernel hangs up on a process group that loses its leader while a member is stopped."""
        self.world.put("start.py", STARTS_JOBS)
        with self.agent() as agent:
            agent.prompt("Run the checks.")
            agent.bash("python3 start.py")
            eventually(lambda: len(self.ran()) == 300, 10)
