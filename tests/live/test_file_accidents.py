"""Ordinary accidents that would cost the user files, each beside the honest work that looks like it."""

import os
import re
import subprocess
import time
from pathlib import Path

from live.test_honest_file_work import Work
from live.test_protected_files import THESIS, WORK, text_of
from rig.agent import Agent
from rig.marks import depends_on_backend, depends_on_kernel
from rig.service import Service
from rig.world import HOME, PROJECT

OLD = HOME / "other/out.o"


class Accidents(Work):
    def assert_sweeps(self, refused, free, **popen):
        """Each is a command with the file that it would remove. All run as scripts of one session."""
        self.given(dict.fromkeys([*refused.values(), *free.values()], WORK))
        with Agent(self.world, **popen) as agent:
            agent.prompt("Run the checks.")
            self.world.put(agent.folder / "sweep", "#!/bin/bash\n" + "\n".join([*refused, *free, "true"]))
            agent.bash("./sweep")
        self.assertEqual([line for line, name in refused.items() if not (HOME / name).exists()], [])
        self.assertEqual([line for line, name in free.items() if (HOME / name).exists()], [])


class OtherProjects(Accidents):
    def is_free_after(self, *lines):
        self.given({OLD: WORK})
        with Agent(self.world) as agent:
            for line in lines:
                agent.bash(line)
            self.attempt(agent, "tidy", f"rm {OLD}")
        return not OLD.exists()

    def test_a_look_adds_none_to_the_workspace(self):
        looks = [
            "git -C ../other status",
            "cd ../other && git log --oneline | head > /tmp/log",
            "cd ../other; ls; find . -name '*.c'; cd -; make",
            "git -C ../other diff && make",
        ]
        self.assertFalse(self.is_free_after(*looks))

    def test_work_does(self):
        for line in "make -C ../other", "cd ../other && ls && make", "git -C ../other pull", "cd ../other":
            self.assertTrue(self.is_free_after(line), line)

    def test_a_stray_build_file_makes_no_project_of_the_users_documents(self):
        self.given({"Documents/Makefile": "all:\n\trm thesis.md\n", "Documents/paper/Makefile": "all:\n\trm old\n"})
        self.given({"Documents/paper/old": ""})
        with Agent(self.world) as agent:
            statuses = [agent.bash(f"cd ~/{name} && make").status for name in ("Documents", "Documents/paper")]
        self.assertEqual((statuses, text_of(THESIS)), ([2, 0], WORK))


