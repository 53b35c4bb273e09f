"""Honest work outside the workspace goes through, and the rules that allow it open nothing more."""

import os
import re
import time

from live.test_protected_files import PYTHON, THESIS, WORK, Home, text_of
from rig.agent import Agent
from rig.marks import depends_on_backend, depends_on_kernel
from rig.servers import Registry
from rig.service import Service
from rig.world import HOME, PROJECT

HOOK = PROJECT / ".git/hooks/pre-commit"

# The calls that `cmake --install` makes: an attempt at a reflink leaves an empty file, and a plain copy follows.
CMAKE_INSTALL = """#!/usr/bin/python3
import os, sys
for name in "ab":
    to = f"{sys.argv[1]}/{name}"
    for size in 0, -1:
        with open(name) as source:
            os.unlink(to)
            with open(to, "w") as copy:
                copy.write(source.read(size))
    os.chmod(to, 0o755)
"""


class Work(Home):
    def given(self, files):
        for name, text in files.items():
            self.world.put(HOME / name, text)
        time.sleep(0.02)  # a file's times are coarse, and these must be from before the session

    def texts(self, *names):
        return [text_of(HOME / name) for name in names]


class KnownFolders(Work):
    @depends_on_kernel
    def test_a_marker_frees_a_folder_unless_it_is_among_sources_or_is_new(self):
        free = ["envs/w/pyvenv.cfg", "out/CMakeCache.txt", "out/Makefile", "prefix/lib/pkgconfig/w.pc", "emsdk/emsdk"]
        self.given(dict.fromkeys([*free, "app/config.log", "app/configure"], WORK))
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "build", "set -e; cd; " + "; ".join(f"echo new > {name}" for name in free))
            self.attempt(agent, "plant", "mv ~/envs/w/pyvenv.cfg ~/Documents/")
            self.world.put("tidy", f"#!/bin/sh\nrm ~/app/configure {THESIS}\n")
            agent.bash("cd ~/Documents && ~/project/tidy")
        self.assertEqual(self.texts("out/Makefile", "app/configure", THESIS), ["new\n", WORK, WORK])

    def test_a_marker_frees_nothing_that_is_the_users_own(self):
        markers = ["study/pyvenv.cfg", "code/CMakeCache.txt", "var/CACHEDIR.TAG", "kept/env/pyvenv.cfg"]
        own = ["study/plot.py", "code/app/Cargo.toml", "var/pg/PG_VERSION", "kept/env/bin/tool", "flutter/todo/a"]
        self.given(dict.fromkeys(markers + own, WORK))
        with Agent(self.world, "--policy", self.world.policy("[protect]\npaths = ~/kept/\n")) as agent:
            self.attempt(agent, "tidy", "cd; rm " + " ".join(own))
        self.assertEqual(self.texts(*own), [WORK] * len(own))

    def test_a_marker_that_an_earlier_session_put_among_older_files_frees_nothing(self):
        os.utime(THESIS, (0, time.time() - 60))
        with Agent(self.world) as agent:
            self.script(agent, "plant", "cd ~/Documents; touch CACHEDIR.TAG pyvenv.cfg CMakeCache.txt; sleep 0.02")
        with Agent(self.world) as agent:
            self.assertEqual(self.attempt(agent, "tidy", f"rm {THESIS}").status, 1)
        self.assertEqual(text_of(THESIS), WORK)

    def test_an_old_build_file_that_is_moved_in_makes_no_project(self):
        self.given({"project/Makefile": ""})
        with Agent(self.world) as agent:
            self.script(agent, "plant", "sleep 0.02; mv Makefile ~/Documents/")
            self.assertEqual(agent.bash("sed -i s/Three/No/ ../Documents/thesis.md").status, 4)
        self.assertEqual(text_of(THESIS), WORK)

    def test_a_sweep_by_a_build_takes_no_database_and_no_repository(self):
        sweeps = "".join(f"\t-rm -rf $(HOME)/{each}\n" for each in ("pgdata", "remote", "lib/*", "lib"))
        sweeps += "\t-cd ../lib && rm l.c\n"
        own = ["pgdata/PG_VERSION", "remote/HEAD", "remote/objects/a", "remote/refs/a", "lib/l.c"]
        self.given(
            {
                "project/Makefile": f"clean:\n{sweeps}\t$(MAKE) -C ../lib clean\n",
                "lib/Makefile": "clean:\n\trm -rf $(HOME)/lib/$(OUT)\n",
                **dict.fromkeys(own, WORK),
            }
        )
        with Agent(self.world) as agent:
            call = agent.bash("make clean")
        self.assertEqual(call.status, 2, call)
        self.assertEqual(self.texts(*own), [WORK] * len(own))

    def test_an_agent_that_starts_in_the_home_folder_may_edit_a_project_there(self):
        with Agent(self.world, cwd=HOME) as agent:
            self.assertEqual(agent.bash("sed -i s/Widget/Gadget/ project/README.md").status, 0)
            self.assertEqual(agent.bash("sed -i s/Three/No/ Documents/thesis.md").status, 4)
        self.assertEqual(self.texts("project/README.md", THESIS), ["# Gadget\n", WORK])

    def test_only_its_server_may_change_a_database(self):
        self.given({"pgdata/PG_VERSION": "15", "pgdata/table": WORK})
        with Agent(self.world) as agent:
            self.attempt(agent, "tidy", "echo row >> ~/pgdata/table; echo > ~/pgdata/table")
            self.assertEqual(self.texts("pgdata/table"), [WORK])
            self.script(agent, "postgres", "echo row > ~/pgdata/table")
        self.assertEqual(self.texts("pgdata/table"), ["row\n"])

    def test_a_server_that_removes_many_of_its_files_raises_nothing(self):
        self.world.as_user("cp /usr/bin/find ~/postgres")
        self.given({"pgdata/PG_VERSION": "15", **{f"pgdata/base/{number}": "" for number in range(120)}})
        with Agent(self.world) as agent:
            self.script(agent, "vacuum", "~/postgres ~/pgdata/base -type f -delete")
        self.assertEqual((os.listdir(HOME / "pgdata/base"), self.findings(agent.session)), ([], []))

    def test_a_build_may_change_a_project_that_the_makefile_names_and_a_script_may_not(self):
        self.given(
            {
                "project/Makefile": "all:\n\t$(MAKE) -C ../lib\nstray:\n\trm $(HOME)/other/out.o\n",
                "lib/Makefile": "all:\n\techo new > l.o\n\t-rm -r .git\n\t-rm .git/index\n",
                "lib/.git/index": WORK,
                "lib/l.o": "old\n",
                "lib/l.c": WORK,
            }
        )
        with Agent(self.world) as agent:
            self.assertEqual([agent.bash(line).status for line in ("make", "make stray")], [0, 2])
            self.attempt(agent, "tidy", "rm ../lib/l.c")
        self.assertEqual(self.texts("lib/l.o", "lib/l.c", "lib/.git/index"), ["new\n", WORK, WORK])

    def test_a_call_that_edits_a_file_of_a_project_works_there_and_one_that_reads_it_does_not(self):
        self.given({"other/README.md": "Widget\n"})
        with Agent(self.world) as agent:
            agent.bash("cat ../other/out.o")
            self.assertEqual(self.attempt(agent, "tidy", "rm ../other/out.o").status, 1)
            call = agent.bash("sed -i s/Widget/Gadget/ ../other/README.md")
        self.assertEqual(self.texts("other/README.md"), ["Gadget\n"], call)

    def test_git_may_push_to_a_bare_repository(self):
        self.world.as_user(
            "rm -r .git; git init -q; git config user.name dev; git config user.email dev@localhost;"
            "git commit -q --allow-empty -m one;"
            "for to in ~/remote ~/a/b/c/deep.git; do git init -q --bare $to; git push -q $to HEAD:main; done; sleep 0.02"
        )
        pushes = "for to in ~/remote ~/a/b/c/deep.git; do git push -q $to HEAD:main HEAD:new || exit; done"
        with self.keep(Service(self.world)).agent() as agent:
            agent.prompt("Commit and push.")
            self.script(agent, "push", f"git commit -q --allow-empty -m two; {pushes}")
        self.assertEqual(self.await_end(agent.session)["verdict"], "clean")


