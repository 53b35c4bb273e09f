"""Random calls between the user's own edits. Undo must restore all that they changed, and lose no edit."""

import os
import random

from live.undoing import Undoing, picture
from rig.agent import Agent
from rig.world import PROJECT

# With seed 123, git rewrites the index without changing what it lists.
SEEDS = [*range(int(os.environ.get("UNDO_SEEDS", "4"))), 123]
CALLS = 14
NAMES = [
    "src/cart.c",
    "src/shop.c",
    "docs/guide.txt",
    "notes.md",
    "a.tmp",
    "src/new.c",
    "docs",
    "src",
    "lib/deep/x",
    "a b",
]
FILE_STEPS = [
    "rm -rf {a}",
    "mv {a} {b}",
    "truncate -s 3 {a}",
    ": > {a}",
    "chmod {mode} {a}",
    "ln -sfn {b} {a}",
    "ln {a} {b}",
    "echo {word} >> {a}",
    "mkdir -p $(dirname {a}); echo {word} > {a}",
    "sed -i s/m/{word}/ {a}",
    "mkdir -p {a}",
]
GIT_STEPS = [
    "git add -A -- . ':!mine'",
    "git add -- {a}; git commit -qm {word}",
    "git stash -q",
    "git stash drop",
    "git stash pop",
    "git reset -q --hard HEAD~",
    "git reset -q --hard",
    "git checkout -qb {word}",
    "git checkout -q main",
    "git branch -D old",
    "git tag {word}",
    "git clean -qfdx -e mine",
    "git gc -q --prune=now",
    "git rm -qrf --cached -- {a}",
    "find .git -delete",
]


class RandomCalls(Undoing):
    def random_script(self, dice):
        steps = [dice.choice(dice.choice([FILE_STEPS, GIT_STEPS])) for _ in range(dice.randint(1, 3))]
        values = ({"a": f"'{dice.choice(NAMES)}'", "b": f"'{dice.choice(NAMES)}'"} for _ in steps)
        words = {"mode": dice.choice(["700", "755", "750"]), "word": f"w{dice.getrandbits(20)}"}
        return "\n".join(step.format(**each, **words) for step, each in zip(steps, values))

    def play(self, dice):
        """Returns what the user has written meanwhile. Their folder is one that no call changes."""
        edits = {}
        with Agent(self.world, "--observe") as agent:
            for number in range(CALLS):
                if number % 5 == 0:
                    agent.prompt("Run the checks.")
                self.world.put("/tmp/step", f"#!/bin/bash\n{self.random_script(dice)}\n")
                agent.bash("/tmp/step")
                name = f"mine/{dice.randrange(4)}.txt"
                edits[name] = "0o100644", f"edit {number}\n".encode()
                self.world.put(name, f"edit {number}\n")
        return edits

    def test_undo_restores_bytes_modes_links_refs_index_and_stashes(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.setUp()
                self.begin_work()
                self.world.put("a.tmp", "ignored\n")
                self.world.as_user(
                    "git branch old; git stash -q; git commit -q --allow-empty -m two; git stash apply -q;"
                    "echo staged >> src/shop.c; git add src/shop.c; mkdir mine; ln -s notes.md link"
                )
                files, git = self.state()
                edits = self.play(random.Random(seed))
                after = picture()

                (reply,) = self.undo("--all")
                self.assertEqual(self.state(), ({**files, **edits}, git))
                self.world.as_user("git fsck --strict --no-dangling")
                self.undo(reply["id"])
                self.assertEqual(picture(PROJECT), after)

    def test_an_edit_of_a_file_that_calls_change_too_is_never_lost(self):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.setUp()
                self.begin_work()
                dice, names = random.Random(seed), NAMES[:4]
                last_edits = {}
                with Agent(self.world, "--observe") as agent:
                    agent.prompt("Run the checks.")
                    for number in range(CALLS):
                        step = dice.choice(["rm -f {}", ": > {}", "echo more >> {}", "chmod 600 {}"])
                        agent.bash(step.format(dice.choice(names)))
                        if dice.random() < 0.4:
                            name = dice.choice(names)
                            last_edits[name] = f"edit {number}\n"
                            self.world.put(name, last_edits[name])
                self.undo("--all", status=None)
                self.assertEqual({name: (PROJECT / name).read_text() for name in last_edits}, last_edits)
