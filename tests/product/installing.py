"""What the tests of installing share."""

import subprocess

from rig.scenario import Scenario


def shell(line: str) -> str:
    done = subprocess.run(
        ["bash", "-ec", line], cwd="/tmp", text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


def cover(scenario: Scenario, folder: str) -> None:
    """Lets the scenario write to a folder of the host's, which stays as it is."""
    layer = scenario.world.folder / folder.strip("/")
    shell(f"mkdir -p {layer}/upper {layer}/work")
    shell(f"mount -t overlay -o lowerdir={folder},upperdir={layer}/upper,workdir={layer}/work test {folder}")
    scenario.addCleanup(shell, f"umount -l {folder}")


def files_of_host() -> str:
    """The names in every place that installing may touch, and the accounts. Not the account tools' own backups."""
    places = "/etc /usr/local /var/lib -maxdepth 5 ! -name '*-' ! -name .pwd.lock"
    return shell(f"find {places} | sort; cat /etc/passwd /etc/group")
