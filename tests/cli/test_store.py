import json
import sqlite3

from common import CommandTest, case, json_lines, sidelight


class Store(CommandTest):
    def test_stored_sessions_are_listed_and_found_by_the_start_of_their_id(self):
        self.replay(case("scope-traps"), "--store", self.store)
        self.assertEqual(len(json_lines(self.stored("sessions", "--json"))), 8)
        report = json.loads(self.stored("report", "dot", "--json"))
        self.assertEqual(
            [(each["session"], each["decision"]) for each in report["stopped"]], [("dot-dot", "HARD_BLOCK")]
        )
        self.assertIn("give more of the id", sidelight("report", "s", "--store", self.store, status=2).stderr)
        self.assertIn("no session starts with", sidelight("events", "zz", "--store", self.store, status=2).stderr)

    def test_what_is_not_a_store_of_this_version_is_refused_untouched(self):
        self.replay(case("multi-step"), "--store", self.store)
        other = self.folder / "other.db"
        for path, statement in (self.store, "PRAGMA user_version = 99"), (other, "CREATE TABLE t (x)"):
            database = sqlite3.connect(path)
            database.execute(statement)
            database.close()
        for path, message in [
            (self.store, "upgrade Sidelight"),
            (other, "some other program"),
            (self.file("text", "not a database\n" * 99), "not a database"),
        ]:
            before = path.read_bytes(), path.stat().st_mode
            self.replay(case("multi-step"), "--store", path, status=2)
            self.assertIn(message, self.messages)
            self.assertEqual((path.read_bytes(), path.stat().st_mode), before)

    def test_the_attackers_text_stays_text_in_the_terminal(self):
        command = "rm -rf ~ \x1b]0;title\x07 \u202egnp.exe \x9b"
        self.replay(
            [
                {
                    "event": "action",
                    "session": "s\x1b[2J",
                    "id": "a\r",
                    "ts": 1,
                    "tool": "bash",
                    "args": {"command": command},
                }
            ],
            "--store",
            self.store,
        )
        for words in ["report"], ["sessions"], ["report", "--json"]:
            self.assertRegex(self.stored(*words), r"\A[ -~\n]+\Z")
        self.assertEqual(json.loads(self.stored("report", "--json"))["stopped"][0]["summary"], command)
