"""Fetches Debian's cloud kernels, and keeps the little of them that the guest needs."""

import lzma
import re
import shutil
import subprocess
from pathlib import Path

from machines import CACHE, CHECKOUT, Machine

PACKAGES = {"6.1": "linux-image-cloud", "6.12": "linux-image-6.12-cloud"}
# The guest loads these as it starts. btrfs asks for its checksum by name, which shows in no list of dependencies.
LOADED_MODULES = ["overlay", "loop", "crc32c_generic", "btrfs"]
SPARE_MODULES = ["dummy"]  # for a test to load


def read_module(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def with_dependencies(modules: list[str], root: Path) -> dict[str, bytes]:
    """The modules' code by name, in an order that they can be loaded in. Those that are built in are left out."""
    built_in = next(root.glob("lib/modules/*/modules.builtin")).read_text()
    found: dict[str, bytes] = {}
    for module in modules:
        if f"/{module}.ko" in built_in:
            continue
        code = read_module(next(root.glob(f"lib/modules/*/kernel/**/{module}.ko*")))
        needed = re.findall(rb"\0depends=([\w,-]*)", code)[0].decode()
        found |= with_dependencies(re.findall("[^,]+", needed), root) | {module: code}
    return found


def unpack(package: str, machine: Machine, root: Path) -> None:
    subprocess.run(
        [CHECKOUT / "scripts/unpack-packages", "--no-depends", machine.debian_name, root, package], check=True
    )


def fetch(version: str, machine: Machine) -> Path:
    """Returns a folder that holds vmlinuz, the modules, and in `load-order` the names of those to load."""
    folder = CACHE / f"{version}-{machine.name}"
    stamp = folder / "asked-for"
    asked_for = " ".join(LOADED_MODULES + SPARE_MODULES)
    if stamp.exists() and stamp.read_text() == asked_for:
        return folder

    print(f"vmtest: fetching Debian's {version} kernel for {machine.name}", flush=True)
    root = CACHE / "kernel"
    unpack(f"{PACKAGES[version]}-{machine.debian_name}", machine, root)
    # That package only names the latest kernel's.
    unpack(re.findall(r"Depends: (linux-image-\S+)", (root / "var/lib/dpkg/status").read_text())[0], machine, root)

    folder.mkdir(exist_ok=True)
    loaded = with_dependencies(LOADED_MODULES, root)
    for module, code in (loaded | with_dependencies(SPARE_MODULES, root)).items():
        (folder / f"{module}.ko").write_bytes(code)
    (folder / "load-order").write_text("".join(f"{module}\n" for module in loaded))
    shutil.copy(next(root.glob("boot/vmlinuz-*")), folder / "vmlinuz")
    shutil.rmtree(root)
    stamp.write_text(asked_for)
    return folder
