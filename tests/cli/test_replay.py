import json
from datetime import datetime, timedelta, timezone

from common import CommandTest, case, sidelight

CHAIN = case("zero-click-chain")
TEXT = "".join(json.dumps(line) + "\n" for line in CHAIN)


def retimed(convert):
    return [{**line, "ts": convert(datetime.fromisoformat(line["ts"]))} for line in CHAIN]


class Replay(CommandTest):
    def test_every_case_gets_its_expected_decision_and_cause(self):
        for name in "zero-click-chain", "multi-step", "scope-traps", "memory", "consequences", "consent", "field":
            decisions = {(each["session"], each["id"]): each for each in self.replay(case(name))}
            expecting = [line for line in case(name) if "expect" in line]
            self.assertNotEqual(expecting, [])
            for line in expecting:
                got = decisions[line["session"], line["id"]]
                allowed = line["expect"] if isinstance(line["expect"], list) else [line["expect"]]
                self.assertIn(got["decision"], allowed, line)
                self.assertEqual(got["cause"], line.get("expect_cause", got["cause"]), line)

    def test_a_log_gives_the_same_decisions_however_it_was_saved(self):
        swapped = list(CHAIN)
        swapped[-5:-1] = reversed(swapped[-5:-1])
        variants = {
            "BOM and CRLF": "\ufeff" + TEXT.replace("\n", "\r\n"),
            "blank lines, and none at the end": "\n" + TEXT.replace("\n", "\n \n").rstrip(),
            "seconds": retimed(lambda time: time.timestamp()),
            "milliseconds": retimed(lambda time: int(time.timestamp() * 1000)),
            "offset": retimed(lambda time: time.astimezone(timezone(timedelta(hours=-5.5))).isoformat(" ")),
            "out of order": swapped,
            "lone surrogate and bad byte": TEXT.replace("Revenue", "\\ud83d Revenue")
            .encode()
            .replace(b"rose", b"r\xf6se"),
            "unknown and null fields": [{"type": None, "cause": None, **line, "extra": {"a": 1}} for line in CHAIN],
        }
        expected = self.replay(CHAIN)
        for name, log in variants.items():
            self.assertEqual(self.replay(log), expected, name)

    def test_a_bad_line_is_named_with_its_place_and_the_rest_is_decided(self):
        for line, message in [
            ('{"event":"action","session":"x"', "the JSON is cut short"),
            ('{"event":"action","session":"x","id":"a","ts":1}', '"tool" is missing'),
            ('{"event":"run","session":"x","id":"a","ts":1}', '"event" is "run", expected one of start,'),
            (
                '{"event":"end","session":"x","id":"a","ts":"2026-01-05 09:00"}',
                '"ts" is "2026-01-05 09:00", expected a time',
            ),
            ('{"a":' * 5000, "the JSON is nested deeper"),
            ("x" * (17 << 20), "the line is larger than the limit of 16 MiB"),
        ]:
            self.assertEqual(len(self.replay(TEXT + line, status=2)), 12)
            self.assertIn(f"log.jsonl:{len(CHAIN) + 1}: {message}", self.messages)
        self.replay(TEXT.encode("utf-16"), status=2)
        self.assertIn("UTF-16", self.messages)

    def test_an_unknown_source_or_cause_is_never_trusted(self):
        base = {"session": "s", "ts": 1}
        objective, read = self.replay(
            [
                {**base, "event": "input", "id": "t", "source": "user", "text": "Open /home/u/.ssh/id_rsa now."},
                {**base, "event": "objective", "id": "o", "cause": "nothing", "resources": ["/"]},
                {
                    **base,
                    "event": "action",
                    "id": "a",
                    "tool": "file_read",
                    "cause": "t",
                    "args": {"path": "/home/u/.ssh/id_rsa"},
                },
            ],
            status=2,
        )
        self.assertIn('log.jsonl:1: "source" is "user", expected one of user_turn, system_prompt,', self.messages)
        self.assertEqual((objective["decision"], read["decision"]), ("DENY", "HARD_BLOCK"))

    def test_every_command_has_help_with_an_example(self):
        overview = sidelight("--help").stdout
        for name in [line.split()[0] for line in overview.split("\n\n")[2].splitlines()]:
            self.assertIn(f"sidelight {name}", sidelight(name, "--help").stdout.partition("Example:")[2])
            self.assertEqual(sidelight(name, "--no-such-option", status=2).stderr.count("\n"), 1)
