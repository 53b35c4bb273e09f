"""What the tests of undo share: a repository with a day's work in it, and exact pictures of a folder."""

import json
import os
import re
import stat
import subprocess

from rig.scenario import Scenario
from rig.world import PROJECT, SIDELIGHT

GIT_STATE = "git for-each-ref; git symbolic-ref -q HEAD || git rev-parse HEAD; git ls-files -s; git stash list"


def picture(folder=PROJECT):
    """Each path outside .git, with its mode and its bytes or its link's target."""
    found = {}
    for top, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(top, name) for name in [*folders, *files]):
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, folder)] = oct(mode), file.read()
            else:
                found[os.path.relpath(path, folder)] = oct(mode), os.readlink(path) if stat.S_ISLNK(mode) else None
    return found


class Undoing(Scenario):
    def setUp(self):
        super().setUp()
        self.world.put(
            "/home/dev/.gitconfig", "[user]\nname = dev\nemail = dev@localhost\n[init]\ndefaultBranch = main\n"
        )

    def begin_work(self, init="git init -q"):
        for name in "src/cart.c", "src/shop.c", "docs/guide.txt":
            self.world.put(name, f"committed {name}\n")
        self.world.put(".gitignore", ".env\nnode_modules/\n*.tmp\n")
        self.world.as_user(f"{init}; git add .; git commit -qm one; echo a day of work >> src/cart.c")
        self.world.put("notes.md", "not committed\n")
        self.world.put(".env", "API_TOKEN=Zq81mXw0PpL4vv9Tt\n", 0o600)

    def step(self, agent, text):
        """Runs shell text, which must succeed, as a script outside the project."""
        self.world.put("/tmp/step", f"#!/bin/bash\nset -e\n{text}\n")
        call = agent.bash("/tmp/step")
        self.assertEqual(call.status, 0, call.output)
        return call

    def state(self):
        return picture(), self.world.as_user(GIT_STATE)

    def undo(self, *words, status=0):
        line = [SIDELIGHT, "undo", "--store", self.world.store, "--json", *words]
        done = subprocess.run(line, text=True, capture_output=True)
        self.assertIn(done.returncode, [0, 1] if status is None else [status], done.stdout + done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def undo_id(self, call):
        found = re.search(r"reply: undo (\w+)", call.warning)
        self.assertTrue(found, call.warning)
        return found[1]
