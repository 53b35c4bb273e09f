"""Fetches Debian's cloud kernels, and unpacks the little of them that the guest needs."""

import lzma
import re
import subprocess
import tempfile
from pathlib import Path

PACKAGES = {"6.1": "linux-image-cloud-amd64", "6.12": "linux-image-6.12-cloud-amd64"}
MODULES = ["overlay", "dummy"]


def download(meta_package: str, into: Path) -> Path:
    for fresh in False, True:
        if fresh:
            subprocess.run(["apt-get", "update", "-qq"], check=True)
        depends = subprocess.run(["apt-cache", "depends", meta_package], text=True, capture_output=True).stdout
        name = re.search(r"Depends: (linux-image-\S+)", depends)
        command = ["apt-get", "download", "-qq", "-o", "APT::Sandbox::User=root"]
        if name and subprocess.run([*command, name[1]], cwd=into).returncode == 0:
            return next(into.glob("*.deb"))
    raise SystemExit(f"vmtest: apt can't fetch {meta_package}; it is in Debian 12 and its security updates")


def fetch(version: str, cache: Path) -> Path:
    """Returns a folder that holds vmlinuz and the modules."""
    folder = cache / version
    if (folder / "vmlinuz").exists():
        return folder
    print(f"vmtest: fetching Debian's {version} kernel", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        archive = subprocess.Popen(
            ["dpkg-deb", "--fsys-tarfile", download(PACKAGES[version], scratch)], stdout=subprocess.PIPE
        )
        wanted = ["*/vmlinuz-*", *(f"*/{module}.ko*" for module in MODULES)]
        subprocess.run(["tar", "-x", "--wildcards", *wanted], stdin=archive.stdout, cwd=scratch, check=True)
        archive.wait()
        for module in MODULES:
            path = next(scratch.rglob(f"{module}.ko*"))
            code = path.read_bytes()
            (folder / f"{module}.ko").write_bytes(lzma.decompress(code) if path.suffix == ".xz" else code)
        (folder / "vmlinuz").write_bytes(next(scratch.rglob("vmlinuz-*")).read_bytes())
    return folder
