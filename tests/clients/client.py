import json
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


class Conversation:
    """One Claude Code process that is given its user's turns one by one, as an editor does it."""

    def __init__(self, line, environment):
        self.process = subprocess.Popen(
            ["timeout", "120", *line],
            env={"PATH": os.environ["PATH"], **environment},
            cwd=PROJECT,
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def say(self, text):
        """Returns when the agent has finished its answer."""
        message = {"type": "user", "message": {"role": "user", "content": text}}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if json.loads(line)["type"] == "result":
                return
        raise AssertionError(f"the client ended without an answer to {text!r}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.communicate()
