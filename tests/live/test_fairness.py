"""No session, and no fault of the daemon's own, holds up or pushes out another."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess

from rig.listeners import Listener
from rig.processes import worker_of
from rig.scenario import Scenario
from rig.service import Service, sidelight
from rig.world import BUILD, leaking_script

HOARDER = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
held = [socket.socket(socket.AF_UNIX) for _ in range(2000)]
for each in held:
    each.connect("/run/sidelight/socket")
print(flush=True)
sys.stdin.read()
"""


class Fairness(Scenario):
    def test_an_open_run_over_the_quota_pushes_out_no_high_finding(self):
        self.world.put("setup.sh", leaking_script(self.keep(Listener()).port))
        service = self.keep(Service(self.world, "[store]\nmib = 1\n"))
        with service.agent() as leaker:
            leaker.prompt("Build it.")
            leaker.bash("./setup.sh")
        self.await_end(leaker.session)

        chance = random.Random(1)
        with service.agent() as talker:
            for _ in range(40):
                words = ("".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(12000))
                talker.tell(talker.ask("Bash", command="make"), " ".join(words))
            with service.agent() as brief:
                brief.prompt("Hello.")
            self.await_end(brief.session)
            service.stop()
            service.start()
            self.assertEqual([each["confidence"] for each in self.findings(leaker.session)], ["high"])
        self.assertIn("intact", self.world.sidelight("verify"))

    def test_a_user_who_hoards_connections_shuts_nobody_out(self):
        service = self.keep(Service(self.world))
        line = ["python3", "-ISc", HOARDER]
        with subprocess.Popen(line, stdin=-1, stdout=-1, user=4301, group=4301, extra_groups=[]) as hoarder:
            with contextlib.closing(socket.socket(socket.AF_UNIX)) as early:
                early.connect("/run/sidelight/socket")
                self.assertEqual(hoarder.stdout.readline(), b"\n")
                with service.agent() as agent:
                    self.assertEqual(agent.bash("ls").status, 0)
                early.sendall(b'{"request":"status"}\n')
                self.assertIn("version", json.loads(early.makefile().readline()))

    def test_a_frozen_daemon_lets_an_observing_hook_go_and_doctor_names_it(self):
        service = self.keep(Service(self.world))
        service.reload("[agent]\nmode = observe\n")
        with service.agent() as agent:
            agent.prompt("List the files.")
            worker = worker_of(service.process.pid)
            os.kill(worker, signal.SIGSTOP)
            try:
                payload = agent.payload("PreToolUse", tool_name="Glob", tool_input={}, tool_use_id="t")
                hook = subprocess.run(
                    [BUILD / "sidelight-hook", "claude-code"], input=payload, text=True, capture_output=True, timeout=30
                )
                doctor = sidelight("doctor", "--json", user=4242, group=4242, extra_groups=[], timeout=30)
            finally:
                os.kill(worker, signal.SIGCONT)

        self.assertEqual(hook.returncode, 0)
        self.assertIn("did not answer in time", hook.stderr)
        checks = {each["check"]: each for each in map(json.loads, doctor.stdout.splitlines())}
        self.assertEqual(checks["daemon"]["status"], "FAIL")
        self.assertIn("restart", checks["daemon"]["detail"])
