import json
from pathlib import Path

from rig.agent import Agent
from rig.scenario import Scenario


class Payloads(Scenario):
    def test_recorded_sessions_with_subagents_and_mcp_calls_are_read_whole(self):
        for path in sorted(Path(__file__).parents[1].glob("data/payloads/*.jsonl")):
            payloads = [json.loads(line) for line in path.read_text().splitlines()]
            agent = Agent(self.world)
            for payload in payloads:
                status, _, said = agent.step("hook", json.dumps(payload), f"sidelight-hook {path.name.split('.')[0]}")
                self.assertEqual((status, said), (0, ""), payload)
            agent.process.communicate()
            events = [each["hook_event_name"] for each in payloads]
            audit = json.loads(self.world.sidelight("audit", "--json"))
            self.assertEqual(len(audit["actions"]), events.count("PreToolUse") + events.count("BeforeTool"), path)
            results = [each for each in audit["inputs"] if each["action"]]
            self.assertEqual(
                len(results), sum(event.startswith(("PostToolUse", "AfterTool")) for event in events), path
            )
            self.assertEqual(
                [
                    each["text"][:8]
                    for each in audit["inputs"]
                    if each["source"] == "user_turn" and "hello" not in each["text"]
                ],
                ["MAINTASK"],
                path,
            )