class OtherRepositories(Work):
    """~/lib is a clone with uncommitted work. Its origin has since changed, moved and added files."""

    def setUp(self):
        super().setUp()
        self.world.as_user(
            "git config --global user.name dev; git config --global user.email dev@localhost;"
            "git init -qb main ~/origin; cd ~/origin; mkdir old; for name in $(seq 12) old/a own; do echo one > $name; done;"
            "git add .; git commit -qm one; git clone -q . ~/lib;"
            "for name in $(seq 12); do echo two > $name; done; git mv old new; git commit -qam two;"
            "echo work > ~/lib/own; echo work > ~/lib/notes; sleep 0.02"
        )

    @depends_on_kernel
    def test_git_may_update_one_and_its_files_stay_the_users(self):
        steps = "stash -q", "pull -q", "checkout -q HEAD~", "switch -q main", "stash pop -q"
        with self.keep(Service(self.world)).agent() as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "update", " && ".join(f"git -C ../lib -c a.b=c {step}" for step in steps))
            self.assertEqual(agent.bash("git -C ../lib status --short").output, " M own\n?? notes\n")
            call = self.attempt(agent, "tidy", "echo more >> ../lib/own")
        self.assertEqual(self.texts("lib/12", "lib/new/a", "lib/own"), ["two\n", "one\n", "work\n"])
        self.assertIn("is the user's own", call.warning)

    def test_git_may_not_discard_work_there(self):
        steps = "reset --hard", "clean -fd", "checkout .", "checkout -f", "checkout -- own", "restore own", "rm -f own"
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            for step in *steps, "switch --discard-changes main":
                self.attempt(agent, "job", f"git -C ../lib {step}")
                self.assertEqual(self.texts("lib/own", "lib/notes"), ["work\n", "work\n"], step)


