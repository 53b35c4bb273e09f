import os
import subprocess

from rig.world import PROJECT


def run_client(test, model, line, environment):
    """Runs a client to its end, which must be a good one, with every turn of the script used."""
    done = subprocess.run(
        line,
        env={"PATH": os.environ["PATH"], **environment},
        cwd=PROJECT,
        text=True,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    test.assertEqual((done.returncode, model.turns), (0, []), done.stdout + done.stderr)
    return model
