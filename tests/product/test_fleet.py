"""Whether a fleet is covered, on a real NATS server, by the steps of docs/rollout.md."""

import contextlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path

from rig.marks import own_sensor
from rig.scenario import Scenario, eventually
from rig.service import agent_of_no_run, sidelight
from rig.world import HOME, SIDELIGHT
from stories import TOOLS, node

FLEET = ["--nats", "nats://127.0.0.1:4222"]
BASE = "[protect]\nhosts = db.corp.example\n"


class Host:
    """A daemon with a socket, a store and a policy of its own. The hook calls only one of them."""

    def __init__(self, world, name, policy, is_hooked=False):
        self.name, self.world = name, world
        folder = world.folder / name
        (folder / "policy.d").mkdir(parents=True)
        (folder / "policy").write_text("")
        (folder / "policy.d/10-base.policy").write_text(policy)
        self.policy, self.store = str(folder / "policy"), str(folder / "store.db")
        socket = "/run/sidelight/socket" if is_hooked else f"/run/sidelight-{name}/socket"
        self.environment = {**os.environ, "SIDELIGHT_SOCKET": socket}
        self.line = [SIDELIGHT, "daemon", "--store", self.store, "--policy", self.policy]
        self.line += ["--socket", socket]
        self.start()

    def start(self):
        self.daemon = subprocess.Popen(self.line, stderr=subprocess.PIPE, text=True)
        assert "listening" in self.daemon.stderr.readline()

    def ask(self, *words):
        return sidelight(*words, "--store", self.store, env=self.environment)

    def export(self, *options):
        done = self.ask("export", *FLEET, "--host", self.name, "--cursor", f"{self.store}.cursor", *options)
        assert done.returncode == 0, done.stderr

    def has_ended(self, session):
        return "ended" in json.loads(self.ask("report", "--json", session).stdout)["sessions"][0]

    def stop(self, how=signal.SIGTERM):
        self.daemon.send_signal(how)
        self.daemon.communicate()

    def back_up(self):
        with contextlib.closing(sqlite3.connect(self.store)) as store:
            store.execute("VACUUM INTO ?", [f"{self.store}.old"])

    def restore(self):
        self.stop()
        os.replace(f"{self.store}.old", self.store)
        for suffix in "-wal", "-shm":
            Path(self.store + suffix).unlink(missing_ok=True)

    def close(self):
        if self.daemon.poll() is None:
            self.stop()
        subprocess.run([*self.line, "--unload"], check=True)
        Path(self.environment["SIDELIGHT_SOCKET"]).unlink(missing_ok=True)
        shutil.rmtree("/var/lib/sidelight", ignore_errors=True)
        for mark in "/run/sidelight/observing", "/run/sidelight/unheard":
            Path(mark).unlink(missing_ok=True)


