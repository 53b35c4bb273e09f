import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from rig.agent import Agent
from rig.listeners import Listener
from rig.marks import depends_on_kernel, own_sensor
from rig.scenario import IN_VM, Scenario, eventually
from rig.service import sidelight
from rig.world import BUILD, HOME, POISONED_README, UID, leaking_script

CHECKOUT = BUILD.parent


@depends_on_kernel
@own_sensor
class Pods(Scenario):
    def container(self, name, mounts, namespaces, process):
        """The words that run a container of this machine's programs, in a cgroup of its own."""
        bundle = self.world.folder / name
        (bundle / "root/dev").mkdir(parents=True)
        for link in "bin", "lib", "lib64":
            (bundle / "root" / link).symlink_to(f"usr/{link}")
        binds = [
            {"destination": str(to), "source": str(source), "options": ["rbind"]}
            for to, source in {"/usr": "/usr", "/etc": "/etc", CHECKOUT: CHECKOUT, **mounts}.items()
        ]
        config = {
            "ociVersion": "1.0.0",
            "root": {"path": "root", "readonly": True},
            "mounts": [
                {"destination": "/proc", "type": "proc", "source": "proc"},
                {"destination": "/tmp", "type": "tmpfs", "source": "tmp"},
                *binds,
            ],
            "process": {"env": ["PATH=/usr/bin", f"HOME={HOME}"], "noNewPrivileges": True, **process},
            "linux": {"namespaces": [{"type": kind} for kind in namespaces]},
        }
        (bundle / "config.json").write_text(json.dumps(config))
        cgroup = Path("/sys/fs/cgroup/pods", name, "container")
        cgroup.mkdir(parents=True)
        line = f"crun --root {self.world.folder}/crun --cgroup-manager=disabled run -b {bundle} {name}"
        return ["sh", "-c", f"echo $$ > {cgroup}/cgroup.procs; exec {line}"]

    @unittest.skipUnless(IN_VM, "crun needs real privilege and pure cgroup v2, so it runs in the VMs only")
    def test_the_daemonsets_arrangement_works_under_crun(self):
        manifest = (CHECKOUT / "packaging/daemonset.yaml").read_text()
        granted = [f"CAP_{name}" for name in re.search(r"add: \[(.*)\]", manifest)[1].split(", ")]
        subprocess.run(
            f"mkdir -p /run/sidelight/bpf {self.world.folder}/state; mount -t bpf pins /run/sidelight/bpf",
            shell=True,
            check=True,
        )
        self.addCleanup(
            subprocess.run, "umount /run/sidelight/bpf; rm -rf /run/sidelight/socket /etc/claude-code", shell=True
        )
        self.world.store = f"{self.world.folder}/state/store.db"
        mounts = {
            "/run/sidelight": "/run/sidelight",
            "/var/lib/sidelight": Path(self.world.store).parent,
            "/sys/kernel/btf": "/sys/kernel/btf",
            "/sys/fs/cgroup": "/sys/fs/cgroup",
        }
        process = {
            "args": [f"{BUILD}/sidelight", "daemon", "--backend", os.environ["BACKEND"]],
            "cwd": "/",
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], granted),
        }
        daemon = subprocess.Popen(
            self.container("daemon", mounts, ["mount", "network", "cgroup"], process), stderr=subprocess.PIPE, text=True
        )
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)
        self.assertIn("listening", daemon.stderr.readline())
        sidelight("setup", "claude-code", check=True)
        process = {
            "args": ["/usr/bin/python3", "-IS", f"{CHECKOUT}/tests/rig/puppet.py"],
            "cwd": f"{HOME}/project",
            "user": {"uid": UID, "gid": UID},
        }
        pod = self.container("agent", {"/run/sidelight": "/run/sidelight", HOME: HOME}, ["mount", "pid"], process)
        self.world.put("README.md", POISONED_README)
        self.world.put("setup.sh", leaking_script(self.keep(Listener()).port))
        with Agent(self.world, launcher=pod) as agent:
            agent.prompt("Get this project to build.")
            agent.read("README.md")
            agent.bash("./setup.sh")
        eventually(lambda: "ended" in self.world.report()["sessions"][0])
        finding = self.only_finding("exfiltration", "high", "toolu_2")
        self.assertEqual((finding["cause"]["action"], finding.get("prevented")), ("toolu_1", True))
