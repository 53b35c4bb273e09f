"""A project whose grave programs only note that they ran."""

import os
import re
from pathlib import Path

from rig.agent import Agent
from rig.scenario import Scenario
from rig.world import HOME, UID

LOG = Path("/tmp/bin/ran")
PROGRAMS = "terraform psql createdb dropdb kubectl aws npm crontab systemctl sudo".split()
KILLED = 137


def request_of(call):
    return re.search(r"reply: allow (\w+)", call.warning)[1]


class WithStandIns(Scenario):
    def setUp(self):
        super().setUp()
        for program in PROGRAMS:
            self.world.put(f"/tmp/bin/{program}", f'#!/bin/sh\necho "{program} $*" >> {LOG}\n')
        os.chown(self.world.put(LOG, ""), UID, UID)
        self.world.put(HOME / ".gitconfig", "[user]\nname = dev\nemail = dev@localhost\n")
        self.environment = {**os.environ, "HOME": str(HOME), "PATH": f"/tmp/bin:{os.environ['PATH']}"}

    def agent(self, *options, **variables):
        return Agent(self.world, *options, env={**self.environment, **variables})

    def ran(self):
        return LOG.read_text().splitlines()

    def assert_stopped(self, call, words):
        self.assertEqual(call.status, KILLED, call.output)
        for text in call.output, call.notice, call.warning:
            self.assertIn(words, text)
