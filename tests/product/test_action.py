import os
import re
import shutil
import subprocess

from installing import cover, shell
from rig.action import run_steps
from rig.scenario import Scenario
from rig.world import BUILD
from stories import TOOLS


class Action(Scenario):
    def test_actionlint_passes_the_manuals_workflow_and_knows_the_actions_inputs(self):
        folder = self.world.folder
        (folder / ".git").mkdir()
        (folder / ".github/workflows").mkdir(parents=True)
        shutil.copy(BUILD.parent / "action.yml", folder)
        example = re.search(r"```yaml\n(.*?)```", (BUILD.parent / "docs/ci.md").read_text(), re.S)[1]
        example = re.sub(r"uses: \S+/sidelight@\S+", "uses: ./", example)

        def lint(text):
            (folder / ".github/workflows/agent.yml").write_text(text)
            return subprocess.run([BUILD / "actionlint"], cwd=folder, text=True, capture_output=True)

        done = lint(example)
        self.assertEqual((done.returncode, done.stdout), (0, ""))
        self.assertIn('missing input "archive"', lint(example.replace("archive:", "tarball:")).stdout)

    def test_actionlint_passes_the_projects_own_workflow(self):
        done = subprocess.run([BUILD / "actionlint", BUILD.parent / ".github/workflows/ci.yml"], capture_output=True)
        self.assertEqual((done.returncode, done.stdout), (0, b""))

    def test_a_runner_that_uses_sudo_hands_the_steps_variables_to_the_other_user(self):
        cover(self, "/usr")
        shell(f"cp -a {TOOLS}/usr/bin/sudo /usr/bin; cp -a {TOOLS}/usr/libexec/sudo /usr/libexec")
        shell(f"cp {TOOLS}/etc/pam.d/sudo /etc/pam.d; cp {TOOLS}/etc/sudoers /etc; useradd runner")
        shell("echo 'runner ALL=(ALL) NOPASSWD:ALL' >> /etc/sudoers")
        self.addCleanup(
            shell, "/usr/local/share/sidelight/uninstall --purge; userdel runner; rm -r /var/lib/sidelight-job.*"
        )
        step = f'[[ "$(id -un) $TITLE $PATH" == "dev A title {os.environ["PATH"]}"* ]]'
        status, outputs, _ = run_steps(self.world, "runner", run=step)
        self.assertEqual((status, outputs["verdict"]), (0, "clean"))
