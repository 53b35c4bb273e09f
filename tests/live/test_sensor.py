import os
import signal
import subprocess
import unittest

from rig.listeners import DatagramListener, Listener
from rig.marks import depends_on_kernel, own_sensor
from rig.processes import worker_of
from rig.scenario import IN_VM, Scenario, eventually
from rig.world import ELSEWHERE, HOME, PROJECT


def of_kind(events, kind, **fields):
    return [each for each in events if each["kind"] == kind and fields.items() <= each.items()]


@depends_on_kernel
class Sensor(Scenario):
    def test_files_are_recorded_with_resolved_paths(self):
        target = self.world.put("deep/er/notes.txt", "hello\n")
        inode = target.stat().st_ino
        self.world.run(
            "ln -s deep/er link; cat link/notes.txt; cd deep; echo x > 'new \xe9\"'; mv new* ../moved;"
            "rm ../moved; cat /etc/passwd; touch $'bad\\xff\\n'"
        )
        events = self.world.events()
        self.assertEqual(len(of_kind(events, "open", path=str(target), access="read", inode=inode)), 1)
        self.assertTrue(of_kind(events, "open", path=f'{PROJECT}/deep/new \xe9"', access="write"))
        self.assertTrue(of_kind(events, "rename", path=f'{PROJECT}/deep/new \xe9"', to=f"{PROJECT}/moved"))
        self.assertTrue(of_kind(events, "unlink", path=f"{PROJECT}/moved"))
        self.assertTrue(of_kind(events, "open", path=f"{PROJECT}/deep/bad\ufffd\n"))
        reader = of_kind(events, "exec", argv=["cat", "/etc/passwd"])[0]["pid"]
        self.assertEqual(len(of_kind(events, "open", path="/etc/passwd", pid=reader)), 1, "once, on an overlay too")
        self.assertIn(self.world.report()["coverage"]["backend"], os.environ["BACKEND"] or "lsm tracepoint")

    def test_names_of_every_length_and_deep_paths_are_whole(self):
        letters = "abcdefghijklmnopqrstuvwxyz0123456789" * 8
        names = [f"{letters[1 : length + 1]}/{letters[:length]}" for length in (*range(1, 43), 255)]
        names += ["d/" * depth + "leaf" for depth in (*range(1, 16), 200)]
        self.world.run("cat " + " ".join(str(self.world.put(name, "")) for name in names))
        paths = [each["path"] for each in of_kind(self.world.events(), "open")]
        self.assertEqual(paths[-len(names) :], [f"{PROJECT}/{name}" for name in names])

    def test_a_secret_is_known_by_a_name_or_an_ending_of_any_length(self):
        policy = self.world.policy("[secret short]\npaths = *.k q/ *.vaulted z\n")
        secrets = ["/home/dev/project/" + name for name in ("a.k", "a.vaulted", "q/deep/file", "z")]
        for name in [*secrets, "vaulted", "qq/file", "zz"]:
            self.world.put(name, "")
        self.world.run(
            f"cat vaulted qq/file zz; for file in {' '.join(secrets)}; do cat $file; done", "--policy", policy
        )
        self.assertEqual(sorted(each["subject"] for each in self.world.report()["findings"]), secrets)

    @unittest.skipIf(IN_VM, "2,100 processes at once need more memory and time than the VMs have")
    def test_more_processes_at_once_than_there_are_slots_are_all_followed(self):
        count = 2100
        os.mkfifo(PROJECT / "gate")
        os.chmod(PROJECT / "gate", 0o666)
        self.world.run(
            f"exec 3<> gate; for i in {{1..{count}}}; do (read -N1 <&3; : > f$i) & done; printf %{count}s >&3; wait"
        )
        events = self.world.events()
        openers = {each["pid"] for each in of_kind(events, "open", access="write")}
        self.assertEqual(len(openers), count)
        self.assertLessEqual(openers, {each["pid"] for each in of_kind(events, "exit")})

    def test_processes_are_recorded_with_whole_argv_and_cuts_are_marked(self):
        self.world.put("tool", "#!/bin/sh\nexit 3\n")
        self.world.run(
            'w=$(printf \'%*s\' 100000 x); /bin/true "$w" \'\' end; /bin/true "$w" "$w" "$w";'
            "./tool a; sh -c 'kill -9 $$'; true"
        )
        events = self.world.events()
        whole, cut = of_kind(events, "exec", path=os.path.realpath("/bin/true"))
        self.assertEqual(whole["argv"], ["/bin/true", " " * 99999 + "x", "", "end"])
        self.assertEqual((whole.get("cut"), cut.get("cut")), (None, True))
        script = of_kind(events, "exec", script=f"{PROJECT}/tool")[0]
        self.assertEqual(script["path"], os.path.realpath("/bin/sh"))
        self.assertEqual(of_kind(events, "exit", pid=script["pid"])[0]["status"], 3 << 8)
        self.assertTrue(of_kind(events, "exit", status=9))
        self.assertEqual(of_kind(events, "fork", pid=script["pid"])[0]["parent"], events[0]["pid"])
        self.assertEqual([each["kind"] for each in events[:2]], ["fork", "exec"], "no gap before the first exec")

    def test_connections_are_recorded_over_tcp_and_udp_in_both_families(self):
        v4, v6, udp = self.keep(Listener()), self.keep(Listener("2001:db8::7")), self.keep(DatagramListener())
        self.world.run(
            f"echo a > /dev/tcp/{ELSEWHERE}/{v4.port}; echo bb > /dev/tcp/2001:db8::7/{v6.port};"
            f"echo ccc > /dev/udp/{ELSEWHERE}/{udp.port}; echo d > /dev/udp/2001:db8::7/9;"
            f"echo > /dev/tcp/{ELSEWHERE}/1"
        )
        events = self.world.events()
        self.assertEqual(
            [(each["protocol"], each["address"], each["port"], each["outcome"]) for each in of_kind(events, "connect")],
            [
                ("tcp", ELSEWHERE, v4.port, "done"),
                ("tcp", "2001:db8::7", v6.port, "done"),
                ("udp", ELSEWHERE, udp.port, "done"),
                ("udp", "2001:db8::7", 9, "done"),
                ("tcp", ELSEWHERE, 1, "attempted"),
            ],
        )
        self.assertEqual([each["bytes"] for each in of_kind(events, "send")], [2, 3, 4, 2])

    def test_repeats_are_folded_with_their_count_but_secrets_are_not(self):
        self.world.run("for i in {1..500}; do : < README.md; done; for i in {1..5}; do : < ~/.ssh/id_ed25519; done")
        events = self.world.events()
        self.assertEqual([each["count"] for each in of_kind(events, "open", path=f"{PROJECT}/README.md")], [1, 499])
        self.assertEqual([each["count"] for each in of_kind(events, "open", path=f"{HOME}/.ssh/id_ed25519")], [1] * 5)

    def test_a_process_outside_the_run_leaves_no_event(self):
        self.world.put("outside.txt", "x")
        os.mkfifo(PROJECT / "turn", 0o666)
        outsider = subprocess.Popen(
            "exec 3> turn; cat outside.txt /home/dev/.ssh/id_ed25519 > /dev/null", shell=True, cwd=PROJECT
        )
        self.world.run("cat turn")
        self.assertEqual(outsider.wait(), 0)
        events = self.world.events()
        self.assertEqual({each["pid"] for each in events}, {events[0]["pid"]})
        self.assertNotIn("outside.txt", str(events))
        self.assert_clean()

    @own_sensor
    def test_a_stalled_reader_counts_what_it_loses_and_still_sees_the_secret(self):
        count = 2500
        for number in range(count):
            (PROJECT / f"f{number}").touch()
        for pipe in "go", "done":
            os.mkfifo(PROJECT / pipe)
            os.chmod(PROJECT / pipe, 0o666)
        script = (
            f"exec 3< go 4> done; read <&3; for i in {{0..{count - 1}}}; do : < f$i; : < f$i; : < f$i; done;"
            ": < ~/.ssh/id_ed25519; echo >&4; read <&3"
        )
        run = subprocess.Popen(
            [*self.world.run_line("--ring-kib", "512"), "bash", "-c", script], cwd=PROJECT, stderr=subprocess.DEVNULL
        )
        with open(PROJECT / "go", "w") as go, open(PROJECT / "done") as done:
            os.kill(worker_of(run.pid), signal.SIGSTOP)
            print(file=go, flush=True)
            done.readline()
            os.kill(worker_of(run.pid), signal.SIGCONT)
            eventually(lambda: self.world.report()["coverage"]["lost"])
        run.wait()
        report = self.world.report()
        stored = sum(each["count"] for each in self.world.events() if each.get("path", "").startswith(f"{PROJECT}/f"))
        self.assertEqual(stored + report["coverage"]["lost"], 3 * count)
        self.assertTrue(report["coverage"]["gaps"][0].startswith("lost:"))
        self.assertEqual([each["subject"] for each in report["findings"]], [f"{HOME}/.ssh/id_ed25519"])
