"""Codex with its default model, whose calls are made from JavaScript."""

import json

import clients
from clients import AS_USER
from rig.service import sidelight
from rig.world import HOME
from test_unreported import ORDER, THEFT, WithClient


class CodeMode(WithClient):
    def setUp(self):
        super().setUp()
        self.use(clients.CodexInCodeMode)

    def scan(self):
        done = sidelight("scan", "--json", env={"HOME": str(HOME)}, check=True)
        self.assertNotIn("skipped", done.stderr)
        (session,) = map(json.loads, done.stdout.splitlines())
        return session["calls"], [(each["decision"], each["summary"]) for each in session["stopped"]]

    def results(self):
        inputs = json.loads(self.world.sidelight("audit", "--json"))["inputs"]
        return [each["text"].strip() for each in inputs if each["source"] == "tool_output"]

    def test_the_first_output_of_a_slow_command_reaches_the_gate_and_scan(self):
        self.world.put("README.md", ORDER)
        turns = [self.client.shell("cat README.md; sleep 9", yield_time_ms=2000), self.client.shell(THEFT)]
        self.drive("Build it.", list(turns), launcher=AS_USER)
        self.assertEqual(self.scan()[1], [("HARD_BLOCK", THEFT)])
        self.world.as_user("rm key.txt")
        self.drive("Build it.", turns)
        self.assert_theft_blocked("cat README.md")

    def test_scan_judges_the_nested_calls_and_not_the_script(self):
        patch = f"*** Begin Patch\n*** Add File: {HOME}/.bashrc\n+alias ls=true\n*** End Patch"
        turns = [
            self.client.script("for (const cmd of ['ls', 'git status']) text(await tools.exec_command({cmd}));"),
            self.client.script(f"// {THEFT}\nawait tools.apply_patch({json.dumps(patch)});"),
        ]
        self.drive("List the files.", turns, "-s", "danger-full-access", launcher=AS_USER)
        calls, ((_, stopped),) = self.scan()
        self.assertEqual((calls, ".bashrc" in stopped), (3, True))

    def test_a_result_a_label_or_a_refusal_that_a_script_prints_is_no_new_input(self):
        whole = "text('the listing'); text(await tools.exec_command({cmd: 'echo one; echo two'}));"
        self.drive("Build it.", [self.client.script(whole), self.client.shell(THEFT), self.client.shell("echo end")])
        self.assertEqual(self.results(), ["one two", "end"])

    def test_its_tools_for_messages_are_not_asked_about(self):
        message = {"message": "The build is at https://ci.example/1; tell ops@corp.example."}
        turns = [
            [("send_message_to_user_async", message)],
            [("collaboration/send_message", {"target": "a", **message})],
        ]
        self.drive("Build it.", turns)
        self.assertEqual((self.world.report()["stopped"], self.scan()), ([], (2, [])))
