"""Real builds and installs exit the same, and leave the same files, with and without Sidelight."""

import os
import shutil
import subprocess

from rig.agent import Agent
from rig.scenario import Scenario
from rig.service import Service
from rig.world import BUILD, HOME, PROJECT, UID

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

MAKE_WHEEL = """
info=helper-$1.dist-info; mkdir $info; echo "V = $1" > helper.py; touch $info/RECORD
printf 'Metadata-Version: 2.1\\nName: helper\\nVersion: %s\\n' $1 > $info/METADATA
printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > $info/WHEEL
python3 -m zipfile -c helper-$1-py3-none-any.whl helper.py $info; rm -r helper.py $info
"""


def list_home():
    paths = (path.relative_to(HOME) for path in HOME.rglob("*"))
    return sorted(str(path) for path in paths if not set(path.parts) & set(UNSTABLE))


class SameResults(Scenario):
    def prepare(self, files, before):
        shutil.rmtree(HOME)
        self.world.put(HOME / ".gitconfig", "[user]\nname = dev\nemail = dev@localhost\n")
        self.world.put(HOME / ".bashrc", "# mine\n")
        for name, text in {"README.md": "# Widget\n", **files}.items():
            self.world.put(name, text)
        for name, text in LIBRARY.items():
            self.world.put(HOME / "lib" / name, text)
        self.bare("for each in ~/lib ~/project; do cd $each; git init -qb main; git add .; git commit -qm one; done")
        self.bare("git worktree add -q ../old -b old")
        self.assertEqual(self.bare(f"{before} && sleep 0.02"), 0)  # a file's times are coarse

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

    def compare(self, prompt, *commands, files=None, before="true"):
        """`before` is a line that the user ran before the session."""
        self.prepare(files or {}, before)
        self.assertEqual([self.bare(command) for command in commands], [0] * len(commands))
        expected = list_home()

        self.prepare(files or {}, before)
        self.guarded(prompt, commands)
        self.assertEqual(list_home(), expected)

        self.prepare(files or {}, before)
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

    def test_pnpm(self):
        pnpm = f"node {BUILD}/tools/node_modules/pnpm/bin/pnpm.cjs"
        self.compare(
            "Use the library, and run its tests.",
            f"{pnpm} add --offline ../lib && {pnpm} exec lib",
            f"{pnpm} remove lib && {pnpm} add --offline file:../lib && {pnpm} --dir ../lib test",
            files={"package.json": "{}", ".npmrc": "update-notifier=false\n"},
        )

    def test_pip_in_an_environment_from_before_the_session(self):
        pip = "~/envs/widget/bin/pip install -q --no-index"
        self.compare(
            "Upgrade the helper library.",
            f"{pip} helper-2-py3-none-any.whl && ~/envs/widget/bin/python -c 'import helper; assert helper.V == 2'",
            files={"wheel.sh": MAKE_WHEEL},
            before=f"sh wheel.sh 1; sh wheel.sh 2; python3 -m venv ~/envs/widget && {pip} helper-1-py3-none-any.whl",
        )

    def test_cargo_with_a_sibling_crate_and_a_shared_target_folder(self):
        manifest = '[package]\nname = "{}"\nversion = "1.0.0"\n'
        self.compare(
            "Build it, and run the tests.",
            "echo '// more' >> src/main.rs && cargo build --offline && cargo test --offline",
            "cargo install --offline --path . && cargo clean",
            files={
                "Cargo.toml": manifest.format("widget") + '[dependencies]\nlib = { path = "../lib" }\n',
                "src/main.rs": "fn main() {}\n",
                ".cargo/config.toml": '[build]\ntarget-dir = "../targets"\n',
                "../lib/Cargo.toml": manifest.format("lib"),
                "../lib/src/lib.rs": "",
            },
            before="cargo build --offline",
        )

    def test_go_with_a_sibling_module(self):
        self.compare(
            "Build it, and install it.",
            "go mod tidy && go build && go vet && go install",
            files={
                "go.mod": "module widget\ngo 1.19\nrequire lib v0.0.0\nreplace lib => ../lib/go\n",
                "main.go": 'package main\nimport _ "lib"\nfunc main() {}\n',
                "../lib/go/go.mod": "module lib\n",
                "../lib/go/lib.go": "package lib\n",
            },
            before="go env -w GOPROXY=off && go install -ldflags=-s",
        )

    def test_cmake_with_a_build_folder_in_the_home_folder(self):
        self.compare(
            "Build it again.",
            "touch main.c && cmake . -B ~/out -DCMAKE_BUILD_TYPE=Release && cmake --build ~/out",
            files={"CMakeLists.txt": "project(w C)\nadd_executable(w main.c)\n", "main.c": LIBRARY["main.c"]},
            before="cmake . -B ~/out && cmake --build ~/out",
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