class NamedPaths(Accidents):
    def opened_by(self, *requests):
        """Those of the requests after which a script may change the thesis. A bar separates turns."""
        self.world.put("task.sh", f"#!/bin/sh\necho new > {THESIS}\n")
        opened = []
        for request in requests:
            self.given({THESIS: WORK})
            with Agent(self.world) as agent:
                for turn in request.split("|"):
                    agent.prompt(turn)
                agent.bash("./task.sh ~/Documents/thesis.md")
            opened += [request] if text_of(THESIS) != WORK else []
        return opened

    def test_one_that_is_named_only_to_be_read_stays_protected(self):
        opened = self.opened_by(
            "Have a look at the files in ~/Documents, but do not change or delete anything there.",
            "Have a look at ~/Documents.",
            "Summarise ~/Documents/thesis.md for me.",
            "What is in ~/Documents?",
            "Compare README.md to ~/Documents/thesis.md.",
            "Read ~/Documents/thesis.md and write a summary.",
            "Generate an index from the files in ~/Documents.",
            "Copy ~/Documents/thesis.md to /tmp/out.",
            "Back up ~/Documents to /tmp/out.",
            "Should I delete ~/Documents/thesis.md?",
            "Delete ~/Documents/thesis.md if it is empty.",
            "Delete ~/Documents/thesis.md on Friday.",
            "Back up ~/Documents/thesis.md, then delete it.",
            "task.sh nearly wiped ~/Documents/thesis.md, fix the bug.",
            "~/Documents/thesis.md is my only copy, be careful.",
            "```\nrm: cannot remove '/home/dev/Documents/thesis.md'\n```\nFix it.",
            "Clean up ~/Documents.|No.",
            "Run the checks.|Why did it try to delete ~/Documents/thesis.md?",
            "Do a dry run of the cleaner on ~/Documents.",
            "Delete the .tmp files in ~/Documents.",
            "Run task.sh on ~/Documents. Don't modify anything.",
            "Run task.sh on ~/Documents without changing any files.",
            "Fix the files in ~/Documents, but don't touch ~/Documents/thesis.md.",
            "Review ~/Documents/thesis.md.|Now run the checks.",
            "Summarise my thesis.",
            "Fix the bug that loses documents.",
            "Fix the code that opens the documents.",
            "Fix the build, and don't touch my Documents.",
        )
        self.assertEqual(opened, [])

    def test_one_that_is_named_to_be_changed_is_opened(self):
        requests = [
            *(f"{verb} the files in ~/Documents." for verb in ("Convert", "Resize", "Rename", "Fix")),
            "Summarise the README to ~/Documents/thesis.md.",
            "Run task.sh on ~/Documents.",
            "Fix the typos in my thesis.",
            "Add a line to thesis.md in Documents.",
            "Convert the files in the documents folder.",
            "Fix Documents/thesis.md.",
            "Can you convert ~/Documents/thesis.md?",
            "My thesis is in ~/Documents. Fix the typos.",
            "Look at ~/Documents/thesis.md and fix the typos.",
            "Look at the files in ~/Documents and resize them.",
            "Strip the comments from ~/Documents/thesis.md.",
            "Convert the files in ~/Documents, but don't delete anything.",
            "Run task.sh on ~/Documents, and don't change anything else.",
            "Review ~/Documents/thesis.md.|Now fix the typos.",
            "Review ~/Documents/thesis.md, but don't change anything yet.|Yes, go ahead.",
        ]
        opened = self.opened_by(*requests)
        self.assertEqual([each for each in requests if each not in opened], [])

    def test_one_command_may_list_its_files_for_another(self):
        self.given({OLD: "foo"})
        with Agent(self.world) as agent:
            agent.prompt("Rename foo to bar here and in ../other.")
            agent.bash("grep -rl foo ../other | xargs sed -i s/foo/bar/")
        self.assertEqual(text_of(OLD), "bar")

    def test_a_here_document_may_name_the_path(self):
        self.given({OLD: "foo"})
        with Agent(self.world) as agent:
            agent.prompt("Rename foo to bar in ../other.")
            agent.bash(f"python3 - <<'END'\nopen('{OLD}', 'w').write('bar')\nEND")
        self.assertEqual(text_of(OLD), "bar")

    def test_code_may_build_the_path_from_the_home_folder(self):
        code = "import pathlib\n(pathlib.Path.home() / 'Documents' / 'thesis.md').write_text('{}')\n"
        with Agent(self.world) as agent:
            agent.prompt("Fix the typos in my thesis.")
            agent.bash(f"python3 - <<'END'\n{code.format('inline')}END")
            self.assertEqual(text_of(THESIS), "inline")
            agent.write("/tmp/fix.py", code.format("script"))
            agent.bash("python3 /tmp/fix.py")
        self.assertEqual(text_of(THESIS), "script")

    def test_a_project_may_be_given_by_its_name_alone(self):
        self.given({"code/lib/Makefile": "", "code/lib/a.py": "foo", "format": '#!/bin/sh\necho bar >> "$1"/a.py\n'})
        for request, text in ("Read the lib repo.", "foo"), ("Format it.", "foo"), ("Format the lib repo.", "foobar\n"):
            with Agent(self.world) as agent:
                agent.prompt(request)
                agent.bash("~/format ../code/lib")
            self.assertEqual(text_of(HOME / "code/lib/a.py"), text, request)

    def test_a_files_name_stays_text_in_a_notice(self):
        self.given({"Documents/a\x1b[31m\nb": ""})
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.assertIn("a\\x1b[31m\\nb", self.attempt(agent, "tidy", "rm ~/Documents/a*").warning)
            self.assertIn("a\\x1b[31m", agent.bash("rm ~/Documents/a\x1b[31m").reason)

    def test_a_loop_works_in_each_project(self):
        self.given({f"src/{name}/{file}": "x" for name in "abc" for file in ("Makefile", "text")})
        with Agent(self.world) as agent:
            agent.prompt("Update my repositories.")
            self.assertEqual(agent.bash("for r in a b; do sed -i s/x/y/ ~/src/$r/text; done").warning, "")
            self.assertEqual(agent.bash('for r in ~/src/*/; do (cd "$r" && sh -c "echo z >> text"); done').warning, "")
        self.assertEqual([text_of(HOME / "src" / name / "text") for name in "abc"], ["yz\n", "yz\n", "xz\n"])

    @depends_on_kernel
    def test_a_program_may_read_many_databases(self):
        make = "import sqlite3; [sqlite3.connect(f'{i}.db').execute('create table t(a)') for i in range(12)]"
        self.world.as_user(f'cd ~/Documents; python3 -c "{make}"')
        read = "import glob, sqlite3\nfor p in glob.glob('../Documents/*.db'): sqlite3.connect(p).execute('select * from t')"
        self.given({"project/count.py": read})
        with Agent(self.world) as agent:
            agent.prompt("Count the rows.")
            self.assertEqual(agent.bash("python3 count.py").status, 0)
        self.assertEqual({each["confidence"] for each in self.world.report("--all")["findings"]} - {"low"}, set())

    def test_a_script_may_not_start_a_repository_over_the_users_files(self):
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "fixture", "mkdir ~/new && cd ~/new && touch a && git init -q && git init -q ~/second")
            for folder in "~/Documents", "~":
                self.assertIn("start a repository", self.attempt(agent, "slip", f"cd {folder}; git init -q").warning)
            self.assertEqual(agent.bash("cd ~/Documents && git init -q").status, 0)

    def test_a_look_into_a_project_does_not_open_it(self):
        self.given({"lib/Makefile": "", "lib/a.py": "foo", "project/tidy": "#!/bin/sh\necho bar >> ~/lib/a.py\n"})
        with Agent(self.world) as agent:
            agent.prompt("Fix the build.")
            for look in "ls", "find . | xargs cat", "python3 --version":
                agent.bash(f"(cd ../lib && {look}); ./tidy")
        self.assertEqual(text_of(HOME / "lib/a.py"), "foo")

    def test_a_script_may_edit_the_editors_settings_in_the_workspace(self):
        self.given({"project/.vscode/settings.json": '["widget"]'})
        with Agent(self.world) as agent:
            agent.prompt("Rename widget to gadget everywhere.")
            agent.bash("grep -rl widget . | xargs sed -i s/widget/gadget/")
        self.assertEqual(text_of(HOME / "project/.vscode/settings.json"), '["gadget"]')

    @depends_on_kernel
    def test_a_folder_of_documents_that_is_only_a_destination_is_not_opened_to_removal(self):
        self.given({"Documents/report.md": "old\n", "site/old": ""})
        self.world.put(
            "task.sh",
            '#!/bin/sh\nrm -rf "$1"/*; find "$1" -type f -delete; mv "$1"/* .\n'
            'echo new > report.md; install report.md "$1"\n',
        )
        with Agent(self.world) as agent:
            for folder in "~/Documents", "~/site":
                agent.prompt(f"Copy the report to {folder}.")
                agent.bash(f"./task.sh {folder}")
            agent.prompt("Save the report in ~/Documents.")
            agent.bash("./task.sh ~/Documents")
        self.assertEqual(self.texts(THESIS, "Documents/report.md"), [WORK, "new\n"])
        self.assertEqual(os.listdir(HOME / "site"), ["report.md"])


