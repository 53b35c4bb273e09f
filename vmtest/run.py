"""Runs the live scenarios in QEMU, on Debian's kernels and both back ends.

With no option it boots the guests that CI does. Any of --arch, --kernel, --backend and -k picks guests instead.
Four patterns stand for guests of their own: systemd, archive, client and bench.
"""

import argparse
import os
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import bare
import image
import kernels
from machines import AARCH64, CACHE, MACHINES, X86_64, Machine

BACKENDS = ["lsm", "tracepoint"]
PATIENCE_SECONDS = 1800
# The scenarios that may go differently on another kernel. `-k test` runs all.
OF_THE_KERNEL = (
    "test_sensor",
    "whatever_way",
    "misbehaviour",
    "need_privilege",
    "names_and_bytes",
    "used_again",
    "many_decoys",
    "a_suspend",
    "when_idle",
    "on_the_spot",
    "test_pods",
    "no_byte",
    "egress_is_held",
    "environment_do_not_leave",
    "a_relay",
    "tells_likewise",
)
# With those that may go differently on another back end.
OF_THE_BACK_END = (
    *OF_THE_KERNEL,
    "test_seen",
    "test_backends",
    "test_contain",
    "test_prevention",
    "test_unannounced",
    "test_stored_secrets",
    "honest_work",
    "leak_is_tied",
    "overlapping",
    "has_privilege",
    "containers_paths",
)
SYSTEMD = ("systemd",)  # has a guest boot with it, and test the units
ARCHIVE = ("archive",)  # has a guest with no library run the demo from the archive
BENCH = ("bench",)  # has a guest run the benchmark
BENCH_PATIENCE_SECONDS = 7200
# One instruction takes one nanosecond of the guest's time, so that its clocks count instructions.
COUNT_INSTRUCTIONS = "-icount shift=0,sleep=off -rtc clock=vm"
# As Ubuntu and WSL2 boot.
WITHOUT_BPF_LSM = "lsm=landlock,lockdown,yama,apparmor"


@dataclass(frozen=True)
class Guest:
    machine: Machine
    version: str
    backend: str
    patterns: tuple[str, ...] = OF_THE_KERNEL
    without_bpf_lsm: bool = False

    @property
    def name(self) -> str:
        words = [self.version, self.backend]
        if self.machine != X86_64:
            words.append(self.machine.name)
        if self.without_bpf_lsm:
            words.append("without-bpf-lsm")
        if self.patterns in (SYSTEMD, ARCHIVE):
            words += self.patterns
        return "-".join(words)

    @property
    def disk(self) -> Path:
        return CACHE / f"{'bare-disk' if self.patterns == ARCHIVE else 'disk'}-{self.machine.name}"

    @property
    def is_possible(self) -> bool:
        """On arm64, Debian's 6.1 can't attach a program to a kernel function."""
        return (self.machine, self.version, self.backend) != (AARCH64, "6.1", "lsm")


GUESTS_OF_CI = [
    Guest(X86_64, "6.12", "lsm", OF_THE_BACK_END),
    Guest(X86_64, "6.1", "lsm"),
    Guest(X86_64, "6.1", "tracepoint"),
    Guest(X86_64, "6.1", "lsm", SYSTEMD),
    Guest(X86_64, "6.12", "lsm", ARCHIVE),
]
OTHER_GUESTS = [
    Guest(X86_64, "6.12", "tracepoint"),
    Guest(X86_64, "6.12", "lsm", without_bpf_lsm=True),
    Guest(AARCH64, "6.12", "lsm"),
    Guest(AARCH64, "6.1", "tracepoint"),
    Guest(AARCH64, "6.12", "tracepoint"),
    Guest(AARCH64, "6.12", "lsm", SYSTEMD),
    Guest(AARCH64, "6.12", "lsm", ARCHIVE),
]


def build_disks(guests: list[Guest]) -> None:
    for disk in {guest.disk for guest in guests}:
        users = [guest for guest in guests if guest.disk == disk]
        machine = users[0].machine
        folders = {guest.version: kernels.fetch(guest.version, machine) for guest in users}
        if users[0].patterns == ARCHIVE:
            bare.build(disk, machine)
        else:
            image.build(disk, machine, folders, {pattern for guest in users for pattern in guest.patterns})


def boot(guest: Guest) -> tuple[bool, str]:
    options = f"KERNEL={guest.version} BACKEND={guest.backend} PATTERNS={','.join(guest.patterns)}"
    if guest.without_bpf_lsm:
        options += f" {WITHOUT_BPF_LSM}"
    seconds, hardware = (
        (BENCH_PATIENCE_SECONDS, COUNT_INSTRUCTIONS) if guest.patterns == BENCH else (PATIENCE_SECONDS, "")
    )
    log = CACHE / f"{guest.name}.log"

    began = time.monotonic()
    passed = guest.machine.boot(
        kernels.fetch(guest.version, guest.machine), guest.disk, options, log, seconds, hardware
    )
    output = log.read_text(errors="replace")
    if not passed:
        return False, f"{output}vmtest: {guest.name} FAILED, or the kernel warned\n"
    summary = "".join(re.findall(r"^(?:vmtest: Linux|skip |emulated: |\d+ passed).*\n", output, re.M))
    return True, f"{summary}vmtest: {guest.name} took {time.monotonic() - began:.0f} s\n"


def choose_guests(options: argparse.Namespace) -> list[Guest]:
    if options.all:
        return OTHER_GUESTS + GUESTS_OF_CI
    if not (options.arch or options.kernel or options.backend or options.k or options.without_bpf_lsm):
        return GUESTS_OF_CI
    guests = [
        Guest(
            MACHINES[options.arch or X86_64.name],
            version,
            backend,
            tuple(options.k) or OF_THE_KERNEL,
            options.without_bpf_lsm,
        )
        for backend in options.backend or BACKENDS
        for version in options.kernel or kernels.PACKAGES
    ]
    return [guest for guest in guests if guest.is_possible]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="boot the guests of CI and all the others")
    parser.add_argument("--arch", choices=MACHINES)
    parser.add_argument("--kernel", choices=kernels.PACKAGES, action="append")
    parser.add_argument("--backend", choices=BACKENDS, action="append")
    parser.add_argument("--without-bpf-lsm", action="store_true", help=f"boot with {WITHOUT_BPF_LSM}")
    parser.add_argument("-k", action="append", default=[], help="run only the tests with this in their name")
    options = parser.parse_args()
    guests = choose_guests(options)
    if not guests:
        parser.error("that kernel can't run that back end on that architecture")

    build_disks(guests)
    passed = True
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for good, text in pool.map(boot, guests):
            print(text, end="", flush=True)
            passed &= good
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
