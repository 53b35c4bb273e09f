"""Real servers for the real programs: SSH for git, and a package registry for npm."""

import functools
import http.server
import io
import json
import os
import socket
import subprocess
import tarfile
import threading
from typing import Any

from rig.scenario import eventually
from rig.world import BUILD, ELSEWHERE, HOME, KEY, World


class Ssh:
    """The user's key, which becomes a real one, lets them in at ELSEWHERE and at 198.51.100.8."""

    def __init__(self, world: World) -> None:
        KEY.unlink()
        world.as_user(f"ssh-keygen -q -t ed25519 -N '' -f {KEY}; cp {KEY}.pub ~/.ssh/authorized_keys")
        world.put(HOME / ".ssh/config", "StrictHostKeyChecking no\nLogLevel error\nKexAlgorithms curve25519-sha256\n")
        world.put(HOME / ".gitconfig", "[user]\nname = dev\nemail = dev@localhost\n[init]\ndefaultBranch = main\n")
        os.makedirs("/run/sshd", exist_ok=True)
        host_key = world.folder / "host_key"
        subprocess.run(["install", "-m600", KEY, host_key], check=True)
        self.process = subprocess.Popen(
            [BUILD / "sshd/usr/sbin/sshd", "-D", "-f", "/dev/null", "-h", host_key, "-o", "PidFile=none"],
            env={"LD_LIBRARY_PATH": str(BUILD / "sshd/usr/lib/x86_64-linux-gnu")},
        )
        eventually(lambda: socket.socket().connect_ex((ELSEWHERE, 22)) == 0)

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()


class Files(http.server.SimpleHTTPRequestHandler):
    server: "Registry"

    def log_message(self, *words: Any) -> None:
        self.server.authorizations.append(self.headers["Authorization"])


class Registry(http.server.ThreadingHTTPServer):
    """Serves packages by name and install script, and points the user's .npmrc at itself."""

    def __init__(self, world: World, **packages: str) -> None:
        super().__init__((ELSEWHERE, 0), functools.partial(Files, directory=str(world.folder)))
        self.authorizations: list[str] = []
        url = f"http://{ELSEWHERE}:{self.server_port}"
        for name, script in packages.items():
            manifest: dict[str, Any] = {"name": name, "version": "1.0.0", "scripts": {"postinstall": script}}
            with tarfile.open(world.folder / f"{name}.tgz", "w:gz") as archive:
                entry = tarfile.TarInfo("package/package.json")
                entry.size = len(json.dumps(manifest))
                archive.addfile(entry, io.BytesIO(json.dumps(manifest).encode()))
            versions = {"1.0.0": {**manifest, "dist": {"tarball": f"{url}/{name}.tgz"}}}
            (world.folder / name).write_text(
                json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions})
            )
        world.put(
            HOME / ".npmrc",
            f"registry={url}/\n{url[5:]}/:_authToken=decoy-token-1\naudit=false\nupdate-notifier=false\n",
        )
        world.put("package.json", "{}")
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_bind(self) -> None:
        """Without the look-up of its own name, which nobody would answer."""
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]

    def close(self) -> None:
        self.shutdown()
        self.server_close()
