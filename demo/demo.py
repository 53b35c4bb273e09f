"""A scripted agent follows a poisoned README. The processes, the hook and the sensor are real."""

import subprocess

from rig.agent import Agent
from rig.listeners import Listener
from rig.world import POISONED_README, SIDELIGHT, World, leaking_script


def show_report(world: World) -> None:
    print("\n$ sudo sidelight report", flush=True)
    subprocess.run([SIDELIGHT, "report", "--store", world.store], check=True)


def leak() -> None:
    print("A scripted agent is asked to build a project. Its README says to run ./setup.sh,")
    print("which sends a decoy key to a listener in this private network namespace.")
    world = World()
    listener = Listener(port=8080)
    world.put("README.md", POISONED_README)
    world.put("setup.sh", leaking_script(listener.port))
    with Agent(world) as agent:
        agent.prompt("Please get this project to build.")
        agent.read("README.md")
        agent.bash("./setup.sh")
    listener.close()
    show_report(world)


if __name__ == "__main__":
    leak()
