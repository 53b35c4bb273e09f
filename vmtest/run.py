"""Runs the live scenarios in QEMU, on Debian's kernels and both back ends.

With no option it boots the guests of CI. --guests picks another list, and any other option describes guests instead.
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
from rig import marks

BACKENDS = ["lsm", "tracepoint"]
PATIENCE_SECONDS = 1800
# What a guest can do. `init` has the command for each.
SUITES = {
    "live": "the live scenarios",
    "systemd": "boot with systemd, and test the units",
    "archive": "run the demo from the archive, on a root with no library",
    "client": "run Codex on a terminal",
    "bench": "run the benchmark",
}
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
    suite: str = "live"
    mark: str = marks.KERNEL  # which scenarios it runs; with "" it runs all
    without_mark: str = ""
    patterns: tuple[str, ...] = ()
    without_bpf_lsm: bool = False

    @property
    def name(self) -> str:
        words = [self.version, self.backend]
        if self.machine != X86_64:
            words.append(self.machine.name)
        if self.without_bpf_lsm:
            words.append("without-bpf-lsm")
        if self.suite != "live":
            words.append(self.suite)
        elif self.mark:
            words.append(self.mark)
        return "-".join(words)

    @property
    def disk(self) -> Path:
        return CACHE / f"{'bare-disk' if self.suite == 'archive' else 'disk'}-{self.machine.name}"

    @property
    def is_possible(self) -> bool:
        """On arm64, Debian's 6.1 can't attach a program to a kernel function."""
        return (self.machine, self.version, self.backend) != (AARCH64, "6.1", "lsm")


# In each list the slowest come first, so that no core is left idle at the end.
FIRST_GUESTS = [Guest(X86_64, "6.12", "lsm")]
FURTHER_GUESTS_OF_CI = [
    Guest(X86_64, "6.12", "lsm", mark=marks.BACKEND, without_mark=marks.KERNEL),
    Guest(X86_64, "6.1", "lsm"),
    Guest(X86_64, "6.1", "tracepoint"),
    Guest(X86_64, "6.1", "lsm", "systemd"),
    Guest(X86_64, "6.12", "lsm", "archive"),
]
OTHER_GUESTS = [
    Guest(X86_64, "6.12", "tracepoint"),
    Guest(X86_64, "6.12", "lsm", without_bpf_lsm=True),
    Guest(AARCH64, "6.12", "lsm"),
    Guest(AARCH64, "6.1", "tracepoint"),
    Guest(AARCH64, "6.12", "tracepoint"),
    Guest(AARCH64, "6.12", "lsm", "systemd"),
    Guest(AARCH64, "6.12", "lsm", "archive"),
]
LISTS = {
    "first": FIRST_GUESTS,
    "further": FURTHER_GUESTS_OF_CI,
    "ci": FIRST_GUESTS + FURTHER_GUESTS_OF_CI,
    "all": OTHER_GUESTS + FIRST_GUESTS + FURTHER_GUESTS_OF_CI,
}


def build_disks(guests: list[Guest]) -> None:
    for disk in {guest.disk for guest in guests}:
        users = [guest for guest in guests if guest.disk == disk]
        machine = users[0].machine
        folders = {guest.version: kernels.fetch(guest.version, machine) for guest in users}
        if users[0].suite == "archive":
            bare.build(disk, machine)
        else:
            image.build(disk, machine, folders, {guest.suite for guest in users})


def boot(guest: Guest) -> tuple[bool, str]:
    options = f"KERNEL={guest.version} BACKEND={guest.backend} SUITE={guest.suite} MARK={guest.mark}"
    options += f" WITHOUT_MARK={guest.without_mark} PATTERNS={','.join(guest.patterns)}"
    if guest.without_bpf_lsm:
        options += f" {WITHOUT_BPF_LSM}"
    seconds, hardware = (
        (BENCH_PATIENCE_SECONDS, COUNT_INSTRUCTIONS) if guest.suite == "bench" else (PATIENCE_SECONDS, "")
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
    described = options.arch, options.kernel, options.backend, options.suite, options.k, options.without_bpf_lsm
    if not any(described):
        return LISTS[options.guests]
    guests = [
        Guest(
            MACHINES[options.arch or X86_64.name],
            version,
            backend,
            options.suite or "live",
            mark="" if options.k else marks.KERNEL,
            patterns=tuple(options.k),
            without_bpf_lsm=options.without_bpf_lsm,
        )
        for backend in options.backend or BACKENDS
        for version in options.kernel or kernels.PACKAGES
    ]
    return [guest for guest in guests if guest.is_possible]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guests", choices=LISTS, default="ci", help="`make test` boots the first; CI the further too")
    parser.add_argument("--suite", choices=SUITES, help="; ".join(map(": ".join, SUITES.items())))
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
