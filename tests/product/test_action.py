import re
import shutil
import subprocess

from rig.scenario import Scenario
from rig.world import BUILD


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
