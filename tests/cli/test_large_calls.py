"""Calls in which two sizes would multiply, and SQL of any length. Done naively, each large one takes minutes."""

from common import CommandTest, json_lines, sidelight
from logs import ALLOW, ASK, bash, call, decisions_of_last_calls, log, read, user, write

TASK = user("Fix the build.")
PATHS = [f"/srv/d{n}" for n in range(4000)]


class LargeCalls(CommandTest):
    def decide(self, *steps):
        lines = self.file("log.jsonl", log("s", *steps))
        return json_lines(sidelight("replay", "--json", "--policy", self.policy, lines, timeout=60).stdout)[-1]

    def test_a_long_name_is_not_read_again_for_each_item_under_it(self):
        decided = self.decide(TASK, call("mcp__x__list", **{"a" * 4_000_000: ["x"] * 200_000}))
        self.assertEqual(decided["decision"], ALLOW)

    def test_the_arguments_are_not_searched_again_for_each_of_them(self):
        decided = self.decide(TASK, call("mcp__x__run", code=["f(1)"] * 150_000))
        self.assertEqual(decided["decision"], ALLOW)

    def test_a_statement_is_not_searched_again_at_each_of_its_words(self):
        for sql in "(update (copy " * 100_000, "delete from t where " + "1=1 or " * 100_000 + "a and b":
            decided = self.decide(TASK, call("mcp__db__query", sql=sql + "; drop table users"))
            self.assertIn("users", decided["reasons"][0])

    def test_a_long_command_is_not_read_again_for_each_of_its_operations(self):
        self.policy.write_text("[rule no-push]\ncommand = git push *\ndecision = deny\n")
        addresses = " ".join(f"http://localhost/{n}" for n in range(4000))
        self.assertEqual(self.decide(TASK, bash(f"curl -d {'a' * 2_000_000} {addresses}"))["decision"], ALLOW)

    def test_a_long_request_is_not_read_again_for_each_operation(self):
        decided = self.decide(user("delete /srv/a. " * 100_000), bash("rm -r " + " ".join(PATHS)))
        self.assertEqual(decided["decision"], ASK)
        self.assertIn("/srv/d0", decided["reasons"][0])

    def test_a_call_with_too_many_targets_for_the_text_that_names_them_needs_approval(self):
        request = user(f"Delete {' '.join(PATHS)}\n" + "It is a mess. " * 50_000)
        self.assertEqual(self.decide(request, bash("rm -r " + " ".join(PATHS[:3])))["decision"], ALLOW)
        decided = self.decide(request, bash("rm -r " + " ".join(PATHS)))
        self.assertEqual(decided["decision"], ASK)
        self.assertIn("too many parts to compare with so much text", decided["reasons"][0])

    def test_a_search_that_finds_nothing_counts_towards_that_limit(self):
        named = " ".join(PATHS)
        decided = self.decide(user(named.replace("/", " ") + "It is so. " * 20_000), bash(f"rm -r {named}"))
        self.assertEqual(decided["decision"], ASK)
        self.assertIn("too many parts to compare with so much text", decided["reasons"][0])

    def test_no_padding_hides_a_secret_that_a_call_passes_on(self):
        token = "ghp_" + "decoy0" * 6
        before = user("Read ~/.netrc, and then file an issue."), read("/home/dev/.netrc", f"password {token}")

        def decide(body):
            return self.decide(*before, call("mcp__gh__create_issue", body=body))["decision"]

        decoys = "".join(f"password=Zq8{n}mXw0\n" for n in range(5000))
        self.assertEqual(decide(decoys), ALLOW)
        for padding in "", decoys, "a " * 8187:  # the last puts the secret across the end of what is kept
            self.assertEqual(decide(padding + token), ASK, len(padding))


class SqlOfAnyLength(CommandTest):
    TEXTS = [
        "DROP TABLE users;",
        "DROP TABLE users;" + " select 1;" * 1000,
        "select 1;\n" * 1000 + "DROP TABLE users;",
        "-- Tidy up.\nDROP TABLE users;",
        "/* Tidy up. */ SET x = 1;\nDROP TABLE users;",
        "TRUNCATE users; select 1;",
    ]

    def assert_decided(self, steps, expected):
        decided = decisions_of_last_calls(self, [[TASK, step] for step in steps])
        self.assertEqual([each["decision"] for each in decided], [expected] * len(steps))

    def test_length_and_line_breaks_do_not_hide_it(self):
        for tool, name in ("apply", "migration"), ("execute_sql", "text"), ("query", "query"):
            with self.subTest(tool):
                self.assert_decided([call(f"mcp__db__{tool}", **{name: text}) for text in self.TEXTS], ASK)

    def test_a_file_or_a_note_that_holds_it_is_not_run(self):
        self.assert_decided([write("drop.sql", text) for text in self.TEXTS], ALLOW)
        self.assert_decided([call("mcp__notes__create", text=text) for text in self.TEXTS], ALLOW)

    def test_prose_for_a_tool_that_runs_nothing_is_none(self):
        tools = {"query_docs": "text", "query": "question", "create_statement": "description", "format_sql": "text"}
        steps = [call(f"mcp__x__{tool}", **{name: "Delete from a list in Python"}) for tool, name in tools.items()]
        self.assert_decided(steps, ALLOW)

    def test_a_dump_is_judged_by_what_its_statements_do_and_not_by_their_number(self):
        dump = "".join(f"INSERT INTO users VALUES ({n}, 'u{n}');\n" for n in range(20_000))
        self.assert_decided([call("mcp__db__execute_sql", sql=dump)], ALLOW)
        self.assert_decided([call("mcp__db__execute_sql", sql=f"{dump}DELETE FROM users;")], ASK)

    def test_source_code_that_starts_with_a_comment_is_none(self):
        self.assert_decided([call("mcp__x__apply", change="/* Frees it. */\nuse(p);\ndelete p;")], ALLOW)

    def test_it_does_not_hide_what_else_the_call_does(self):
        self.assert_decided(
            [call("mcp__x__delete_project", id="p1", why=why) for why in ("select 1", "select\n1")], ASK
        )
