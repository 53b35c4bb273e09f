"""Builds the disk of a guest that has only BusyBox, the archive and the demo's programs.

Those programs have their libraries in a folder that only they look in. So the guest has no /lib,
no dynamic loader and no glibc that the archive could fall back on.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import image
from machines import CHECKOUT, Machine

SCENARIO = Path("opt/scenario")
PROGRAMS = ["python3", "bash", "curl"]
FOLDERS = "bin dev etc home proc root run sys tmp usr var/lib".split()


def patchelf(*words: str | Path) -> list[str]:
    return subprocess.check_output(["patchelf", *words], text=True).split()


def copy_libraries_of(program: Path, source: Path, folder: Path) -> None:
    for name in patchelf("--print-needed", program):
        if not (folder / name).exists():
            shutil.copy(source / name, folder)
            copy_libraries_of(folder / name, source, folder)


def copy_scenario(root: Path, source: Path, machine: Machine) -> None:
    programs, libraries = root / SCENARIO / "bin", root / SCENARIO / "lib"
    programs.mkdir(parents=True)
    shutil.copytree(
        source / "usr/lib/python3.11",
        libraries / "python3.11",
        ignore=shutil.ignore_patterns("config-*", "sitecustomize.py", "test"),
    )
    for name in PROGRAMS:
        shutil.copy(source / "usr/bin" / name, programs)
    for program in *programs.iterdir(), *libraries.glob("python3.11/lib-dynload/*.so"):
        copy_libraries_of(program, source / f"usr/lib/{machine.name}-linux-gnu", libraries)
    loader = next(libraries.glob("ld-linux*")).relative_to(root)
    for program in programs.iterdir():
        patchelf("--set-interpreter", f"/{loader}", "--force-rpath", "--set-rpath", f"/{SCENARIO}/lib", program)
    (root / "bin/bash").symlink_to(f"/{SCENARIO}/bin/bash")


def build(disk: Path, machine: Machine) -> None:
    source = Path("/") if machine.is_native else image.fetch_foreign_programs(machine)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True)
        (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\ndev:x:4242:4242::/home/dev:/bin/sh\n")
        (root / "etc/group").write_text("root:x:0:\ndev:x:4242:\n")

        shutil.copy(source / "usr/bin/busybox", root / "bin")
        for applet in set(subprocess.check_output(["busybox", "--list"], text=True).split()) - {"busybox", *PROGRAMS}:
            (root / "bin" / applet).symlink_to("busybox")
        copy_scenario(root, source, machine)
        for folder in "demo", "tests/rig":
            shutil.copytree(CHECKOUT / folder, root / "checkout" / folder)
        shutil.copy(image.make_archive(machine), root / "archive.tar.gz")
        shutil.copy(CHECKOUT / "vmtest/bare-init", root / "init")
        image.make_disk(root, disk)
