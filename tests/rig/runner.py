"""Runs the tests in some folders, or those that match -k or have a mark, and ends with a count."""

import argparse
import os
import re
import signal
import struct
import subprocess
import sys
import time
import unittest
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import marks

TESTS = Path(__file__).parents[1]
SANDBOX = str(TESTS / "rig/sandbox")
TICKET = struct.Struct("H")  # the number of a test, as it lies in the queue
COUNT_LINE = re.compile(r"\d+ passed, \d+ failed(, \d+ skipped)?")


class TimedResult(unittest.TextTestResult):
    began = 0.0
    patience = 0

    def startTest(self, test: unittest.TestCase) -> None:
        self.began = time.monotonic()
        signal.alarm(self.patience)
        unittest.TestResult.startTest(self, test)

    def stopTest(self, test: unittest.TestCase) -> None:
        signal.alarm(0)
        failed = any(getattr(each, "test_case", each) is test for each, _ in self.failures + self.errors)
        reasons = [reason for each, reason in self.skipped if each is test]
        outcome = "FAIL" if failed else "skip" if reasons else "ok  "
        name = test.id().split(".")[-1].removeprefix("test_")
        print(f"{outcome} {time.monotonic() - self.began:5.1f}s  {name}", *reasons, flush=True)


class LazySuite(unittest.TestSuite):
    """Takes each test from an iterator only when the one before has ended."""

    _cleanup = False

    def __init__(self, tests: Iterable[unittest.TestCase]) -> None:
        super().__init__()
        self.tests = tests

    def __iter__(self) -> Iterator[unittest.TestCase]:
        return iter(self.tests)


def give_up(*_: object) -> None:
    signal.alarm(5)  # its clean-up may hang too
    raise AssertionError(f"it has not ended within {TimedResult.patience} s")


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from flatten(each) if isinstance(each, unittest.TestSuite) else [each]


def choose_tests(options: argparse.Namespace) -> list[unittest.TestCase]:
    tests: list[unittest.TestCase] = []
    for folder in options.folders:
        loader = unittest.TestLoader()
        loader.testNamePatterns = [f"*{pattern}*" for pattern in options.k] if options.k else None
        tests += flatten(loader.discover(str(TESTS / folder)))
        # A file that can't be imported has no marks, and would be left out in silence.
        if loader.errors:
            raise SystemExit("\n".join(map(str, loader.errors)))
    tests = [test for test in tests if not options.mark or options.mark in marks.marks_of(test)]
    tests = [test for test in tests if options.without_mark not in marks.marks_of(test)]
    # Those with a sensor of their own come last, since they may unload the shared one.
    return sorted(tests, key=lambda test: not marks.may_share_sensor(test))


def take_from_queue(tests: list[unittest.TestCase], queue: int) -> Iterator[unittest.TestCase]:
    os.set_inheritable(queue, False)
    while ticket := os.read(queue, TICKET.size):
        yield tests[TICKET.unpack(ticket)[0]]


def run_here(tests: Iterable[unittest.TestCase]) -> Counter[str]:
    signal.signal(signal.SIGALRM, give_up)
    sys.warnoptions.append("default")  # keeps unittest from turning on warnings about unclosed files
    result = unittest.TextTestRunner(sys.stdout, verbosity=0, resultclass=TimedResult).run(LazySuite(tests))
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    return Counter(passed=max(result.testsRun - failed - skipped, 0), failed=failed, skipped=skipped)


def sandbox_command() -> list[str]:
    """The words that start a job in a sandbox. If the host refuses one, they tell the scenarios why, to skip."""
    trial = subprocess.run([SANDBOX, "true"], text=True, stderr=subprocess.PIPE)
    refusal = re.search(r".*(needs root|unshare failed).*", trial.stderr)
    return ["env", f"SANDBOX_REFUSED={refusal[0]}"] if refusal else [SANDBOX]


def run_job(command: list[str], queue: int) -> Counter[str]:
    """Passes on what one job prints, except its count. A job that ends without one has failed."""
    count = Counter(failed=1)
    line = [*command, "-m", "rig.runner", *sys.argv[1:], "--queue", str(queue)]
    with subprocess.Popen(line, pass_fds=[queue], stdout=subprocess.PIPE, text=True, errors="replace") as job:
        for text in job.stdout or ():
            if COUNT_LINE.fullmatch(text.strip()):
                count = Counter({word: int(number) for number, word in re.findall(r"(\d+) (\w+)", text)})
            else:
                print(text, end="", flush=True)
    return count


def run_in_jobs(test_count: int, options: argparse.Namespace) -> Counter[str]:
    """Each job finds the same list of tests, and takes their numbers from one pipe until it is empty."""
    queue, filler = os.pipe()
    os.write(filler, b"".join(map(TICKET.pack, range(test_count))))
    os.close(filler)

    command = [*sandbox_command(), "python3"] if options.sandbox else [sys.executable]
    jobs = min(options.jobs, test_count)
    with ThreadPoolExecutor(jobs) as pool:
        return sum(pool.map(run_job, [command] * jobs, [queue] * jobs), Counter())


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("-k", action="append", help="run only the tests with this in their name")
    parser.add_argument("--mark", choices=[marks.KERNEL, marks.BACKEND], help="run only the tests with this mark")
    parser.add_argument("--without-mark", choices=[marks.KERNEL, marks.BACKEND], help="leave out those with this one")
    parser.add_argument("--jobs", type=int, default=1, help="how many tests run at once")
    parser.add_argument("--sandbox", action="store_true", help="start each job in a sandbox of its own")
    parser.add_argument("--patience", type=int, default=900, help="seconds after which a test counts as hung")
    parser.add_argument("--queue", type=int, help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    TimedResult.patience = options.patience
    tests = choose_tests(options)
    if not tests:
        raise SystemExit("No test matches.")

    if options.queue is not None:
        count = run_here(take_from_queue(tests, options.queue))
    elif options.jobs > 1 or options.sandbox:
        count = run_in_jobs(len(tests), options)
    else:
        count = run_here(tests)
    skipped = f", {count['skipped']} skipped" if count["skipped"] else ""
    print(f"{count['passed']} passed, {count['failed']} failed{skipped}")
    return 1 if count["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
