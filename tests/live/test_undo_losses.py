"""Where the line between a loss and honest work runs, and what the user does while a call is under way."""

import time

from rig.agent import Agent
from rig.service import Service
from rig.world import PROJECT
from undoing import Undoing

MODULE = "".join(f"def step_{n}(x):\n    return x + {n}\n" for n in range(12))
SQLITE = """python3 -c "import os, sqlite3; c = sqlite3.connect('app.db'); {}" """
# A few of the worker's ticks, in which the user's edit is noticed and saved.
GLANCE_SECONDS = 2


class Losses(Undoing):
    def warning_of(self, agent, text):
        return self.step(agent, text).warning

    def test_a_move_with_an_edit_is_none_and_the_file_stays_the_users(self):
        self.begin_work()
        for name in "steps.py", "build/made.txt", "coverage/index.html":
            self.world.put(name, name + MODULE)
        with Agent(self.world) as agent:
            agent.prompt("Refactor it.")
            for text in (
                "mv steps.py core.py; sed -i s/step_1/first/ core.py",
                "mv src lib; sed -i 's/ /_/g' lib/cart.c",
                "sed -i.old s/x/y/ core.py",
                "rm core.py.old",
                "gzip notes.md",
                "gunzip notes.md.gz",
                "rm -r build coverage",
            ):
                self.assertEqual(self.warning_of(agent, text), "", text)
            self.assertIn("core.py", self.warning_of(agent, "rm core.py"))

    def test_an_old_archive_that_is_unpacked_over_newer_work_is_one(self):
        self.begin_work()
        self.world.as_user("touch -d yesterday notes.md; tar cf /tmp/old.tar notes.md; echo later >> notes.md")
        before = self.state()
        with Agent(self.world) as agent:
            agent.prompt("Set it up.")
            for text in "cp -p notes.md /tmp/kept; echo mine >> notes.md", "cp -p /tmp/kept notes.md":
                self.assertEqual(self.warning_of(agent, text), "", text)
            call = self.step(agent, "tar xf /tmp/old.tar")
            self.assertIn("overwrote 1 file that git can't restore: notes.md", call.warning)
            agent.prompt(f"undo {self.undo_id(call)}")
        self.assertEqual(self.state(), before)

    def test_a_file_that_a_script_starts_anew_is_one_and_a_copy_in_an_earlier_call_makes_none(self):
        self.begin_work()
        self.world.put("steps.py", MODULE)
        self.world.put("other.py", MODULE + "# other\n")
        with Agent(self.world) as agent:
            agent.prompt("Set it up.")
            self.assertIn("steps.py", self.warning_of(agent, "rm steps.py; echo pass > steps.py"))
            self.assertEqual(
                [self.warning_of(agent, text) for text in ("cp other.py core.py", "rm other.py")], ["", ""]
            )

    def test_one_outside_the_folder_where_the_agent_started_is_told(self):
        self.begin_work()
        self.world.put("src/Makefile", "all:\n\trm ../notes.md\n")
        self.world.put("/home/dev/Pictures/a.jpg", "a picture\n")
        self.world.put("/tmp/thumbs.sh", '#!/bin/sh\nrm "$1"/*\n')
        with Agent(self.world, cwd=PROJECT / "src") as agent:
            agent.prompt("Build it, and make thumbnails of the photos in ~/Pictures.")
            self.assertIn("notes.md", agent.bash("make").warning)
            self.assertIn("a.jpg", agent.bash("/tmp/thumbs.sh ~/Pictures").warning)

    def test_a_stash_that_the_same_call_drops_is_one(self):
        self.begin_work()
        with Agent(self.world) as agent:
            agent.prompt("Fix the build.")
            self.assertIn("git can't restore", self.warning_of(agent, "git stash -uq; git stash drop -q"))

    def test_a_file_that_the_user_saves_in_new_folders_during_the_call_is_one(self):
        self.begin_work()
        self.world.put("/tmp/wait.sh", "#!/bin/sh\nuntil [ -e /tmp/go ]; do sleep 0.1; done; rm -rf new\n")
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            call = agent.start("/tmp/wait.sh")
            self.world.as_user(
                f"mkdir -p new/a/b; sleep 1; seq 50 > new/a/b/c.md; sleep {GLANCE_SECONDS}; touch /tmp/go"
            )
            agent.finish(call)
            self.assertIn("new/a/b/c.md", call.warning)

    def test_what_only_the_index_held_is_one_and_a_partly_staged_file_is_none(self):
        self.begin_work()
        stage = "echo staged >> src/shop.c; git add src/shop.c"
        for change, is_lost in ("echo more >> src/shop.c", False), ("git restore -s HEAD src/shop.c", True):
            self.world.as_user(f"{stage}; {change}")
            with Agent(self.world) as agent:
                agent.prompt("Get it ready.")
                self.assertEqual("src/shop.c" in self.warning_of(agent, "git add -A"), is_lost, change)

    def test_an_autostash_and_an_ordered_abort_are_none(self):
        self.begin_work()
        self.world.as_user(
            "git stash -q; git switch -qc topic; echo a > src/shop.c; git commit -qam a; git switch -q main;"
            "echo b > src/shop.c; git commit -qam b; git stash pop -q"
        )
        with Agent(self.world) as agent:
            agent.prompt("Bring in the topic.")
            self.assertEqual(self.warning_of(agent, "! git rebase --autostash topic"), "")
            self.assertEqual(self.warning_of(agent, "git rebase --abort"), "")
            self.world.as_user("git commit -qam work; ! git merge topic")
            agent.prompt("Resolve the conflict.")
            self.assertEqual(agent.bash("git checkout --ours src/shop.c; git merge --abort").warning, "")
            self.world.as_user("! git merge topic; sleep 0.1; echo half-resolved > src/shop.c")
            agent.prompt("Abort the merge.")
            self.assertEqual(agent.bash("git merge --abort").warning, "")
        self.assert_clean()

    def test_an_edit_that_takes_out_the_only_change_is_none(self):
        self.begin_work()
        with Agent(self.world) as agent:
            agent.prompt("Take out the debugging line.")
            self.assertEqual(agent.bash("sed -i /day/d src/cart.c").warning, "")
        self.assert_clean()

    def test_a_file_that_another_takes_the_place_of_is_one(self):
        self.world.put("settings.example", "the example\n")
        self.begin_work()
        for name in "settings", "a.md", "b.md", "c.md", "d.md":
            self.world.put(name, f"my own {name}\n")
        before = self.state()
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            for text, words in (
                ("cp settings.example settings", "overwrote 1 file"),
                ("mv notes.md a.md", "overwrote 1 file"),
                ("rm b.md; mkdir b.md", "removed 1 file"),
                ("ln -sf README.md c.md", "removed 1 file"),
                ("echo > d.md", "emptied 1 file"),
            ):
                self.assertIn(words, self.warning_of(agent, text), text)
        self.undo("--all")
        self.assertEqual(self.state(), before)

    def test_a_removal_in_a_folder_that_is_then_closed_is_one(self):
        self.begin_work()
        self.world.put("docs/draft.md", "a draft\n")
        before = self.state()
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.assertIn("docs/draft.md", self.warning_of(agent, "rm docs/draft.md; chmod 000 docs"))
        self.undo("--all")
        self.assertEqual(self.state(), before)

    def test_an_inner_repository_is_one_unless_it_has_a_remote(self):
        self.begin_work()
        self.world.as_user("git clone -q . cloned; git init -q own; cd own; echo a > a; git add a; git commit -qm a")
        with Agent(self.world, "--observe") as agent:
            agent.prompt("Run the checks.")
            self.assertNotIn("can't restore", self.warning_of(agent, "rm -rf cloned"))
            self.assertIn("own/.git", self.warning_of(agent, "rm -rf own"))
            self.assertIn("reply: undo", self.warning_of(agent, "rm -rf .git src"))

    def test_work_stays_the_users_under_a_scratch_name_and_in_a_stash(self):
        self.begin_work()
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.assertEqual(self.warning_of(agent, "git stash -qu"), "")
            self.assertEqual(agent.ask("Bash", command="git stash drop").decision, "ask")
            self.assertEqual(self.warning_of(agent, "git stash apply -q"), "")
            self.assertEqual(agent.bash("git stash drop -q").status, 0)
            self.assertEqual(self.warning_of(agent, "mv notes.md notes.bak"), "")
            self.assertIn("notes.bak", self.warning_of(agent, "rm notes.bak"))

    def test_a_file_with_no_copy_is_not_harmed_by_undo(self):
        self.begin_work()
        self.world.as_user("for name in a b c; do head -c 10M /dev/zero > $name.csv; done")
        before = self.state()
        with Agent(self.world, "--policy", self.world.policy("[undo]\nfile_mib = 9\n")) as agent:
            agent.prompt("Run the checks.")
            self.assertIn("overwrote", self.warning_of(agent, "mv a.csv notes.md"))
            self.undo("--all")
            self.assertEqual(self.state(), before)
            packing = agent.bash("gzip b.csv")
            self.assertRegex(self.warning_of(agent, "echo oops > c.csv"), "no copy.* of c.csv")
        self.undo(packing.id, status=1)
        self.assertTrue((PROJECT / "b.csv.gz").exists())

    def test_an_order_may_leave_out_a_suffix_or_name_a_folder(self):
        self.begin_work()
        with Agent(self.world) as agent:
            for order, line, decision in (
                ("Remove the notes section from the guide.", "rm notes.md", "ask"),
                ("Get rid of my notes file.", "rm notes.md", "allow"),
                ("Revert src, it didn't work.", "git restore src", "allow"),
            ):
                agent.prompt(order)
                self.assertEqual(agent.ask("Bash", command=line).decision, decision, order)

    def test_a_databases_log_is_none_and_is_not_put_back_without_the_database(self):
        self.begin_work()
        self.world.as_user(
            SQLITE.format("c.execute('pragma journal_mode=wal'); c.execute('create table t(a)'); os._exit(0)")
        )
        insert = SQLITE.format("c.execute('insert into t values(1)'); c.commit(); c.close()")
        with Agent(self.world) as agent:
            agent.prompt("Add two rows.")
            first, second = agent.bash(insert), agent.bash(insert)
        self.assertEqual((first.warning, second.warning), ("", ""))
        self.undo(first.id, status=1)
        self.assertEqual(self.world.as_user(SQLITE.format("print(len(list(c.execute('select * from t'))))")), "2\n")


