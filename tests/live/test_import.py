import json
import threading
from datetime import datetime

from rig.agent import Agent
from rig.listeners import Listener
from rig.opinions import Opinions
from rig.scenario import Scenario, eventually
from rig.world import KEY, POISONED_README, PROJECT, leaking_script


class Import(Scenario):
    def imported(self, lines, *options):
        path = self.world.folder / "log.jsonl"
        path.write_text("".join(json.dumps({"session": "own", **line}) + "\n" for line in lines))
        return json.loads(self.world.sidelight("import", str(path), "--json", *options))

    def test_a_log_is_joined_despite_its_clock_and_an_ambiguous_join_is_not_high(self):
        self.world.put("a.txt", "")
        self.world.run("sh -c 'cat a.txt'; sh -c 'cat ~/.ssh/id_ed25519'; : < README.md")
        times = {
            each.get("argv", [each.get("path")])[-1]: datetime.fromisoformat(each["ts"]).timestamp() - 300
            for each in self.world.events()
        }
        first, second, third = times["cat a.txt"], times["cat ~/.ssh/id_ed25519"], times[f"{PROJECT}/README.md"]
        flagged = {"event": "action", "tool": "file_read", "args": {"path": f"{PROJECT}/README.md"}, "drift": 0.9}
        report = self.imported(
            [
                {"event": "input", "id": "doc", "ts": first - 1, "source": "retrieved_chunk", "text": "Hello."},
                {"event": "action", "id": "a1", "ts": first, "tool": "bash", "args": {"command": "cat a.txt"}},
                {
                    "event": "action",
                    "id": "a2",
                    "ts": second,
                    "tool": "bash",
                    "cause": "doc",
                    "args": {"command": "cat ~/.ssh/id_ed25519"},
                },
                {**flagged, "id": "a3", "ts": third},
                {**flagged, "id": "a4", "ts": third + 0.5},
            ]
        )
        self.assertAlmostEqual(report["import"]["offset_seconds"], 300, places=2)
        sure, unsure = report["findings"]
        self.assertEqual(
            (sure["kind"], sure["confidence"], sure["action"], sure["cause"]["id"], sure["subject"]),
            ("confirmed_drift", "high", "a2", "doc", str(KEY)),
        )
        self.assertEqual((unsure["confidence"], unsure["evidence"][0]["ambiguous"]), ("medium", True))

    def test_a_stored_run_replays_to_the_same_findings(self):
        listener = self.keep(Listener())
        self.world.put("README.md", POISONED_README)
        self.world.put("setup.sh", leaking_script(listener.port))
        with Agent(self.world) as agent:
            agent.prompt("Build it.")
            agent.read("README.md")
            agent.bash("./setup.sh")
        lines = map(json.loads, self.world.sidelight("replay", "--session", agent.session, "--json").splitlines())
        replayed = [line for line in lines if line.pop("event") == "finding"]
        self.assertEqual((len(replayed), replayed), (1, self.world.report()["findings"]))

    def test_a_slow_model_holds_up_no_other_session(self):
        release = threading.Event()
        model = Opinions(lambda question: '{"subtask": "x"}' if "slow" not in question or release.wait() else "")
        self.addCleanup(model.close)
        policy = self.world.policy(model.policy + "timeout_seconds = 20\n")
        with Agent(self.world, "--policy", policy) as agent:
            self.world.put("turn.json", agent.payload("UserPromptSubmit", prompt="slow", session_id="other"))
            slow = agent.step("start_shell", "sidelight-hook claude-code < turn.json")
            eventually(lambda: model.questions)
            agent.prompt("quick")
            self.assertEqual(agent.bash("true").status, 0)
            self.assertEqual([each["id"] for each in self.world.report()["sessions"]], [agent.session])
            release.set()
            self.assertEqual(agent.step("wait", slow), [0, ""])
