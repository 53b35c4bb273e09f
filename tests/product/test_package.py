from installing import cover, files_of_host, shell
from rig.scenario import Scenario
from rig.world import BUILD
from stories import leak

CHECKOUT = BUILD.parent


class Package(Scenario):
    def assert_catches_the_leak(self, program):
        leak(self, launcher=[program, "run", "--user", "dev", "--"])
        self.assertIn("HIGH  exfiltration", shell(f"{program} report; rm -r /var/lib/sidelight"))

    def test_the_deb_is_clean_installs_and_catches_the_leak(self):
        (package,) = BUILD.glob("sidelight_*.deb")
        self.assertEqual(shell(f"lintian --allow-root --fail-on error,warning {package} 2>&1"), "")
        cover(self, "/usr")
        shell(
            f"dpkg --log=/dev/null -i {package}; getent group sidelight; sidelight policy check; cd /lib/systemd/system; test -s sidelight.service -a -s run-sidelight-bpf.mount"
        )
        self.assert_catches_the_leak("/usr/bin/sidelight")
        completion = ". /usr/share/bash-completion/completions/sidelight; COMP_WORDS=(sidelight run --con); COMP_CWORD=2; _sidelight sidelight"
        self.assertEqual(shell(completion + "; echo $COMPREPLY"), "--contain\n")
        shell("sidelight setup codex; dpkg --log=/dev/null -P sidelight; ! test -e /etc/codex")

    def test_make_install_from_a_fresh_clone_catches_the_leak_and_make_uninstall_leaves_nothing(self):
        cover(self, "/usr")
        before = files_of_host()
        shell(f"git -c safe.directory='*' clone -q {CHECKOUT} clone; make -C clone install; mv clone moved")
        self.assert_catches_the_leak("/usr/local/bin/sidelight")
        shell("sidelight setup codex; make -C moved uninstall; rm -r moved")
        self.assertEqual(files_of_host(), before)
