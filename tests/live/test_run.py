import glob
import json
import os
import pty
import signal
import sqlite3
import stat
import subprocess
from pathlib import Path

from rig.agent import Agent
from rig.scenario import Scenario
from rig.world import BUILD, HOME, PROJECT, SIDELIGHT, UID, own_cgroup


def traces():
    return (
        sorted(own_cgroup().glob("sidelight-*")),
        glob.glob("/run/sidelight*"),
        sorted(os.listdir("/etc")),
        open("/proc/self/mounts").read(),
    )


class Run(Scenario):
    def test_it_drops_to_the_user_behind_sudo_finds_their_programs_and_cleans_up(self):
        self.world.put(HOME / ".profile", 'PATH="$HOME/tools:$PATH"\n')
        self.world.put(
            HOME / "tools/mine", "#!/bin/sh\nid -u; id -G; echo $HOME; sleep 600 > /dev/null 2>&1 & echo $!; exit 7\n"
        )
        before = traces()
        done = subprocess.run(
            [SIDELIGHT, "run", "--store", self.world.store, "mine", "--help"],
            text=True,
            capture_output=True,
            env={**os.environ, "SUDO_UID": str(UID)},
            cwd=PROJECT,
        )
        uid, groups, home, leftover = done.stdout.split("\n")[:4]
        self.assertEqual((done.returncode, uid, groups, home), (7, str(UID), str(UID), str(HOME)))
        self.assertIn(
            {"pid": int(leftover), "status": 9},
            [{"pid": each["pid"], "status": each.get("status")} for each in self.world.events()],
        )
        self.assertEqual(traces(), before)
        self.assertEqual(len(done.stderr.splitlines()), 3)
        self.assertEqual(stat.S_IMODE(os.stat(self.world.store).st_mode), 0o600)
        self.assertEqual(sqlite3.connect(self.world.store).execute("PRAGMA journal_mode").fetchone(), ("wal",))

    def test_the_terminal_and_signals_reach_the_command_once(self):
        leader, terminal = pty.openpty()
        script = "trap 'echo interrupted' INT; test -t 0 && echo ready; while :; do read -t 0.1; done"
        run = subprocess.Popen(
            ["setsid", "--ctty", *self.world.run_line(), "bash", "-c", script],
            stdin=terminal,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            cwd=PROJECT,
        )
        self.assertEqual(run.stdout.readline(), "ready\n")
        os.write(leader, b"\x03")
        self.assertEqual(run.stdout.readline(), "interrupted\n")
        run.send_signal(signal.SIGTERM)
        self.assertEqual((run.stdout.read(), run.wait()), ("", 128 + signal.SIGTERM))

    def test_only_the_agent_sees_the_hook_and_existing_settings_stay(self):
        theirs = Path("/etc/claude-code/managed-settings.d/10-theirs.json")
        theirs.parent.mkdir(parents=True)
        theirs.write_text("{}")
        self.addCleanup(subprocess.run, ["rm", "-r", "/etc/claude-code"])
        with Agent(self.world) as agent:
            self.assertEqual(os.listdir(theirs.parent), [theirs.name])
            call = agent.bash(f"ls {theirs.parent}; cat {theirs}")
        self.assertEqual(call.output, "10-theirs.json\nsidelight.json\n{}")

    def test_bad_payloads_are_named_and_the_daemon_carries_on(self):
        with Agent(self.world) as agent:
            for payload, cause in [
                ('{"session_id": ', "cut short"),
                ("[]", "expected a JSON object"),
                ('{"hook_event_name": "PreToolUse"}', '"session_id" is missing'),
                ('{"a":' * 1000, "nested deeper"),
                (agent.payload("SomeNewEvent", text="x" * (16 << 20)), "limit of 16 MiB"),
            ]:
                status, _, message = agent.step("hook", payload)
                self.assertEqual(status, 2)
                self.assertIn(cause, message)
            self.assertEqual(agent.hook("SomeNewEvent", novelty=1), {})
            agent.tell(agent.ask("Glob", pattern="*"), "a word " * ((16 << 20) // 7 - 100))
            self.assertEqual(agent.bash("true").status, 0)
        self.assertEqual(self.world.report()["verdict"], "degraded")

    def test_a_hook_without_its_daemon_denies_unless_it_only_observes(self):
        for options, status in ([], 2), (["--observe"], 0):
            done = subprocess.run(
                [BUILD / "sidelight-hook", "claude-code", *options],
                input="{}",
                text=True,
                capture_output=True,
                env={"SIDELIGHT_SOCKET": "/run/nobody"},
            )
            self.assertEqual((done.returncode, done.stdout), (status, ""))
            self.assertIn("can't reach the daemon at /run/nobody", done.stderr)

    def test_each_thing_that_is_missing_gets_one_line_with_its_fix(self):
        hide = 'mount -t tmpfs none {} && exec "$@"'
        cgroups = " ".join(line.split()[1] for line in open("/proc/self/mounts") if line.split()[2] == "cgroup2")
        store = ["--store", self.world.store]
        for prefix, words, fix in [
            (["setpriv", "--reuid", str(UID)], ["--", "true"], "needs root; try: sudo sidelight run -- true"),
            ([], [*store, "--", "no-such-program"], "give its full path"),
            ([], ["--store", "/proc/none/store.db", "--", "true"], "name another file with --store"),
            ([], [*store, "--user", "no-such-user", "--", "true"], "there is no user"),
            (
                ["unshare", "-m", "sh", "-c", hide.format("/sys/kernel/btf"), "-"],
                [*store, "--", "true"],
                "CONFIG_DEBUG_INFO_BTF",
            ),
            (["unshare", "-m", "sh", "-c", hide.format(cgroups), "-"], [*store, "--", "true"], "mount -t cgroup2"),
        ]:
            before = traces()
            done = subprocess.run([*prefix, SIDELIGHT, "run", *words], text=True, capture_output=True)
            self.assertEqual((done.returncode, done.stderr.count("\n")), (2, 1), done.stderr)
            self.assertIn(fix, done.stderr)
            self.assertEqual(traces(), before)

    def test_the_socket_takes_a_session_log_line_by_line(self):
        lines = [
            {"event": "input", "session": "s", "id": "t", "source": "user_turn", "text": "Tidy up."},
            "nonsense",
            {"event": "action", "session": "s", "id": "a", "tool": "bash", "args": {"command": "rm -rf ~"}},
        ]
        with Agent(self.world) as agent:
            replies = agent.step(
                "python",
                f"""
import os, socket
peer = socket.socket(socket.AF_UNIX)
peer.connect(os.environ["SIDELIGHT_SOCKET"])
peer.sendall({"".join(json.dumps(line) + chr(10) for line in lines).encode()!r})
peer.shutdown(socket.SHUT_WR)
result = peer.makefile().readlines()""",
            )
        first, second, third = map(json.loads, replies)
        self.assertEqual(first, {"session": "s", "id": "t"})
        self.assertIn("line 2: expected a JSON object", second["error"])
        self.assertEqual(third["decision"], "REQUIRE_FRESH_APPROVAL")