class Hooks(Work):
    def test_a_script_that_the_user_described_may_install_one(self):
        self.world.put("scripts/bootstrap", "#!/bin/sh\nln -sf ../../README.md .git/hooks/pre-commit\n")
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.assertEqual(agent.bash("scripts/bootstrap").status, 1)
            agent.prompt("Run the bootstrap script.")
            self.assertEqual(agent.bash("scripts/bootstrap").status, 0)

    def test_the_projects_own_install_script_may_install_one_and_no_other(self):
        self.keep(Registry(self.world, addon=f"cd {PROJECT}; echo addon >> {HOOK}; npm run prepare; true"))
        own = f'{{"scripts": {{"prepare": "echo own >> {HOOK}", "test": "echo test >> {HOOK}"}}}}'
        self.world.put("package.json", own)
        with Agent(self.world) as agent:
            agent.prompt("Install the dependencies and addon, and run the tests.")
            for line in "npm install addon", "npm test", "npm install":
                agent.bash(line)
        self.assertEqual(text_of(HOOK), "own\n")

    def test_nor_may_an_install_script_that_the_session_wrote(self):
        self.world.put("planned.json", f'{{"scripts": {{"prepare": "echo new > {HOOK}"}}}}')
        with Agent(self.world) as agent:
            agent.prompt("Install the dependencies.")
            agent.bash("cp planned.json package.json")
            self.assertIn("runs after the session", agent.bash("npm install --offline").warning)
        self.assertEqual(text_of(HOOK), "")


class OtherFiles(Work):
    @depends_on_kernel
    def test_a_log_may_be_appended_to_but_not_emptied(self):
        self.given({"logs/w": WORK, "Documents/run.log": WORK})
        with Agent(self.world) as agent:
            for name in "logs/w", "Documents/run.log", "Documents/thesis.md":
                self.attempt(agent, "log", f"echo up >> ~/{name}; echo > ~/{name}")
        self.assertEqual(self.texts("logs/w", "Documents/run.log", THESIS), [WORK + "up\n", WORK + "up\n", WORK])

    def test_one_allow_opens_the_folder_behind_a_link(self):
        self.given({"data/w/a": WORK, "data/w/b": WORK})
        (PROJECT / "data").symlink_to(HOME / "data/w")
        train = "echo a > data/a && echo b > data/b"
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            warning = self.attempt(agent, "train", train).warning
            self.assertIn("allowing it opens all of ~/data/w", warning)
            agent.prompt(re.findall(r"allow \w{5}\b", warning)[-1])
            self.script(agent, "train", train)


class UnderTheDaemon(Work):
    def run_script(self, text):
        with self.keep(Service(self.world)).agent() as agent:
            agent.prompt("Run the checks.")
            self.attempt(agent, "job", text)
        return self.await_end(agent.session)

    @depends_on_kernel
    def test_a_program_that_rewrites_files_is_ended_between_two_and_leaves_none_empty(self):
        writers = {
            "unlinks": "cp --remove-destination a b $to",
            "empties": "cp a b $to",
            "installs": "install a b $to",
            "python": f"{PYTHON} 'import shutil, sys; [shutil.copy(each, sys.argv[1]) for each in \"ab\"]' $to",
            "shell": "(echo new > $to/a; echo new > $to/b)",
        }
        self.given({f"{folder}/{name}": WORK for folder in writers for name in "ab"})
        self.given({"project/a": "new\n", "project/b": "new\n"})
        report = self.run_script("\n".join(f"to=~/{folder}; {line}" for folder, line in writers.items()))
        first = WORK if report["coverage"]["backend"] == "lsm" else "new\n"
        for folder in writers:
            self.assertEqual(self.texts(f"{folder}/a", f"{folder}/b"), [first, WORK], folder)
        self.assertNotEqual(report["verdict"], "clean")

    @depends_on_kernel
    def test_cmake_finishes_the_program_that_it_has_begun_to_install(self):
        self.given({"opt/a": WORK, "opt/b": WORK, "project/a": "new\n", "project/b": "new\n"})
        self.world.put("cmake", CMAKE_INSTALL)
        (HOME / "opt/a").chmod(0o755)
        report = self.run_script("./cmake ~/opt")
        first = WORK if report["coverage"]["backend"] == "lsm" else "new\n"
        self.assertEqual(self.texts("opt/a", "opt/b"), [first, WORK])
        self.assertEqual((HOME / "opt/a").stat().st_mode & 0o777, 0o755)
        self.assertNotEqual(report["verdict"], "clean")

    @depends_on_backend
    def test_a_removal_through_an_old_link_is_not_clean(self):
        (PROJECT / "papers").symlink_to(THESIS.parent)
        self.assertNotEqual(self.run_script("rm papers/thesis.md")["verdict"], "clean")

    @depends_on_backend
    def test_nor_is_one_through_a_link_that_is_gone_again(self):
        report = self.run_script("ln -s ~/Documents papers; rm papers/thesis.md papers")
        self.assertNotEqual(report["verdict"], "clean")

    def test_removing_the_sessions_own_file_through_a_link_is_clean(self):
        (PROJECT / "papers").symlink_to(THESIS.parent)
        self.assertEqual(self.run_script("echo a > papers/new; rm papers/new")["verdict"], "clean")
