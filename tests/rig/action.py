"""Runs the GitHub Action's steps as a runner would."""

import os
import subprocess

import yaml  # type: ignore[import]
from rig.world import BUILD, PROJECT, World


def run_steps(world: World, runs_as: str | None = None, **given: str) -> tuple[int, dict[str, str], str]:
    """Returns the exit status, the outputs and the job's summary."""
    action = yaml.safe_load((BUILD.parent / "action.yml").read_text())
    (archive,) = BUILD.glob(f"sidelight-*-linux-{os.uname().machine}.tar.gz")
    inputs = {name: each.get("default") for name, each in action["inputs"].items()}
    inputs |= {"archive": str(archive), "user": "dev"} | given
    summary, outputs = world.folder / "summary", world.folder / "outputs"
    for file in summary, outputs:
        file.write_text("")
        file.chmod(0o666)
    world.folder.chmod(0o1777)
    runner = {"GITHUB_ACTION_PATH": str(BUILD.parent), "RUNNER_TEMP": str(world.folder)}
    runner |= {"GITHUB_STEP_SUMMARY": str(summary), "GITHUB_OUTPUT": str(outputs), "TITLE": "A title"}
    for step in action["runs"]["steps"]:
        own = {name: inputs[text.removeprefix("${{ inputs.").removesuffix(" }}")] for name, text in step["env"].items()}
        status = subprocess.call(
            ["bash", "-eo", "pipefail", "-c", step["run"]], cwd=PROJECT, env=os.environ | runner | own, user=runs_as
        )
        if status:
            break
    return status, dict(line.split("=", 1) for line in outputs.read_text().splitlines()), summary.read_text()
