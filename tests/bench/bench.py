"""Times a compile bare and under `sidelight run`, interleaved. It is a benchmark, not a test."""

import statistics
import subprocess
import time

from rig.world import BUILD, PROJECT, World

ROUNDS = 9


def timed(line):
    began = time.perf_counter()
    subprocess.run(line, cwd=PROJECT, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def main():
    world = World()
    world.as_user(
        f"cp -r {BUILD.parent}/Makefile {BUILD.parent}/bpf {BUILD.parent}/correlator {BUILD.parent}/userspace {BUILD.parent}/tests ."
    )
    work = ["bash", "-c", "rm -rf build; make -j$(nproc) programs"]
    bare = ["setpriv", "--reuid", "dev", "--regid", "dev", "--clear-groups", *work]
    series = {"bare": bare, "sidelight": [*world.run_line(), *work], "bare again": bare}
    times = {name: [] for name in series}
    timed(bare)
    for _ in range(ROUNDS):
        for name, line in series.items():
            times[name].append(timed(line))
    for name, each in times.items():
        print(
            f"{name:12} median {statistics.median(each):.3f} s  ({min(each):.3f} to {max(each):.3f})  "
            f"{statistics.median(each) / statistics.median(times['bare']):.3f}x"
        )


if __name__ == "__main__":
    main()