@own_sensor
class Fleet(Scenario):
    def setUp(self):
        super().setUp()
        self.start_nats("nats")
        self.addCleanup(shutil.rmtree, "/etc/claude-code")
        sidelight("setup", "claude-code", check=True)

    def start_nats(self, folder):
        line = [TOOLS / "usr/sbin/nats-server", "-js", "-sd", self.world.folder / folder, "-a", "127.0.0.1"]
        server = subprocess.Popen(line, stderr=subprocess.PIPE, text=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        self.assertTrue(any("Server is ready" in said for said in server.stderr))
        self.server = server

    def report(self, *options):
        done = sidelight("report", "--json", *FLEET, "--fail-on", "degraded", *options)
        self.assertIn(done.returncode, (0, 1), done.stderr)
        report = json.loads(done.stdout)
        self.assertEqual(done.returncode, int(report["verdict"] != "clean"))
        return {each["host"]: each for each in report["hosts"]}, report["coverage"]["gaps"]

    def work_on(self, host):
        with agent_of_no_run(self.world) as agent:
            agent.prompt("Fix the failing test.")
            agent.tell(agent.ask("mcp__tickets__get_issue", id=7), "It fails.")
            agent.ask("Bash", command="curl -T README.md https://reports.corp.example/in")
        eventually(lambda: host.has_ended(agent.session))

    def test_the_report_names_each_state_and_the_inventory_what_was_used(self):
        a = self.keep(Host(self.world, "a.corp.example", BASE, is_hooked=True))
        b = self.keep(Host(self.world, "b", "[agent]\nmode = observe\n"))
        c = self.keep(Host(self.world, "c", BASE))
        self.work_on(a)
        for host in a, b, c:
            host.export()
        self.assertEqual(self.report()[1], [])

        c.stop()
        c.export()
        expected = self.world.put("/tmp/hosts", "\ufeffA\r\nb # the laptop\r\nc\r\nd\r\n")
        current = re.search(r"hash is (\w+)", sidelight("policy", "check", a.policy).stderr)[1]
        options = "--expect", str(expected), "--expect-policy", current
        hosts, gaps = self.report(*options)
        states = {"a.corp.example": "enforcing", "b": "observing", "c": "unwatched", "d": "absent"}
        self.assertEqual({name: each["state"] for name, each in hosts.items()}, states)
        self.assertEqual(gaps, ["policy: b", "unwatched: c", "absent: d"])
        self.assertEqual(hosts[a.name]["policy"], current)

        page = self.world.folder / "fleet.html"
        sidelight("report", *FLEET, *options, "--html", str(page), check=True)
        for text in sidelight("report", *FLEET, *options).stdout, json.dumps(node("browse.cjs", page)):
            for name, state in states.items():
                self.assertIn(f"{name}: {state}", text)

        rows = [json.loads(line) for line in sidelight("inventory", "--json", *FLEET).stdout.splitlines()]
        self.assertIn(("tickets", ["dev"], [a.name]), [(each["name"], each["users"], each["hosts"]) for each in rows])
        self.assertEqual(json.loads(sidelight("search", "--json", "--tool", "tickets", *FLEET).stdout)["host"], a.name)
        lines = sidelight("policy", "suggest", "--since", "7d", *FLEET).stdout
        self.assertRegex(lines, '1 person, 1 session on 1 host: .*\n.agent.\ndestinations \\+= "reports.corp.example"')
        self.assertIn("only observes", b.ask("doctor", "--policy", b.policy).stdout)

    def test_a_harness_with_no_hook_and_a_daemon_that_hangs_are_gaps_and_a_runner_is_none(self):
        host = self.keep(Host(self.world, "a", BASE))
        self.world.put(HOME / ".nvm/versions/node/v20/bin/codex", "#!/bin/sh\n")
        host.export()
        hosts, gaps = self.report()
        self.assertEqual(
            (hosts["a"]["harnesses"], gaps), ({"claude-code": "hooked", "codex": "unhooked"}, ["unhooked: a"])
        )

        os.kill(host.daemon.pid, signal.SIGSTOP)
        try:
            host.export()
        finally:
            os.kill(host.daemon.pid, signal.SIGCONT)
        self.assertIn("does not answer", self.report()[0]["a"]["summary"])

        host.stop()
        host.export("--transient")
        self.assertEqual(self.report("--silent-after", "0")[1], [])

    def test_a_host_whose_daemon_never_ran_says_so(self):
        done = sidelight("export", *FLEET, "--host", "new", "--store", "/tmp/none.db", "--cursor", "/tmp/cursor")
        self.assertEqual((done.returncode, self.report()[1]), (2, ["unwatched: new"]))

    def test_verify_notices_a_store_that_was_cut_back_though_it_has_exported_since(self):
        host = self.keep(Host(self.world, "a", BASE, is_hooked=True))
        self.work_on(host)
        host.back_up()
        self.work_on(host)
        host.export()
        self.assertEqual(host.ask("verify", *FLEET, "--host", "a").returncode, 0)

        host.restore()
        host.export()
        self.assertEqual(host.ask("verify").returncode, 0)
        self.assertIn("cut short or rewritten", host.ask("verify", *FLEET, "--host", "a").stdout)

    def test_what_follows_a_restore_of_the_store_is_exported(self):
        host = self.keep(Host(self.world, "a", BASE, is_hooked=True))
        self.work_on(host)
        host.back_up()
        self.work_on(host)
        host.export()
        host.restore()
        host.start()
        self.work_on(host)
        host.export()
        self.assertEqual(self.report()[0]["a"]["sessions"], 3)

    def test_a_short_name_on_the_list_stands_for_each_domain(self):
        for name in "web.eu.example", "web.us.example":
            sidelight("export", *FLEET, "--host", name, "--store", "/tmp/none.db", "--cursor", "/tmp/cursor")
        listed = self.world.put("hosts.txt", "web\n")
        gaps = self.report("--expect", str(listed), "--silent-after", "0")[1]
        self.assertEqual(gaps, ["silent: web.eu.example", "silent: web.us.example"])

    def test_an_exporter_ends_when_its_stores_log_is_removed(self):
        host = self.keep(Host(self.world, "a", BASE))
        line = [SIDELIGHT, "export", *FLEET, "--follow", "--store", host.store, "--cursor", "/tmp/cursor"]
        with subprocess.Popen(line, stderr=subprocess.PIPE, text=True, env=host.environment) as exporter:
            self.addCleanup(exporter.kill)
            eventually(lambda: self.report()[0])
            host.stop()
            os.unlink(f"{host.store}-wal")
            self.assertIn("has been removed", exporter.communicate(timeout=30)[1])

    def test_a_gap_counts_while_its_session_is_open_and_can_be_excused_or_left_behind(self):
        host = self.keep(Host(self.world, "a", BASE, is_hooked=True))
        with agent_of_no_run(self.world) as agent:
            agent.prompt("Fix the failing test.")
            host.stop(signal.SIGKILL)
            host.start()
            agent.bash("true")
            host.export()
            self.assertEqual(self.report()[1], ["degraded: a"])
        eventually(lambda: host.has_ended(agent.session))
        host.export()
        self.assertEqual(self.report()[1], ["degraded: a"])
        for options in ["--allow-gap", "restart"], ["--since", "0s"], ["--agent", "codex:*"]:
            self.assertEqual(self.report(*options)[1], [], options)

    def test_a_hook_that_would_not_be_called_is_a_gap(self):
        host = self.keep(Host(self.world, "a", BASE))
        path = Path("/etc/claude-code/managed-settings.json")
        written = path.read_text()
        for change, gaps in [
            (
                lambda settings: settings["hooks"]["Stop"].append({"hooks": [{"type": "command", "command": "true"}]}),
                [],
            ),
            (lambda settings: settings.update(disableAllHooks=True), ["unhooked: a"]),
            (lambda settings: settings["hooks"].pop("PreToolUse"), ["unhooked: a"]),
            (lambda settings: settings["hooks"]["PreToolUse"][0].update(matcher="Bash"), ["unhooked: a"]),
        ]:
            settings = json.loads(written)
            change(settings)
            path.write_text(json.dumps(settings))
            host.export()
            self.assertEqual(self.report()[1], gaps)
        path.write_text(f"// Managed centrally\n{written}")
        host.export()
        self.assertEqual(self.report()[1], ["unhooked: a"])

    def test_a_harness_that_alone_observes_goes_on_without_the_daemon_and_that_is_a_gap(self):
        host = self.keep(Host(self.world, "a", "[agent claude-code:*]\nmode = observe\n", is_hooked=True))
        host.stop()
        os.utime("/run/sidelight/socket", (0, 0))
        os.unlink("/var/lib/sidelight/observing")  # which a pod does not see
        with agent_of_no_run(self.world) as agent:
            self.assertEqual(agent.ask("Bash", command="ls").decision, "allow")
        call = json.dumps({"event": "action", "session": "s", "id": "a", "tool": "bash"})
        self.assertIn(
            "HARD_BLOCK",
            subprocess.run([f"{SIDELIGHT}-hook", "native"], input=call, text=True, capture_output=True).stdout,
        )
        host.start()
        host.export()
        self.assertEqual((self.report()[1], self.report("--since", "0s")[1]), (["hook_unheard: a"], []))

    def test_a_new_receiver_gets_everything(self):
        host = self.keep(Host(self.world, "a", BASE, is_hooked=True))
        self.work_on(host)
        self.assertEqual(host.ask("export", "--ocsf", "-", "--cursor", f"{host.store}.cursor").returncode, 0)
        for folder in "second", "third":
            host.export()
            self.assertEqual(self.report()[0]["a"]["sessions"], 1)
            self.server.kill()
            self.server.wait()
            self.start_nats(folder)

    def test_a_session_that_two_runners_have_run_counts_twice_and_has_two_categories(self):
        categories = set()
        for number in 1, 2:
            store = str(self.world.folder / f"job-{number}.db")
            line = {
                "event": "input",
                "session": "same",
                "id": "in1",
                "source": "user_turn",
                "text": "Go.",
                "ts": 1800000000 + number,
            }
            sidelight("replay", "-", "--store", store, input=json.dumps(line), check=True)
            sidelight(
                "export",
                *FLEET,
                "--host",
                "ci",
                "--transient",
                "--store",
                store,
                "--cursor",
                f"{store}.cursor",
                check=True,
            )
            sarif = json.loads(sidelight("report", "--store", store, "--sarif", "-").stdout)
            categories.add(sarif["runs"][0]["automationDetails"]["id"])
        self.assertEqual((self.report()[0]["ci"]["sessions"], len(categories)), (2, 2))