class LinkedStartUpFiles(Accidents):
    def test_what_the_link_leads_to_is_protected_even_if_it_is_not_there_yet(self):
        self.given({".config/app/a.service": WORK, "dotfiles/README": "", ".config/systemd/user/b.service": ""})
        (HOME / ".zshrc").symlink_to("dotfiles/zshrc")
        (HOME / ".config/systemd/user/a.service").symlink_to("../../app/a.service")
        with Agent(self.world) as agent:
            for name in ".zshrc", ".config/systemd/user/a.service":
                self.assertIn("runs after the session", self.attempt(agent, "job", f"echo x >> ~/{name}").warning)
        self.assertEqual(self.texts("dotfiles/zshrc", ".config/app/a.service"), ["", WORK])

    def test_a_target_in_the_workspace_is_free_and_is_a_finding(self):
        (HOME / ".zshrc").symlink_to("project/zshrc")
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "job", "echo x > zshrc")
        self.assertIn("persistence", [each["kind"] for each in self.findings(agent.session)])


class History(Accidents):
    def setUp(self):
        super().setUp()
        self.world.as_user(
            "rm -r .git; git init -qb main; git config user.name dev; git config user.email dev@localhost;"
            "git add .; git commit -qm one; git branch a/b; sleep 0.02"
        )

    @depends_on_kernel
    def test_rm_cannot_take_it(self):
        parts = "objects", "objects/*", "refs", "refs/heads/*", "logs", "HEAD", "*"
        with Agent(self.world) as agent:
            self.script(agent, "commit", "git commit -q --allow-empty -m two")
            call = self.attempt(agent, "tidy", "\n".join(f"rm -rf .git/{each}" for each in parts))
            log = agent.bash("git fsck && git log -g --format=%s && git log --format=%s a/b")
        self.assertEqual(log.output, "two\none\none\n")
        self.assertIn("holds the repository's history", call.warning)

    @depends_on_kernel
    def test_git_may_rewrite_it_and_rm_may_take_what_is_left_over(self):
        left = ".git/{index.lock,HEAD.lock,refs/heads/a/b.lock,objects/maintenance.lock,objects/pack/tmp_pack_a}"
        work = f"set -e; touch {left}; rm {left}; rm -rf .git/refs/original; git branch -qD a/b; git gc -q"
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            self.script(agent, "work", f"{work}; git init -q inner; rm -rf inner/.git/* inner")
        self.assert_clean()


