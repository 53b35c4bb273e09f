"""Runs the tests in some folders, or those that match -k, and ends with a count."""

import argparse
import signal
import sys
import time
import unittest
from pathlib import Path


class TimedResult(unittest.TextTestResult):
    began = 0.0
    patience = 0

    def startTest(self, test: unittest.TestCase) -> None:
        self.began = time.monotonic()
        signal.alarm(self.patience)
        unittest.TestResult.startTest(self, test)

    def stopTest(self, test: unittest.TestCase) -> None:
        signal.alarm(0)
        failed = any(test.id() in each.id() for each, _ in self.failures + self.errors)
        reasons = [reason for each, reason in self.skipped if each is test]
        outcome = "FAIL" if failed else "skip" if reasons else "ok  "
        name = test.id().split(".")[-1].removeprefix("test_")
        print(f"{outcome} {time.monotonic() - self.began:5.1f}s  {name}", *reasons, flush=True)


def give_up(*_: object) -> None:
    signal.alarm(5)  # its clean-up may hang too
    raise AssertionError(f"it has not ended within {TimedResult.patience} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("-k", action="append")
    parser.add_argument("--patience", type=int, default=900, help="seconds after which a test counts as hung")
    options = parser.parse_args()
    TimedResult.patience = options.patience
    signal.signal(signal.SIGALRM, give_up)
    sys.warnoptions.append("default")  # keeps unittest from turning on warnings about unclosed files
    suite = unittest.TestSuite()
    for folder in options.folders:
        loader = unittest.TestLoader()
        loader.testNamePatterns = [f"*{pattern}*" for pattern in options.k] if options.k else None
        suite.addTest(loader.discover(str(Path(__file__).parents[1] / folder)))
    result = unittest.TextTestRunner(sys.stdout, verbosity=0, resultclass=TimedResult).run(suite)
    failed = len({getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors})
    passed = result.testsRun - failed - len(result.skipped)
    print(f"{passed} passed, {failed} failed" + (f", {len(result.skipped)} skipped" if result.skipped else ""))
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