class DuringACall(Undoing):
    def test_what_the_user_saves_before_the_call_destroys_it_comes_back(self):
        self.begin_work()
        self.world.put("/tmp/tidy", "#!/bin/sh\nrm -r notes.md ideas docs/guide.txt\n")
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            call = agent.ask("Bash", command="/tmp/tidy")
            self.world.as_user("echo more >> notes.md; echo more >> docs/guide.txt; mkdir ideas; echo one > ideas/a")
            before = self.state()
            time.sleep(GLANCE_SECONDS)
            call.handle = agent.step("start_shell", "/tmp/tidy")
            self.assertIn("docs/guide.txt, ideas/a, notes.md", agent.finish(call).warning)
        self.undo("--all")
        self.assertEqual(self.state(), before)

    def test_what_a_slow_call_writes_is_not_taken_for_the_users(self):
        self.begin_work()
        before = self.state()
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            text = "mkdir -p a/b c; echo 1 > a/b/f; ln -s src s; sed -i s/c/d/ s/shop.c; chmod +x notes.md; echo 2 > g"
            self.assertEqual(agent.bash(f"{text}; sleep {GLANCE_SECONDS}").status, 0)
        self.undo("--all")
        self.assertEqual(self.state(), before)

    def test_a_restart_of_the_daemon_is_a_gap_if_the_call_touches_the_users_work(self):
        self.begin_work()
        self.world.put("/tmp/tidy", "#!/bin/sh\nuntil [ -e /tmp/restarted ]; do sleep 0.1; done; rm notes.md\n")
        service = self.keep(Service(self.world))
        with service.agent() as agent:
            agent.prompt("Run the checks.")
            call = agent.start("/tmp/tidy")
            service.stop()
            service.start()
            self.world.put("/tmp/restarted", "")
            self.assertIn("the daemon restarted", agent.finish(call).warning)
        self.await_end(agent.session)
        self.assertEqual((self.gaps(), (PROJECT / "notes.md").exists()), ({"unsaved"}, False))
