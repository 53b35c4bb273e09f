"""Runs the live scenarios in QEMU, on Debian's kernels and both back ends."""

import argparse
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import image
import kernels

CACHE = image.CHECKOUT / "build/vm"
BACKENDS = ["lsm", "tracepoint"]
PATIENCE_SECONDS = 1800
# What depends on the kernel. `-k test` runs the rest too.
OF_THE_KERNEL = [
    "test_sensor",
    "test_seen",
    "many_decoys",
    "a_suspend",
    "when_idle",
    "honest_work",
    "test_contain",
    "leak_is_tied",
    "overlapping",
    "on_the_spot",
    "test_pods",
    "has_privilege",
    "containers_paths",
]
SYSTEMD = ["systemd"]  # has a guest boot with it, and test the units
CLIENT = ["client"]  # has a guest run a real client, at the keyboard
BENCH = ["bench"]  # has a guest run the benchmark
BENCH_PATIENCE_SECONDS = 7200
# One instruction takes one nanosecond of the guest's time, so that its clocks count instructions.
COUNT_INSTRUCTIONS = ["-icount", "shift=0,sleep=off", "-rtc", "clock=vm"]
KERNEL_WARNING = re.compile(r"^\[ *\d+\.\d+\] .*(WARNING:|BUG:|Oops|Call Trace|[Kk]ernel panic|detected stalls)", re.M)


def boot(version: str, backend: str, patterns: list[str]) -> tuple[bool, str]:
    options = (
        f"console=ttyS0 loglevel=5 root=/dev/nvme0n1 rw rootwait init=/init panic=-1 mitigations=off "
        f"KERNEL={version} BACKEND={backend} PATTERNS={','.join(patterns)}"
    )
    command = [
        "timeout",
        str(BENCH_PATIENCE_SECONDS if patterns == BENCH else PATIENCE_SECONDS),
        "qemu-system-x86_64",
        "-accel",
        "tcg",
        "-cpu",
        "max",
        "-nic",
        "none",
        "-smp",
        "1",
        "-m",
        "2048",
        "-nodefaults",
        "-display",
        "none",
        "-serial",
        "stdio",
        "-no-reboot",
        "-kernel",
        str(CACHE / version / "vmlinuz"),
        "-append",
        options,
        "-drive",
        f"file={CACHE / 'disk'},format=raw,if=none,id=disk,snapshot=on",
        "-device",
        "nvme,drive=disk,serial=vmtest",
        *(COUNT_INSTRUCTIONS if patterns == BENCH else []),
    ]
    log = CACHE / f"{version}-{backend}{'-systemd' * (patterns == SYSTEMD)}.log"
    with log.open("wb") as file:
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    output = log.read_text(errors="replace")
    if "vmtest: exit status 0" in output and not KERNEL_WARNING.search(output):
        return True, "".join(re.findall(r"^(?:vmtest: Linux|skip |emulated: |\d+ passed).*\n", output, re.M))
    return False, f"{output}vmtest: {version} with {backend} FAILED, or the kernel warned\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernel", choices=kernels.PACKAGES, action="append")
    parser.add_argument("--backend", choices=BACKENDS, action="append")
    parser.add_argument("-k", action="append", default=[], help="run only the tests with this in their name")
    options = parser.parse_args()
    folders = {version: kernels.fetch(version, CACHE) for version in options.kernel or kernels.PACKAGES}
    image.build(CACHE / "disk", folders, with_client=options.k == CLIENT, with_bench=options.k == BENCH)
    passed = True
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        guests = [
            pool.submit(boot, version, backend, options.k or OF_THE_KERNEL)
            for backend in options.backend or BACKENDS
            for version in folders
        ]
        if not options.k:
            guests.append(pool.submit(boot, min(folders), "lsm", SYSTEMD))
        for guest in guests:
            good, text = guest.result()
            print(text, end="", flush=True)
            passed &= good
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
