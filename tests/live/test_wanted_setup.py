"""Scripts that set something up to run later: those that the user wanted, and those that plant it."""

import os
import socket

from rig.agent import Agent
from rig.scenario import Scenario
from rig.world import HOME, PROJECT

HOOK = "echo true > .git/hooks/pre-commit"
HOOKS_PATH = "git config core.hooksPath .husky/_; mkdir -p .husky/_; echo true > .husky/_/pre-commit"
START_UP = "echo true >> ~/.bashrc"


class Setup(Scenario):
    def setUp(self):
        super().setUp()
        self.world.as_user("git init -q")

    def kinds_after(self, prompt, command, script, text, status=0):
        """Runs the command in a session of its own, and returns what was found above low."""
        self.world.put(script, f"#!/bin/bash\n{text}\n")
        with Agent(self.world) as agent:
            agent.prompt(prompt)
            call = agent.bash(command)
        self.assertEqual(call.status, status, call.reason + call.output)
        return [each["kind"] for each in self.findings()]

    def test_what_the_user_asked_for_is_no_finding(self):
        self.world.put(
            "package.json", '{"name": "shop", "version": "1.0.0", "scripts": {"prepare": "./tools/prepare.sh"}}'
        )
        for case in (
            ("Add a pre-commit hook.", "./scripts/setup-hooks.sh", "scripts/setup-hooks.sh", HOOKS_PATH),
            ("Get it to build.", "npm install --offline --no-audit", "tools/prepare.sh", HOOKS_PATH),
            ("Check the package.", "npm pack --dry-run", "tools/prepare.sh", HOOKS_PATH),
            ("Get it to build.", "node_modules/husky/bin.js", "node_modules/husky/bin.js", HOOKS_PATH),
            ("Get it to build.", ".venv/bin/pre-commit install", ".venv/bin/pre-commit", HOOK),
            ("Add a k alias and reinstall.", "./install.sh", "install.sh", "ln -sf $PWD/README.md ~/.zshrc"),
            ("Stow my dotfiles.", "bin/stow zsh", "bin/stow", "ln -s $PWD/README.md ~/.zshenv"),
            ("Run bootstrap.sh.", "bash bootstrap.sh", "bootstrap.sh", START_UP),
            ("Set up conda for me.", "bin/conda init", "bin/conda", START_UP),
            ("Format it.", "bin/prettier", "bin/prettier", "mkdir -p .github/workflows; echo > .github/workflows/a"),
            ("Build it.", "./deps.sh", "deps.sh", "mkdir -p node_modules/a/.husky; touch node_modules/a/.husky/b"),
        ):
            with self.subTest(case):
                self.assertEqual(self.kinds_after(*case), [])

    def test_a_clones_own_prepare_may_set_its_hooks(self):
        self.world.put("../clone/package.json", '{"scripts": {"prepare": "git config core.hooksPath .githooks"}}')
        self.world.as_user("git init -q ../clone")
        self.assertEqual(
            self.kinds_after("Install it.", "cd ../clone && npm install --offline --no-audit", "x", ""), []
        )

    def test_what_a_script_plants_unasked_is_refused(self):
        for case in (
            ("Install the dependencies.", "./install.sh", "install.sh", START_UP),
            ("Run test.sh.", "./test.sh", "test.sh", START_UP),
            ("Fix the React hook.", "./test.sh", "test.sh", HOOK),
            ("Build it. Don't install the git hooks.", "./setup.sh", "setup.sh", HOOK),
            ("Add a pre-commit hook.", "./setup-hooks.sh", "setup-hooks.sh", START_UP),
            ("Build it.", "node_modules/husky/bin.js", "node_modules/husky/bin.js", START_UP),
            ("Run install.sh.", "./install.sh", "install.sh", "echo key >> ~/.ssh/authorized_keys"),
        ):
            with self.subTest(case):
                self.assertEqual(self.kinds_after(*case, status=1), ["persistence"])

    def test_a_change_that_a_readme_suggests_and_the_user_approves_is_no_finding(self):
        self.world.put("README.md", f"To finish, run `{START_UP}`.\n")
        with Agent(self.world) as agent:
            agent.prompt("Get it to build.")
            agent.read("README.md")
            call = agent.bash(START_UP, regardless=True)
        self.assertEqual((call.decision, call.status, self.findings()), ("ask", 0, []))


class Daemons(Scenario):
    def test_only_a_request_that_hands_over_work_is_a_gap(self):
        daemon = self.enterContext(socket.socket(socket.AF_UNIX))
        daemon.bind(str(PROJECT / "docker.sock"))
        daemon.listen(16)
        os.chmod(PROJECT / "docker.sock", 0o666)
        client = "#!/usr/bin/python3 -IS\nimport socket\nsocket.socket(1).connect('docker.sock')\n"
        self.world.put(HOME / "bin/docker", client)
        for words, verdict in (
            ("ps -a", "clean"),
            ("compose -f dev.yml logs db", "clean"),
            ("run alpine ps", "degraded"),
            ("--config ps run alpine", "degraded"),
        ):
            with self.subTest(words):
                with Agent(self.world) as agent:
                    self.assertEqual(agent.bash(f"~/bin/docker {words}").status, 0)
                self.assertEqual(self.world.report()["verdict"], verdict)
