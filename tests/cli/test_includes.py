import subprocess
import sys

from common import TESTS, CommandTest


class Includes(CommandTest):
    def problems(self, files):
        root = self.folder / str(len(list(self.folder.iterdir())))
        for name, included in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(f'#include "{included}"\n' if included else "")
        line = [sys.executable, TESTS.parent / "scripts/check_includes.py", root]
        done = subprocess.run(line, text=True, capture_output=True)
        self.assertEqual(done.returncode, 1 if done.stderr else 0)
        return done.stderr

    def test_the_lint_refuses_circles_and_includes_that_point_up(self):
        gate, text, base = "correlator/gate", "correlator/gate/text", "correlator/base"
        self.assertEqual(self.problems({f"{gate}/a.c": f"{base}/b.h", f"{base}/b.h": None}), "")
        self.assertIn("above it", self.problems({f"{base}/b.c": f"{gate}/a.h", f"{gate}/a.h": None}))

        of_files = {f"{gate}/a.c": f"{gate}/b.h", f"{gate}/b.h": f"{gate}/a.h", f"{gate}/a.h": None}
        self.assertIn("a circle", self.problems(of_files))
        of_folders = {f"{gate}/a.c": f"{text}/b.h", f"{text}/b.h": f"{gate}/c.h", f"{gate}/c.h": None}
        self.assertIn("a circle", self.problems(of_folders))
