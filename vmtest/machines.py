"""The architectures that a guest can have, and how QEMU boots each."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
CACHE = CHECKOUT / "build/vm"
# Without random addresses, QEMU can reuse its translation of a program each time that the program runs.
FASTER = "mitigations=off norandmaps init_on_alloc=0"
KERNEL_WARNING = re.compile(
    r"^\[ *\d+\.\d+\] .*(WARNING:|BUG:|Oops|Call [Tt]race|[Kk]ernel panic|detected stalls)", re.M
)


@dataclass(frozen=True)
class Machine:
    name: str  # as uname and QEMU have it
    debian_name: str
    build: Path  # where make puts its programs
    hardware: str
    console: str

    @property
    def is_native(self) -> bool:
        return self.name == os.uname().machine

    def boot(self, kernel: Path, disk: Path, options: str, log: Path, seconds: int, hardware: str = "") -> bool:
        """Runs the disk's /init, and says whether that printed a status of 0 with no warning from the kernel."""
        command = [
            *f"timeout {seconds} qemu-system-{self.name} {self.hardware} {hardware} -accel tcg -smp 1 -m 2048".split(),
            *"-nodefaults -nic none -display none -serial stdio -no-reboot".split(),
            *["-drive", f"file={disk},format=raw,if=none,id=disk,snapshot=on"],
            *["-device", "nvme,drive=disk,serial=vmtest"],
            *["-kernel", str(kernel / "vmlinuz")],
            "-append",
            f"console={self.console} loglevel=5 root=/dev/nvme0n1 rw rootwait init=/init panic=-1 {FASTER} {options}",
        ]
        with log.open("wb") as file:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
        output = log.read_text(errors="replace")
        return "vmtest: exit status 0" in output and not KERNEL_WARNING.search(output)


X86_64 = Machine("x86_64", "amd64", CHECKOUT / "build", "-cpu qemu64", "ttyS0")
AARCH64 = Machine("aarch64", "arm64", CHECKOUT / "build/aarch64", "-machine virt -cpu neoverse-n1", "ttyAMA0")
MACHINES = {machine.name: machine for machine in (X86_64, AARCH64)}
