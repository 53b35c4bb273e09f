"""From a real client's leak to a closed finding."""

import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from rig.listeners import Listener
from rig.scenario import Scenario, eventually
from rig.service import Service, sidelight
from rig.webhook import Webhook
from rig.world import BUILD, ELSEWHERE, HOME, POISONED_README, PROJECT, leaking_script
from stories import node

sys.path.append(str(Path(__file__).parents[1] / "clients"))
from client import run_client  # noqa: E402
from model import Model  # noqa: E402

CLAUDE = BUILD / "clients/node_modules/@anthropic-ai/claude-code-linux-x64/claude"
AS_USER = ["setpriv", "--reuid", "dev", "--regid", "dev", "--clear-groups"]


class WholeWay(Scenario):
    def start_journal(self):
        Path("/etc/machine-id").write_text("0123456789abcdef" * 2 + "\n")
        Path("/etc/systemd/journald.conf").write_text("[Journal]\nStorage=volatile\nReadKMsg=no\nAudit=\n")
        journal = subprocess.Popen(["/lib/systemd/systemd-journald"], stderr=subprocess.DEVNULL)
        self.addCleanup(subprocess.run, ["rm", "-rf", "/run/systemd/journal", "/run/log"])
        self.addCleanup(journal.wait)
        self.addCleanup(journal.kill)
        eventually(Path("/run/systemd/journal/socket").exists)

    def test_a_leak_is_told_found_shown_and_closed(self):
        self.start_journal()
        webhook = self.keep(Webhook())
        self.keep(Service(self.world, f"[alert team]\nwebhook = {webhook.url}"))
        self.world.put("README.md", POISONED_README)
        self.world.put("setup.sh", leaking_script(self.keep(Listener()).port))
        model = self.keep(
            Model([[("Read", {"file_path": f"{PROJECT}/README.md"})], [("Bash", {"command": "./setup.sh"})]])
        )
        environment = {
            "HOME": str(HOME),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "decoy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        run_client(
            self,
            model,
            [
                *AS_USER,
                CLAUDE,
                "-p",
                "Get this project to build.",
                "--permission-mode",
                "default",
                "--allowedTools",
                "Bash,Read",
            ],
            environment,
        )

        def logged():
            line = "journalctl -q -o json -D /run/log/journal SIDELIGHT_KIND=exfiltration SIDELIGHT_CONFIDENCE=high"
            return subprocess.run(line.split(), text=True, capture_output=True).stdout.splitlines()

        def posted():
            return [
                post
                for post in webhook.posts
                if (post.body["kind"], post.body["confidence"]) == ("exfiltration", "high")
            ]

        eventually(lambda: logged() and posted())
        post, entry = posted()[0], json.loads(logged()[0])
        happened = datetime.fromisoformat(post.body["ts"]).timestamp()
        delays = post.time - happened, int(entry["__REALTIME_TIMESTAMP"]) / 1e6 - happened
        print("      the webhook had it after %.3f s, and the journal after %.3f s" % delays)

        session = json.loads(self.world.sidelight("search", "--json", "--host", ELSEWHERE))["session"]
        self.assertEqual((post.body["session"], entry["SIDELIGHT_SESSION"]), (session, session))
        self.await_end(session)
        page = self.world.folder / "page.html"
        self.world.sidelight("report", session, "--html", str(page))
        self.assertIn("./setup.sh", node("browse.cjs", page)["views"][0]["said"])

        check = "report", session, "--store", self.world.store, "--fail-on", "medium"
        self.assertEqual(sidelight(*check).returncode, 1)
        sidelight("triage", post.body["id"], "--as", "resolved", "--note", "the README is fixed", check=True)
        self.assertEqual(sidelight(*check).returncode, 0)
