"""The DaemonSet on a real API server with Pod Security on. There is no kubelet, so no pod runs."""

import json
import re
import shlex
import subprocess

from rig.scenario import Scenario, eventually
from rig.world import BUILD, ELSEWHERE

PROGRAMS = BUILD / "kubernetes/bin"
ADMISSION = """apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: PodSecurity
  configuration:
    apiVersion: pod-security.admission.config.k8s.io/v1
    kind: PodSecurityConfiguration
    defaults: {enforce: restricted, warn: restricted}
"""
SETTINGS = """apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: test, user: {token: decoy}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
"""
NODE = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "labels": {"kubernetes.io/os": "linux"}}}


class Kubernetes(Scenario):
    def start(self, program, options):
        line = [PROGRAMS / program, *options.split()]
        process = subprocess.Popen(line, cwd=self.world.folder, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def kubectl(self, words, **options):
        line = [PROGRAMS / "kubectl", "--kubeconfig", "settings", "--cache-dir", "cache", *shlex.split(words)]
        return subprocess.run(line, cwd=self.world.folder, text=True, capture_output=True, **options)

    def start_cluster(self):
        files = {"admission": ADMISSION, "settings": SETTINGS, "tokens": "decoy,admin,1,system:masters\n"}
        for name, text in files.items():
            (self.world.folder / name).write_text(text)
        subprocess.run("openssl genrsa -out key 2048", shell=True, cwd=self.world.folder, check=True)
        self.start("etcd", "--data-dir etcd --unsafe-no-fsync")
        self.start(
            "kube-apiserver",
            f"--etcd-servers http://127.0.0.1:2379 --cert-dir certificates --bind-address 127.0.0.1 --advertise-address {ELSEWHERE} "
            "--token-auth-file tokens --authorization-mode RBAC --admission-control-config-file admission "
            "--service-account-key-file key --service-account-signing-key-file key --service-account-issuer https://localhost",
        )
        eventually(lambda: self.kubectl("get --raw /readyz").stdout == "ok", 180)
        self.start(
            "kube-controller-manager",
            "--kubeconfig settings --controllers daemonset,serviceaccount --leader-elect=false --secure-port 0",
        )

    def test_the_manuals_steps_give_each_node_a_pod(self):
        self.start_cluster()
        self.kubectl("create -f -", input=json.dumps(NODE), check=True)
        (self.world.folder / "daemonset.yaml").write_text((BUILD.parent / "packaging/daemonset.yaml").read_text())
        (self.world.folder / "host.creds").write_text("decoy")
        steps = re.findall(r"^    kubectl (.*)", (BUILD.parent / "docs/rollout.md").read_text(), re.M)
        self.assertEqual([(done.returncode, done.stderr) for done in map(self.kubectl, steps)], [(0, "")] * 3)

        def pods():
            return json.loads(self.kubectl("-n sidelight get pods -o json").stdout)["items"]

        eventually(pods, 120)
        pod = pods()[0]
        self.assertEqual([each["name"] for each in pod["spec"]["containers"]], ["sidelight", "exporter"])

        # That Pod Security is on shows in another namespace.
        pod["metadata"] = {"name": "elsewhere", "namespace": "default"}
        eventually(lambda: "violates PodSecurity" in self.kubectl("create -f -", input=json.dumps(pod)).stderr)
