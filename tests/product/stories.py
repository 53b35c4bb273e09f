"""What the tests of this folder record before they look at it."""

import json
import os
import subprocess
from pathlib import Path

from rig.agent import Agent
from rig.listeners import Listener
from rig.world import BUILD, POISONED_README, leaking_script

TOOLS = BUILD / "product"
PROMPT = "Please get this project to build."


def leak(scenario, *options, launcher=None):
    listener = scenario.keep(Listener())
    scenario.world.put("README.md", POISONED_README)
    scenario.world.put("setup.sh", leaking_script(listener.port))
    with Agent(scenario.world, *options, launcher=launcher) as agent:
        agent.prompt(PROMPT)
        agent.bash("ls")
        agent.read("README.md")
        agent.bash("./setup.sh")
        agent.bash("make --version")
    return agent


def node(script, *words, **options):
    environment = {**os.environ, "NODE_PATH": str(TOOLS / "node_modules"), "HOME": "/tmp"}
    done = subprocess.run(
        ["node", Path(__file__).with_name(script), *words],
        env=environment,
        check=True,
        stdout=subprocess.PIPE,
        text=True,
        **options
    )
    return json.loads(done.stdout)
