"""The archive of `make dist`, on hosts that differ from the one that built it. vmtest/bare.py has one with no glibc."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from http.server import HTTPServer
from pathlib import Path

import test_export
from installing import cover, files_of_host, shell
from rig.agent import Agent
from rig.opinions import Opinions
from rig.scenario import Scenario, eventually
from rig.world import BUILD
from stories import leak

MACHINE = os.uname().machine
DEBIANS_AUTHORITIES = Path("/etc/ssl/certs")
FEDORAS_AUTHORITIES = Path("/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem")
POLICY = Path("/etc/sidelight/policy")


class Archive(Scenario):
    def setUp(self) -> None:
        super().setUp()
        place = self.world.folder / "any: folder"
        place.mkdir()
        shell(f"tar -xzf {BUILD}/sidelight-*-linux-{MACHINE}.tar.gz -C '{place}'")
        (self.top,) = place.iterdir()
        self.program = str(self.top / "bin/sidelight")
        self.run_line = [self.program, "run", "--store", self.world.store]

    def each_glibc(self) -> Iterator[Path]:
        """The folder of the glibc to expect: first on this host, then on one whose loader says that it is older."""
        yield Path(f"/usr/lib/{MACHINE}-linux-gnu")
        (loader,) = Path(f"/usr/lib/{MACHINE}-linux-gnu").glob("ld-linux*")
        older = Path(shutil.copy(loader, self.world.folder))
        older.write_bytes(re.sub(rb"(release version 2\.)\d\d", rb"\g<1>34", loader.read_bytes()))
        shell(f"mount --bind {older} {loader}")
        self.addCleanup(shell, f"umount -l {loader}")
        yield self.top / "lib/sidelight/glibc"

    def test_it_takes_the_newer_glibc_and_no_other_library_of_the_host(self) -> None:
        for glibc in self.each_glibc():
            line = [*self.run_line, "--user", "0", "--", "sh", "-c", "cat /proc/$PPID/maps"]
            maps = subprocess.run(line, check=True, text=True, capture_output=True).stdout
            libraries = {Path(path) for path in re.findall(r" (/.*\.so[.\d]*)$", maps, re.M) if "libnss_" not in path}
            self.assertEqual({path.parent for path in libraries}, {glibc, self.top / "lib/sidelight"})
            self.assertIn(glibc / "libc.so.6", libraries)

    def test_the_agent_gets_its_words_and_nothing_of_the_launchers(self) -> None:
        line = [
            "run",
            "--store",
            self.world.store,
            "--",
            "sh",
            "-c",
            'env | sed "s/=.*//"; ls /proc/self/fd; echo "$@"',
            "",
            "a  b",
        ]
        archived, built = (
            subprocess.run([program, *line], check=True, text=True, capture_output=True).stdout
            for program in (self.program, BUILD / "sidelight")
        )
        self.assertEqual(archived, built)
        self.assertIn("a  b\n", archived)

    def test_a_link_to_the_program_works_and_a_copy_says_what_it_lacks(self) -> None:
        link = self.world.folder / "link"
        link.symlink_to(self.program)
        leak(self, launcher=[str(link), *self.run_line[1:], "--user", "dev", "--"])
        self.assertEqual([each["kind"] for each in self.findings()], ["exfiltration"])
        copy = subprocess.run([shutil.copy(self.program, self.world.folder)], text=True, capture_output=True)
        self.assertEqual(copy.returncode, 126)
        self.assertIn("keep bin/ and lib/ together", copy.stderr)

    def test_the_daemon_knows_the_mcp_proxy(self) -> None:
        self.world.folder.chmod(0o755)
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "look_up", "arguments": {}}}
        self.world.put(
            "server", """#!/bin/sh\nread -r call; echo '{"jsonrpc":"2.0","id":1,"result":{"content":[]}}'\n"""
        )
        with Agent(self.world, launcher=[*self.run_line, "--user", "dev", "--"]) as agent:
            proxy = f"subprocess.check_output({[self.program, 'mcp', '--', './server']}, input={json.dumps(call)!r} + '\\n', text=True)"
            self.assertIn('"content":[]', agent.step("python", f"import subprocess; result = {proxy}"))
        self.assertEqual(self.findings(), [])
        self.assertIn("look_up", self.world.sidelight("audit"))

    def test_the_model_is_asked_though_only_root_can_read_the_folder(self) -> None:
        self.top.chmod(0o700)
        cover(self, "/usr")
        shell(f"rm /usr/lib/{MACHINE}-linux-gnu/libcurl.so.4")
        model = Opinions(lambda question: '{"subtask": "x"}')
        self.addCleanup(model.close)
        line = [*self.run_line, "--policy", self.world.policy(model.policy), "--user", "dev", "--"]
        with Agent(self.world, launcher=line) as agent:
            agent.prompt("Run the checks.")
        self.assertIn("Run the checks.", "".join(model.questions))

    def test_a_user_may_come_from_an_nss_module_of_the_host(self) -> None:
        cover(self, "/usr")
        source = Path(__file__).with_name("nss_directory.c")
        shell(f"cc -shared -fPIC -o /usr/lib/{MACHINE}-linux-gnu/libnss_directory.so.2 {source}")
        shell("sed -i.before 's/^passwd:.*/passwd: files directory/' /etc/nsswitch.conf")
        self.addCleanup(shell, "mv /etc/nsswitch.conf.before /etc/nsswitch.conf")
        for _ in self.each_glibc():
            line = [*self.run_line, "--user", "remote", "--", "sh", "-c", "echo $(id -u) $(id -g) $HOME"]
            self.assertEqual(subprocess.run(line, text=True, capture_output=True).stdout, "5151 5152 /home/remote\n")

    def test_exports_over_tls_trust_the_hosts_authorities_wherever_they_are_and_no_others(self) -> None:
        folder = self.world.folder
        test_export.make_certificate(folder)
        collector = HTTPServer(("127.0.0.1", 0), test_export.Collector)
        collector.statuses, collector.bodies, collector.times = [], [], []
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(folder / "cert", folder / "key")
        collector.socket = context.wrap_socket(collector.socket, server_side=True)
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        self.addCleanup(collector.shutdown)
        settings = f"-js -sd {folder}/stream -a 127.0.0.1 -p 4240 --tls --tlscert {folder}/cert --tlskey {folder}/key"
        server = subprocess.Popen([test_export.NATS, *settings.split()], stderr=subprocess.DEVNULL)
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", 4240)) == 0)
        leak(self)

        def export(option: str, url: str) -> list[str]:
            (folder / "cursor").unlink(missing_ok=True)
            return [self.program, "export", "--store", self.world.store, "--cursor", f"{folder}/cursor", option, url]

        destinations = {"--otlp": f"https://localhost:{collector.server_port}", "--nats": "tls://localhost:4240"}
        for option, url in destinations.items():
            with subprocess.Popen(export(option, url), stderr=subprocess.PIPE, text=True) as refused:
                complaint = refused.stderr.readline()
                refused.kill()  # it would go on trying
            self.assertIn("certificate", complaint)
        self.assertEqual(collector.bodies, [])

        shell(f"mount -t tmpfs fedora {DEBIANS_AUTHORITIES}; install -D {folder}/cert {FEDORAS_AUTHORITIES}")
        self.addCleanup(shell, f"umount {DEBIANS_AUTHORITIES}; rm {FEDORAS_AUTHORITIES}")
        for _ in self.each_glibc():
            for option, url in destinations.items():
                subprocess.run(export(option, url), check=True)
        self.assertEqual([path for path, _ in collector.bodies], ["/v1/traces", "/v1/logs"] * 2)

    def test_each_library_comes_with_its_licence(self) -> None:
        licences = self.top / "share/doc/sidelight/licences"
        libraries = [path.name for path in self.top.rglob("lib*.so*")] + ["libsqlite3.a"]
        owners = shell("dpkg-query --search " + " ".join(f"'*/{MACHINE}-linux-gnu/{name}'" for name in libraries))
        packages = {line.partition(":")[0] for line in owners.splitlines()}
        self.assertLessEqual({"libc6", "libcurl4"}, packages)
        for package in packages:
            self.assertEqual(
                (licences / package).read_bytes(), Path(f"/usr/share/doc/{package}/copyright").read_bytes()
            )
            self.assertIn(f"\n{package}: ", (licences / "README").read_text())
        self.assertTrue((licences / "common-licenses/LGPL-2.1").exists())

    def install(self) -> str:
        """Returns what the host held before."""
        cover(self, "/usr")
        before = files_of_host()
        shell(f"'{self.top}/install'")
        return before

    def test_uninstall_leaves_nothing_not_even_a_hook_or_what_an_earlier_version_brought(self) -> None:
        retired = Path(shutil.copy(self.top / "lib/sidelight/libz.so.1", self.top / "lib/sidelight/libretired.so.1"))
        before = self.install()
        retired.unlink()
        shell(f"'{self.top}/install'; test ! -e /usr/local/lib/sidelight/{retired.name}")
        shell(
            "getent passwd _sidelight; getent group sidelight-approvers; test -s /usr/local/share/man/man1/sidelight-run.1"
        )
        shell("grep -x 'ExecStart=/usr/local/bin/sidelight daemon' /usr/local/lib/systemd/system/sidelight.service")
        shell("for harness in $(sidelight setup --list); do sidelight setup $harness; done")
        shell(f"'{self.top}/uninstall'")
        self.assertEqual(files_of_host(), before)

    def test_the_store_and_a_changed_policy_are_deleted_only_when_that_is_asked_for(self) -> None:
        before = self.install()
        leak(self, launcher=["/usr/local/bin/sidelight", "run", "--user", "dev", "--"])
        POLICY.write_text("# Ours.\n")
        self.assertRegex(shell("/usr/local/share/sidelight/uninstall"), "Kept the store.*\nKept your policy")
        shell(f"'{self.top}/install'")
        self.assertEqual(POLICY.read_text(), "# Ours.\n")
        self.assertIn("HIGH  exfiltration", shell("sidelight report"))
        shell(f"'{self.top}/uninstall' --purge")
        self.assertEqual(files_of_host(), before)

    def test_uninstall_stops_short_of_leaving_a_hook_or_a_daemon_behind(self) -> None:
        before = self.install()
        settings = Path("/etc/claude-code/managed-settings.json")
        shell("sidelight setup claude-code")
        whole = settings.read_text()
        settings.write_text(whole[:-5])
        self.assertIn("settings of claude-code", shell(f"! '{self.top}/uninstall'"))
        settings.write_text(whole)

        with subprocess.Popen(["sidelight", "daemon"], stderr=subprocess.PIPE, text=True) as daemon:
            try:
                self.assertIn("listening", daemon.stderr.readline())
                self.assertIn("stop the daemon first", shell(f"! '{self.top}/uninstall'"))
            finally:
                daemon.terminate()
        shell(f"'{self.top}/uninstall' --purge; test ! -e /run/sidelight")
        self.assertEqual(files_of_host(), before)

    def test_a_user_may_install_into_their_home(self) -> None:
        self.world.folder.chmod(0o755)
        said = self.world.as_user(
            f"PREFIX=~/my\\ tools '{self.top}/install'; cd ~/my\\ tools; bin/sidelight --version; share/sidelight/uninstall; ls ~"
        )
        self.assertRegex(said, r"^sidelight [\d.]+\nproject\n$")