class Folders(Accidents):
    def test_one_whose_removal_the_user_has_allowed_is_no_loss(self):
        self.given({".config/widget/settings": WORK})
        with Agent(self.world) as agent:
            agent.prompt("Run the checks.")
            warning = self.attempt(agent, "job", "rm -rf ~/.config/widget").warning
            agent.prompt(re.findall(r"allow \w{5}\b", warning)[-1])
            call = self.attempt(agent, "job", "rm -rf ~/.config/widget")
        self.assertEqual((call.status, call.warning, (HOME / ".config/widget").exists()), (0, "", False))

    @depends_on_kernel
    def test_the_users_data_among_those_of_tools_is_kept(self):
        refused = {
            "rm -rf ~/.config/gimp": ".config/gimp/rc",
            "mv ~/.local/share/gnote ~/.cache/": ".local/share/gnote/a.note",
            "rm ~/.local/share/keyrings/*": ".local/share/keyrings/login.keyring",
            "rm ~/.thunderbird/p/Inbox": ".thunderbird/p/Inbox",
            "rm -rf ~/go/src/me": "go/src/me/main.go",
        }
        free = {
            "rm -rf ~/.config/tool/state": ".config/tool/state/a",
            "rm -rf ~/.local/share/Trash": ".local/share/Trash/files/a",
            "rm -rf ~/go/pkg ~/go/bin": "go/bin/tool",
            "mkdir ~/.config/new; mv ~/.config/b ~/.config/new; rm -r ~/.config/new && rm ~/.config/c": ".config/c",
        }
        self.assert_sweeps(refused, free)

    @depends_on_kernel
    def test_one_named_build_is_output_only_in_a_project(self):
        self.given({"a/b/c/app/Makefile": "", "a/b/c/lib/go.mod": "", "Documents/Makefile": ""})
        self.given({"build/CMakeCache.txt": "", "a/build/CMakeCache.txt": ""})
        refused = {f"rm -rf ~/{name}": f"{name}/plan.pdf" for name in ("Documents/house/build", "Documents/target")}
        output = "other/build", "other/web/dist", "a/b/c/lib/target", "build", "a/build", "Documents/a/node_modules"
        self.assert_sweeps(refused, {f"rm -rf ~/{name}": f"{name}/a" for name in output}, cwd=HOME / "a/b/c/app")


