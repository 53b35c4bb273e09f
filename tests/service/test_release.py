"""`run` on the lsm back end, in the first pid namespace as on a real host."""

from pathlib import Path

from rig.scenario import Scenario, eventually


def releasers():
    def holds_links(process):
        try:
            return (process / "comm").read_text() == "sensor-release\n" and any((process / "fd").iterdir())
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if holds_links(process)]


class Release(Scenario):
    def test_run_leaves_the_removal_of_its_hooks_to_a_process_that_then_ends(self):
        self.assertIn("(lsm)", self.world.run("true").stderr)
        eventually(releasers)
        eventually(lambda: not releasers(), 120)
