"""Builds the guest's disk from the checkout and this machine's own programs, or Debian's for another architecture."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from machines import CACHE, CHECKOUT, Machine

SYSTEM_PATH = "/usr/sbin:/usr/bin"
FOLDERS = "proc sys dev run tmp home root etc var/lib var/tmp usr/local usr/bin usr/sbin usr/lib usr/lib64".split()
ACCOUNTS = {
    "passwd": "root:x:0:0::/root:/bin/bash\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
    "nobody:x:65534:65534::/:/usr/sbin/nologin\n",
    "group": "root:x:0:\nnogroup:x:65534:\n",
    "profile": "",
}


def words_of(listing: str) -> list[str]:
    return re.sub("#.*", "", (CHECKOUT / "vmtest" / listing).read_text()).split()


def wanted_paths(listing: str) -> list[Path]:
    paths: list[Path] = []
    for word in words_of(listing):
        folders = ["/"] if word.startswith("/") else SYSTEM_PATH.split(":")
        found = [path for folder in folders for path in sorted(Path(folder).glob(word.lstrip("/")))]
        if not found:
            raise SystemExit(f"vmtest: the guest needs {word}, which this machine lacks")
        # npm is a link to a script in its package, which has to come along.
        paths += [path.resolve().parents[1] for path in found if path.resolve().suffix == ".js"] + found
    return paths


def copy(path: Path, root: Path) -> None:
    """Copies a file or folder to the same place below `root`, with what its links lead to."""
    path = path.parent.resolve() / path.name
    place = root / path.relative_to("/")
    if os.path.lexists(place):
        return
    place.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", path, place], check=True)
    if path.is_symlink():
        copy(path.parent / os.readlink(path), root)


def libraries(root: Path) -> set[Path]:
    programs = [
        path
        for path in root.rglob("*")
        if not path.is_symlink() and path.is_file() and (path.suffix == ".so" or path.stat().st_mode & 0o100)
    ]
    listing = subprocess.run(["ldd", *programs], text=True, capture_output=True).stdout
    return {Path(name) for name in re.findall(r"(/\S+) \(0x", listing) if not name.startswith(str(root))}


def copy_client(root: Path) -> None:
    """Codex is a native program, and so the one client that is bearable under emulation."""
    modules = Path("build/clients/node_modules")
    unused = shutil.ignore_patterns("voice")
    shutil.copytree(CHECKOUT / modules / "@openai", root / "checkout" / modules / "@openai", ignore=unused)
    shutil.copytree(CHECKOUT / modules / ".bin", root / "checkout" / modules / ".bin", symlinks=True)


def make_folders(root: Path) -> None:
    root.chmod(0o755)
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
    for folder in "bin", "sbin", "lib", "lib64":
        (root / folder).symlink_to(f"usr/{folder}")
    for file, text in ACCOUNTS.items():
        (root / "etc" / file).write_text(text)


def make(machine: Machine, target: str) -> None:
    subprocess.run(["make", "-s", "-C", CHECKOUT, f"ARCH={machine.name}", target], check=True)


@functools.cache
def make_archive(machine: Machine) -> Path:
    make(machine, "dist")
    return max(CHECKOUT.glob(f"build/sidelight-*-linux-{machine.name}.tar.gz"), key=os.path.getmtime)


def copy_checkout(root: Path, machine: Machine) -> None:
    for folder in "tests", "examples", "packaging":
        shutil.copytree(CHECKOUT / folder, root / "checkout" / folder)
    shutil.copy(CHECKOUT / "action.yml", root / "checkout")
    (root / "checkout/build").mkdir()
    for program in "sidelight", "sidelight-hook", "probe", "false-worker", "clocks.so":
        shutil.copy(machine.build / program, root / "checkout/build")


def copy_own_programs(root: Path, listings: list[str]) -> None:
    for listing in listings:
        for path in wanted_paths(listing):
            copy(path, root)
    for server in "build/sshd", "build/auditd":
        if (CHECKOUT / server).exists():
            shutil.copytree(CHECKOUT / server, root / "checkout" / server, symlinks=True)
    for path in libraries(root):
        copy(path, root)


def fetch_foreign_programs(machine: Machine) -> Path:
    source = CACHE / f"root-{machine.name}"
    stamp = source / "asked-for"
    packages = words_of("packages")
    if not stamp.exists() or stamp.read_text().split() != packages:
        print(f"vmtest: fetching Debian's programs for {machine.name}", flush=True)
        subprocess.run([CHECKOUT / "scripts/unpack-packages", machine.debian_name, source, *packages], check=True)
        # Installing would have done this. Bytecode is the same for every architecture.
        subprocess.run(
            ["/usr/bin/python3", "-m", "compileall", "-qq", "-s", source, "-p", "/", source / "usr/lib/python3.11"],
            check=True,
        )
        stamp.write_text(" ".join(packages))
    return source


def copy_foreign_programs(root: Path, machine: Machine) -> None:
    subprocess.run(["cp", "-a", fetch_foreign_programs(machine) / "usr", root], check=True)
    (root / "usr/bin/awk").symlink_to("mawk")
    (root / "checkout/build/sshd").symlink_to("/")


def make_disk(root: Path, disk: Path) -> None:
    disk.unlink(missing_ok=True)
    subprocess.run(
        ["/usr/sbin/mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, disk, "2G"],
        check=True,
        stdout=subprocess.DEVNULL,
    )


def build(disk: Path, machine: Machine, kernels: dict[str, Path], suites: set[str]) -> None:
    """`suites` are those of the guests that will boot from it. Some need more than the live scenarios do."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        make_folders(root)
        if not machine.is_native:
            make(machine, "all")
            make(machine, "guest-programs")
        copy_checkout(root, machine)
        if machine.is_native:
            copy_own_programs(root, ["contents", "contents-bench"] if "bench" in suites else ["contents"])
        else:
            copy_foreign_programs(root, machine)
        if "client" in suites:
            copy_client(root)
        if "systemd" in suites:
            shutil.copy(make_archive(machine), root / "checkout/build")
        for version, source in kernels.items():
            shutil.copytree(source, root / "modules" / version, ignore=shutil.ignore_patterns("vmlinuz"))
        shutil.copy(CHECKOUT / "vmtest/init", root)
        make_disk(root, disk)