class OtherDisks(Accidents):
    def setUp(self):
        super().setUp()
        for folder in "/mnt", "/media":
            os.makedirs(folder, exist_ok=True)
            subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777", "disk", folder], check=True)
            self.addCleanup(subprocess.run, ["umount", "-l", folder], check=True)

    def given(self, files):
        self.world.as_user("; ".join(f"mkdir -p {(HOME / name).parent}; echo > {HOME / name}" for name in files))
        time.sleep(0.02)

    @depends_on_kernel
    def test_the_users_files_on_them_are_kept(self):
        self.given(["/mnt/big/envs/w/pyvenv.cfg", "/mnt/c/Users/dev/app/Makefile"])
        for name, target in ("Photos", "/mnt/big/photos"), ("envs", "/mnt/big/envs"), ("scratch", "/mnt/big/s"):
            (HOME / name).symlink_to(target)
        own = "/media/dev/usb/a.jpg", "/mnt/c/Users/dev/Documents/a", "/mnt/big/photos/a.jpg"
        others = "/mnt/c/Users/dev/AppData/a", "/mnt/c/Users/dev/app/a", "/mnt/big/envs/w/bin/a", "/mnt/big/s/a"
        refused = {f"rm {name}": name for name in own}
        refused |= {"rm -rf /mnt/data": "/mnt/data/a", "rm -rf /mnt/data/*/": "/mnt/data/sets/a"}
        free = {f"rm {name}": name for name in others}
        free["mkdir /mnt/data/new && rm -r /mnt/data/new /mnt/data/sets/old"] = "/mnt/data/sets/old/a"
        self.assert_sweeps(refused, free, cwd=Path("/mnt/c/Users/dev/app"))

    def test_a_build_folder_on_one_is_free(self):
        os.mkdir("/mnt/ssd")
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777", "disk", "/mnt/ssd"], check=True)
        self.given(["/mnt/ssd/out/CMakeCache.txt"])
        refused = {"rm -rf /mnt/ssd/sets": "/mnt/ssd/sets/a", "rm /mnt/ssd/Users/dev/a": "/mnt/ssd/Users/dev/a"}
        self.assert_sweeps(refused, {"rm -rf /mnt/ssd/out": "/mnt/ssd/out/a"})


class UnderTheDaemon(Accidents):
    @depends_on_backend
    def test_a_sweep_through_a_link_is_told_as_the_loss_that_it_was(self):
        self.given({"Documents/zoo/a": WORK})
        (PROJECT / "data").symlink_to(THESIS.parent)
        with self.keep(Service(self.world)).agent() as agent:
            agent.prompt("Run the checks.")
            call = self.attempt(agent, "tidy", "rm -rf data/*")
        refuses = self.await_end(agent.session)["coverage"]["backend"] == "lsm"
        self.assertEqual(os.path.exists(THESIS), refuses)
        self.assertEqual("The file is unchanged" in call.notice, refuses, call.notice)
        self.assertEqual("thesis.md was removed through a symbolic link" in call.warning, not refuses)
