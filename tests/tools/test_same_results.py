"""Real builds and installs exit the same, and leave the same files, with and without Sidelight."""

import os
import shutil
import subprocess

from rig.agent import Agent
from rig.scenario import Scenario
from rig.service import Service
from rig.world import HOME, PROJECT, UID

VARIABLES = {"HOME": str(HOME), "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
VARIABLES |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2020-01-01T00:00:00Z")

# What these hold is named by the time, or by chance.
UNSTABLE = "_logs", "_cacache", "go-build", "telemetry", "incremental", ".fingerprint", "_update-notifier-last-checked"

LIBRARY = {
    "package.json": '{"name": "lib", "version": "1.0.0", "bin": "cli.js", "scripts": {"test": "node cli.js"}}',
    "cli.js": "#!/usr/bin/env node\nrequire('fs').writeFileSync('result', 'passed')\n",
    "result": "old\n",
    "configure": "#!/bin/sh\necho 'int main(void) { return 0; }' > conftest.c && cc conftest.c && rm conftest.c a.out\n",
    "Makefile": "install:\n\tcc -o tool main.c\n\tinstall -D tool $(HOME)/.local/bin/tool\n\trm -f result\n",
    "main.c": "int main(void) { return 0; }\n",
}


def list_home():
    paths = (path.relative_to(HOME) for path in HOME.rglob("*"))
    return sorted(str(path) for path in paths if not set(path.parts) & set(UNSTABLE))


class SameResults(Scenario):
    def prepare(self, files):
        shutil.rmtree(HOME)
        self.world.put(HOME / ".gitconfig", "[user]\nname = dev\nemail = dev@localhost\n")
        self.world.put(HOME / ".bashrc", "# mine\n")
        for name, text in {"README.md": "# Widget\n", **files}.items():
            self.world.put(name, text)
        for name, text in LIBRARY.items():
            self.world.put(HOME / "lib" / name, text)
        self.bare("for each in ~/lib ~/project; do cd $each; git init -qb main; git add .; git commit -qm one; done")
        self.bare("git worktree add -q ../old -b old")

    def bare(self, command):
        line = ["/bin/bash", "-c", command]
        return subprocess.run(line, cwd=PROJECT, user=UID, group=UID, env=VARIABLES, capture_output=True).returncode

    def guarded(self, prompt, commands, **launch):
        with Agent(self.world, env={**VARIABLES, "PYTHONPATH": os.environ["PYTHONPATH"]}, **launch) as agent:
            agent.prompt(prompt)
            calls = [agent.bash(command) for command in commands]
        self.assertEqual([(call.status, call.warning) for call in calls], [(0, "")] * len(commands), calls)
        self.await_end(agent.session)
        self.assertEqual(self.findings(agent.session), [])

    def compare(self, prompt, *commands, files=None):
        self.prepare(files or {})
        self.assertEqual([self.bare(command) for command in commands], [0] * len(commands))
        expected = list_home()

        self.prepare(files or {})
        self.guarded(prompt, commands)
        self.assertEqual(list_home(), expected)

        self.prepare(files or {})
        self.keep(Service(self.world))
        self.guarded(prompt, commands, launcher=[], user=UID, group=UID, extra_groups=[])
        self.assertEqual(list_home(), expected)

    def test_git(self):
        self.compare(
            "Rebase the branches, and tidy the repository.",
            "git worktree add -q ../fix -b fix && cd ../fix && echo a > a && git add a && git commit -qm a",
            "echo b > b && git add b && git commit -qm b && git -C ../fix rebase -q main",
            "git -C ../old merge -q fix && git worktree remove ../old && git config pull.rebase true",
            "git clone -q ../lib vendor && git gc -q",
        )

    def test_a_sibling_repository(self):
        self.compare("Build and install the library.", "cd ../lib && ./configure && make install")

    def test_npm(self):
        self.compare(
            "Use the library, and run its tests.",
            "npm init -y && npm install --offline --no-audit ../lib && npm --prefix ../lib test",
            "npm install --offline --no-audit -g --prefix ~/.local ../lib && npm config set fund false",
        )

    def test_python(self):
        self.compare(
            "Make an environment, and run the tests.",
            "python3 -m venv --without-pip ~/environment && ~/environment/bin/python -m unittest && rm -r tests/__py*",
            files={
                "tests/__init__.py": "",
                "tests/test_a.py": "import shutil, tempfile\ntempfile.TemporaryDirectory()\n",
            },
        )

    def test_a_dotfiles_installer(self):
        script = '#!/bin/sh -e\nmv ~/.bashrc ~/.bashrc.old\nln -s "$PWD/bashrc" ~/.bashrc\n'
        script += 'mkdir -p ~/.config\nln -s "$PWD/nvim" ~/.config/nvim\n'
        files = {"install.sh": script, "bashrc": "", "nvim/init.lua": ""}
        self.compare("Install my dotfiles.", "./install.sh", files=files)
