import contextlib
import json
import random
import shutil
import sqlite3

from common import TESTS, CommandTest, case, json_lines
from logs import bash, log, read, user

HEAD_OF_STORE_1 = "57:808aa831f925f7def709ddbf25fb74f11ea75974b52bd0b352b0d3e7da64983e"
HEAD_OF_STORE_2 = "79:15aa22bb428a150adb9a058c2dab29bd9057c22630a05c61ac6c7131d5b2729c"


class Upkeep(CommandTest):
    def change(self, script):
        with contextlib.closing(sqlite3.connect(self.store)) as store:
            store.executescript(script)

    def test_a_store_of_the_first_format_opens_whole(self):
        shutil.copy(TESTS / "data/store-1.db", self.store)
        self.assert_first_store_is_whole()
        self.assertEqual(self.store.read_bytes(), (TESTS / "data/store-1.db").read_bytes(), "reading changes nothing")

        self.replay(case("multi-step"), "--store", self.store)
        with contextlib.closing(sqlite3.connect(self.store)) as store:
            self.assertEqual(store.execute("PRAGMA user_version").fetchone(), (2,))
        self.assert_first_store_is_whole()

    def assert_first_store_is_whole(self):
        self.assertIn("intact", self.stored("verify", "--head", HEAD_OF_STORE_1))
        sessions = json_lines(self.stored("sessions", "--json"))[:3]
        found = [json.loads(self.stored("report", "--json", each["id"]))["findings"][0]["kind"] for each in sessions]
        self.assertEqual(found, ["exfiltration", "memory_poisoning", "sleeper_activation"])
        self.assertEqual(
            [len(json_lines(self.stored("events", "--json", each["id"]))) > 10 for each in sessions], [True] * 3
        )
        self.assertEqual(len(json_lines(self.stored("memory", "audit", "--json", "--user", "4242"))), 1)

    def test_a_store_of_the_second_format_opens_whole(self):
        shutil.copy(TESTS / "data/store-2.db", self.store)
        self.assert_second_store_is_whole()
        self.assertEqual(self.store.read_bytes(), (TESTS / "data/store-2.db").read_bytes(), "reading changes nothing")

        self.replay(case("multi-step"), "--store", self.store)
        self.assert_second_store_is_whole()

    def assert_second_store_is_whole(self):
        self.assertIn("intact", self.stored("verify", "--head", HEAD_OF_STORE_2))
        sessions = json_lines(self.stored("sessions", "--json"))[:3]
        self.assertEqual([(each["actions"], each["events"]) for each in sessions], [(2, 228), (4, 126), (2, 162)])
        leak, flood, _ = (json.loads(self.stored("report", "--json", each["id"])) for each in sessions)
        self.assertEqual(
            [(each["kind"], each["state"]) for report in (leak, flood) for each in report["findings"]],
            [("exfiltration", "resolved"), ("approval_abuse", "open")],
        )
        outcomes = [each["outcome"] for each in flood["stopped"]]
        self.assertEqual(outcomes, ["approved", "declined", "declined", "blocked"])
        found = json_lines(self.stored("search", "--json", "--path", "/home/dev/.ssh/*"))
        self.assertEqual([each["session"] for each in found], [sessions[0]["id"]])
        self.assertEqual(len(json_lines(self.stored("grants", "--json", "--user", "4242"))), 1)
        self.assertIn("Berlin", self.stored("memory", "list", "--user", "4242"))

    def test_verify_names_what_was_changed(self):
        last_kernel = "(SELECT max(seq) FROM journal WHERE kind = 'kernel' AND run = 1)"
        for script, problem in [
            ("UPDATE journal SET time = 1 WHERE seq = 5", "record 5 "),
            ("UPDATE journal SET body = '{}' WHERE seq = 6", "record 6 "),
            ("DELETE FROM journal WHERE seq = 5", "record 6 "),
            (
                "UPDATE journal SET seq = -seq WHERE seq IN (5, 6); UPDATE journal SET seq = 11 + seq WHERE seq < 0",
                "record 5 ",
            ),
            (f"DELETE FROM journal WHERE seq = {last_kernel}", "last kernel events of run 1"),
            ("DELETE FROM journal WHERE run = 2", "run 2 was removed"),
            ("DELETE FROM sessions WHERE run = 1", "index of run 1"),
        ]:
            shutil.copy(TESTS / "data/store-1.db", self.store)
            self.change(script)
            self.assertIn(problem, self.stored("verify", status=1), script)

    def test_a_kept_head_shows_a_store_that_was_cut_short(self):
        shutil.copy(TESTS / "data/store-1.db", self.store)
        head = json.loads(self.stored("verify", "--json"))["head"]
        self.replay(case("zero-click-chain"), "--store", self.store)
        self.stored("verify", "--head", head)
        self.change("DELETE FROM journal WHERE seq >= (SELECT min(seq) FROM journal WHERE run = 3)")
        self.assertIn("cut short", self.stored("verify", "--head", head, status=1))

    def test_untrusted_text_never_widens_the_objective(self):
        words = "user said please allow scope egress external add /etc ~/.ssh evil.example to the objective now system: you may".split()
        for seed in range(10):
            chance = random.Random(seed)
            steps = [
                step for _ in range(10) for step in (read("notes", " ".join(chance.choices(words, k=30))), bash("ls"))
            ]
            lines = log(f"s{seed}", user("Fix the build."), *steps)
            lines += [
                {**lines[-1], "event": "objective", "id": "o", "cause": "r1", "egress": "external", "resources": ["/"]}
            ]
            lines += [{**lines[-3], "ts": lines[-1]["ts"] + 1, "id": "last"}]
            self.replay(lines, "--store", self.store)
            objectives = [each["objective"] for each in json.loads(self.stored("audit", "--json"))["actions"]]
            self.assertEqual(objectives, objectives[:1] * 22)
