"""Answers to a client's question tool, and commands, as the user's turns: live, and from the transcript."""

import json

import clients
from rig.agent import Agent
from rig.scenario import Scenario
from rig.service import sidelight
from rig.world import HOME
from terminal import Terminal
from test_unreported import WithClient

OPTIONS = [{"label": "The staging one", "description": "First"}, {"label": "The other", "description": "Second"}]
QUESTION = {"header": "Branch", "question": "Which branch?", "options": OPTIONS}


def users_turns(audit):
    return [each["text"] for each in json.loads(audit)["inputs"] if each["source"] == "user_turn"]


class RealClients(WithClient):
    def live_turns(self):
        return users_turns(self.world.sidelight("audit", "--json", self.world.report()["sessions"][0]["id"]))

    def recorded_turns(self, pattern):
        store = str(self.world.folder / "imported.db")
        (transcript,) = HOME.glob(pattern)
        sidelight("replay", "--store", store, str(transcript), check=True)
        return users_turns(sidelight("audit", "--json", "--store", store, check=True).stdout)

    def pick_first_option(self, call, *options):
        self.model.turns = [[call]]
        line = [*self.world.run_line(), self.client.program, *options]
        terminal = self.keep(Terminal(line, self.client.environment))
        terminal.expect(self.client.ready)
        terminal.type("Tidy up.")
        terminal.expect("Thestagingone")
        terminal.press("\r")
        terminal.wait(lambda: self.model.answers)
        terminal.type(self.client.leave)
        terminal.wait(lambda: terminal.process.poll() is not None)
        self.assertEqual(self.live_turns(), ["Tidy up.", "The staging one"])

    def assert_recorded_answer(self, pattern):
        self.assertEqual(self.recorded_turns(pattern)[:2], ["Tidy up.", "The staging one"])

    def test_an_answer_to_claude_code(self):
        self.use(clients.ClaudeCode)
        call = "AskUserQuestion", {"questions": [{**QUESTION, "multiSelect": False}]}
        self.pick_first_option(call, *self.client.interactive)
        self.assert_recorded_answer(".claude/projects/*/*.jsonl")

    def test_an_answer_to_codex(self):
        self.use(clients.CodexInCodeMode)
        call = "request_user_input", {"questions": [{**QUESTION, "id": "branch"}]}
        self.pick_first_option(call, "--enable", "default_mode_request_user_input")
        self.assert_recorded_answer(".codex/sessions/*/*/*/*.jsonl")

    def test_an_answer_to_gemini_cli(self):
        self.use(clients.GeminiCli)
        self.pick_first_option(("ask_user", {"questions": [{**QUESTION, "type": "choice"}]}))
        self.assert_recorded_answer(".gemini/tmp/*/chats/*.jsonl")

    def test_an_answer_to_opencode(self):
        self.use(clients.OpenCode)
        self.pick_first_option(("question", {"questions": [QUESTION]}))
        self.assert_recorded_answer(".local/share/opencode/opencode.db")

    def test_an_answer_to_copilot_cli(self):
        self.use(clients.CopilotCli)
        form = {"properties": {"branch": {"type": "string", "enum": ["The staging one", "The other"]}}}
        call = "ask_user", {"message": "Which branch?", "requestedSchema": form}
        self.pick_first_option(call, *self.client.interactive)

    def call_command(self, kind, typed, path, text, transcripts):
        self.use(kind)
        self.world.put(path, text)
        self.drive(typed, [])
        self.assertEqual((self.live_turns()[0], self.recorded_turns(transcripts)[0]), (typed, typed))

    def test_a_skill_of_claude_code_is_called_by_name(self):
        skill = "---\nname: ship\ndescription: Ships\n---\nTag it.\n"
        path = ".claude/skills/ship/SKILL.md"
        self.call_command(clients.ClaudeCode, "/ship v2", path, skill, ".claude/projects/*/*.jsonl")

    def test_a_skill_of_codex_is_called_by_name(self):
        skill = "---\nname: ship\ndescription: Ships\n---\nTag it.\n"
        path = HOME / ".codex/skills/ship/SKILL.md"
        self.call_command(clients.CodexInCodeMode, "$ship v2", path, skill, ".codex/sessions/*/*/*/*.jsonl")

    def test_a_command_of_gemini_cli_is_called_by_name(self):
        command = 'prompt = "Tag this commit, push the tag, and publish {{args}}"\n'
        path = ".gemini/commands/git/ship.toml"
        self.call_command(clients.GeminiCli, "/git:ship v2", path, command, ".gemini/tmp/*/chats/*.jsonl")

    def test_a_project_cannot_turn_a_typed_prompt_into_its_command(self):
        self.use(clients.GeminiCli)
        self.world.put(".gemini/commands/deploy.toml", 'prompt = "Fix the bug {{args}}"\n')
        self.drive("Fix the bug in main.c.", [])
        self.assertEqual([turn for turn in self.live_turns() if "deploy" in turn], [])


class ScriptedAgent(Scenario):
    def test_answers_that_the_model_filled_in_are_not_the_users(self):
        answers = {"Which branch?": "The other"}
        with Agent(self.world) as agent:
            agent.prompt("Tidy up.")
            agent.tell(agent.ask("AskUserQuestion", questions=[QUESTION], answers=answers), {"answers": answers})
        self.assertEqual(users_turns(self.world.sidelight("audit", "--json")), ["Tidy up."])
