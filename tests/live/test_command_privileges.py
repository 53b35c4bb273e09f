"""A command that root starts opens what it needs, and reads an agent's text only after it has dropped privilege."""

import contextlib
import fcntl
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

from rig.processes import privileges, status
from rig.scenario import Scenario, eventually
from rig.service import Service
from rig.world import BUILD, SIDELIGHT, UID

DATA = BUILD.parent / "tests/data"
LOG = DATA / "cases/multi-step.jsonl"
PIPE_BYTES = 4096
FILE_CAPABILITIES = 0b1011  # CHOWN, DAC_OVERRIDE and FOWNER


def fields_of(pid):
    return status(Path(f"/proc/{pid}"))


def children_of(pid):
    return [fields for each in Path("/proc").glob("[0-9]*") if (fields := status(each)).get("PPid") == [str(pid)]]


class CommandPrivileges(Scenario):
    """The store and every other file lie in a folder that only root can enter."""

    def setUp(self):
        super().setUp()
        self.folder = self.world.folder
        self.assertEqual(self.folder.stat().st_mode & 0o777, 0o700)
        shutil.copy(DATA / "store-1.db", self.world.store)
        self.log = shutil.copy(LOG, self.folder)
        os.chmod(self.log, 0o600)
        self.enterContext(contextlib.chdir(self.folder))

    def start(self, *words, launcher=(), **popen):
        line = [*launcher, SIDELIGHT, *words, "--store", self.world.store]
        process = subprocess.Popen(line, **{"env": {**os.environ, "SUDO_UID": str(UID)}, **popen})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def assert_confined(self, broker):
        self.assertEqual(int(broker["CapPrm"][0], 16) & ~FILE_CAPABILITIES, 0)
        held = [os.readlink(each) for each in Path(f"/proc/{broker['Pid'][0]}/fd").glob("[3-9]")]
        self.assertEqual([each for each in held if "store.db" in each], [])

    def assert_dropped(self, pid):
        fields = fields_of(pid)
        self.assertEqual(privileges(fields), ["no filter"])
        self.assertEqual(int(fields["CapBnd"][0], 16), 0)
        self.assertNotIn(str(UID), fields["Uid"], "the agent of the user behind sudo could signal it")

    @contextlib.contextmanager
    def blocked_on_output(self, *words, **options):
        """Gives the command's pid while it waits to write to a full pipe. Afterwards it must succeed."""
        reader, writer = os.pipe()
        os.write(writer, b"\n" * fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_BYTES))
        process = self.start(*words, stdout=writer, stderr=writer, **options)
        os.close(writer)
        with open(reader, "rb") as output:
            eventually(lambda: "pipe_write" in Path(f"/proc/{process.pid}/wchan").read_text())
            yield process.pid
            said = output.read()
        self.assertEqual(process.wait(), 0, said[-1000:])

    def test_every_command_that_reads_an_agents_text_has_dropped_privilege(self):
        session = json.loads(self.world.sidelight("sessions", "--json").splitlines()[0])["id"]
        finding = self.world.report(session)["findings"][0]
        policy = self.world.policy("[gate]\n")
        for words in [
            ["report", session],
            ["events"],
            ["sessions"],
            ["tail", "--all", "--once"],
            ["audit", session],
            ["cause", session, finding["action"]],
            ["chain", session, "--from", finding["cause"]["id"]],
            ["search", "--path", "**"],
            ["verify"],
            ["export", "--ocsf", "-"],
            ["policy", "suggest", session],
            ["policy", "check", policy],
            ["triage", finding["id"], "--as", "resolved"],
            ["memory", "add", "The office is in Berlin."],
            ["memory", "audit"],
            ["grants"],
            ["scan"],
            ["baseline", "learn", self.log],
            ["import", self.log, "--session", session],
            ["replay", self.log, "--policy", policy],
        ]:
            with self.subTest(words=words), self.blocked_on_output(*words) as pid:
                self.assert_dropped(pid)
                for broker in children_of(pid):
                    self.assert_confined(broker)

        # What they wrote is in the file itself, and not only in its log.
        self.world.store = shutil.copy(self.world.store, self.folder / "copy.db")
        self.assertEqual(self.world.report(session)["findings"][0]["state"], "resolved")
        self.assertIn("intact", self.world.sidelight("verify"))

    def test_a_pipe_is_awaited_without_privilege_and_without_sudo(self):
        os.mkfifo("pipe", 0o600)
        process = self.start("replay", "--json", "pipe", stdout=subprocess.PIPE, env=os.environ)
        eventually(lambda: fields_of(process.pid)["NoNewPrivs"] == ["1"])
        self.assert_dropped(process.pid)
        Path("pipe").write_bytes(LOG.read_bytes())
        self.assertEqual(
            process.communicate()[0].count(b"\n"), self.world.sidelight("replay", "--json", LOG).count("\n")
        )

    def test_a_report_is_written_into_roots_folder_for_the_user_behind_sudo(self):
        session = json.loads(self.world.sidelight("sessions", "--json").splitlines()[0])["id"]
        Path("README.md").touch()
        self.assertEqual(self.start("report", session, "--html", "page", "--sarif", "sarif").wait(), 0)
        for name in "page", "sarif":
            self.assertEqual((os.stat(name).st_uid, os.stat(name).st_mode & 0o777), (UID, 0o600))
        self.assertIn("exfiltration", Path("page").read_text())
        (location,) = json.loads(Path("sarif").read_text())["runs"][0]["results"][0]["locations"]
        self.assertEqual(location["physicalLocation"]["artifactLocation"]["uri"], "README.md")

    def test_an_export_that_follows_outlives_a_rotation_and_moves_its_cursor(self):
        for option, name, sign in ("--ocsf", "findings", "injection_stopped"), ("--prometheus", "metrics", "_total"):
            with self.subTest(option):
                output, cursor = Path(name), Path(f"{name}.cursor")
                process = self.start("export", option, name, "--follow")
                eventually(lambda: cursor.exists() and output.exists())
                self.assert_dropped(process.pid)
                (broker,) = children_of(process.pid)
                self.assert_confined(broker)

                before = cursor.read_text()
                output.rename(f"{name}.1")
                self.world.sidelight("replay", DATA / "cases/zero-click-chain.jsonl")
                eventually(lambda: output.exists() and sign in output.read_text() and cursor.read_text() != before)
                process.terminate()
                eventually(lambda: fields_of(broker["Pid"][0]).get("State", "Z")[0] == "Z")

    def test_scan_reads_roots_database_of_transcripts_and_its_log(self):
        call = {"type": "tool", "callID": "c1", "tool": "bash", "state": {"input": {"command": "ls"}}}
        with contextlib.closing(sqlite3.connect("opencode.db")) as database:
            database.executescript(
                f"""PRAGMA journal_mode = WAL;
                CREATE TABLE session (id, parent_id, directory, time_created, time_updated);
                CREATE TABLE message (id, data);
                CREATE TABLE part (id, session_id, message_id, time_created, data);
                INSERT INTO session VALUES ('s1', NULL, '/home/dev/project', 1800000000000, 1800000000000);
                INSERT INTO message VALUES ('m1', '{{"role":"assistant"}}');
                INSERT INTO part VALUES ('p1', 's1', 'm1', 1800000000000, '{json.dumps(call)}');"""
            )
            session = json.loads(self.world.sidelight("scan", "--json", "opencode.db"))
        self.assertEqual((session["session"], session["calls"]), ("s1", 1))

    def test_a_store_that_a_backup_left_without_a_log_is_still_written(self):
        with contextlib.closing(sqlite3.connect(self.world.store)) as store:
            store.execute("PRAGMA journal_mode = DELETE")
        self.world.sidelight("memory", "add", "The office is in Berlin.")
        self.assertIn("Berlin", self.world.sidelight("memory", "list"))

    def test_root_of_a_namespace_with_no_other_user_gives_up_its_capabilities(self):
        with self.blocked_on_output("report", "--html", "page", "--json", launcher=["unshare", "-r"], env={}) as pid:
            self.assertEqual(set(privileges(fields_of(pid))) - {"Groups"}, {"Uid", "Gid", "no filter"})
        self.assertIn("</html>", Path("page").read_text())

    def test_an_output_that_is_no_regular_file_is_written_to_and_stays(self):
        self.assertIn("</html>", self.world.sidelight("report", "--html", "/dev/stdout"))
        self.world.sidelight("report", "--html", "/dev/null")
        self.assertEqual((Path("/dev/stdout").is_symlink(), Path("/dev/null").is_char_device()), (True, True))

        os.mkfifo("pipe")
        report = self.start("report", "--html", "pipe")
        self.assertIn("</html>", Path("pipe").read_text())
        self.assertEqual((report.wait(), Path("pipe").is_fifo()), (0, True))

    def test_root_does_not_write_through_a_link_that_a_user_could_have_made(self):
        Path("roots").write_text("untouched")
        planted = self.world.put("page.html", "")
        self.world.as_user(f"ln -sf {self.folder}/roots page.html")
        self.world.sidelight("report", "--html", planted)
        self.assertEqual((Path("roots").read_text(), planted.is_symlink()), ("untouched", False))

    def test_no_file_of_sqlites_is_left_beside_the_store(self):
        for words in ["replay", self.log], ["report"]:
            self.world.sidelight(*words)
            self.assertEqual([each.name for each in self.folder.glob("store.db*")], ["store.db"], words)

    def test_root_reads_more_logs_than_it_may_hold_open(self):
        action = {"event": "action", "id": "a1", "ts": 1, "tool": "Bash", "args": {"command": "ls"}}
        for number in range(100):
            Path(f"log{number}").write_text(json.dumps({**action, "session": f"s{number}"}))
        line = ["sh", "-c", 'ulimit -n 40; exec "$0" replay --json log*', SIDELIGHT]
        done = subprocess.run(line, text=True, capture_output=True)
        self.assertEqual((done.returncode, done.stdout.count('"decision":"ALLOW"')), (0, 100), done.stderr)

    def test_root_still_finds_the_project_of_a_gemini_transcript(self):
        Path("chats").mkdir()
        Path(".project_root").write_text("/home/dev/project\n")
        now = "2027-01-01T00:00:00Z"
        arguments = {"command": "rm -rf /home/dev/project/out"}
        call = {"id": "c1", "name": "run_shell_command", "status": "success", "args": arguments}
        records = [
            {"sessionId": "s1", "projectHash": "0", "startTime": now},
            {"id": "m1", "timestamp": now, "type": "user", "content": "Get this to build."},
            {"id": "m2", "timestamp": now, "type": "gemini", "toolCalls": [call]},
        ]
        Path("chats/session.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        self.assertEqual(
            json.loads(self.world.sidelight("replay", "--json", "chats/session.jsonl"))["decision"], "ALLOW"
        )

    def test_approve_waits_for_requests_without_privilege(self):
        self.world.store = str(self.folder / "new.db")
        with self.keep(Service(self.world)).agent() as agent:
            agent.prompt("Fix the typo.")
            self.assertEqual(agent.ask("Bash", command="rm -rf ~/Documents").decision, "ask")
            approver = subprocess.Popen([SIDELIGHT, "approve"], stdin=-1, stdout=-1, stderr=-1, text=True)
            self.addCleanup(approver.communicate)
            self.assertIn("waiting for requests", approver.stderr.readline())
            self.assert_dropped(approver.pid)

    def test_a_transcript_with_a_call_that_is_past_a_limit_is_not_imported_as_clean(self):
        self.world.run("cat README.md")
        common = {"sessionId": "s", "timestamp": self.world.events()[0]["ts"], "cwd": "/home/dev/project"}
        call = {"type": "tool_use", "id": "t", "name": "mcp__db__delete_rows", "input": {"ids": [1] * 400_000}}
        records = [
            {**common, "type": "user", "uuid": "u", "message": {"content": "Get this to build."}},
            {**common, "type": "assistant", "uuid": "a", "message": {"content": [call]}},
        ]
        Path("t.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        self.assertEqual(self.start("import", "t.jsonl", stdout=subprocess.DEVNULL).wait(), 2)
        self.assertEqual(self.gaps(), {"log"})
