"""The test runner itself, on the live scenarios of a host that refuses to run them."""

import os
import subprocess
import sys
import unittest


def run(*options):
    environment = {**os.environ, "SANDBOX_REFUSED": "the kernel says no"}
    line = [sys.executable, "-m", "rig.runner", "live", *options]
    return subprocess.run(line, env=environment, text=True, capture_output=True)


def skipped(*options):
    return sorted(line.split()[2] for line in run(*options).stdout.splitlines() if line.startswith("skip "))


class Runner(unittest.TestCase):
    def test_a_refusal_by_the_host_shows_as_a_skip_with_its_reason(self):
        done = run("-k", "test_join.Join.test_a_leak_is_tied")
        self.assertRegex(done.stdout, r"skip .* a_leak_is_tied\w+ the kernel says no\n")
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (0, "0 passed, 0 failed, 1 skipped"))

    def test_jobs_run_each_test_once(self):
        self.assertEqual(skipped("--jobs", "3"), skipped())

    def test_the_two_guests_of_one_kernel_divide_the_marked_tests_between_them(self):
        first, further = skipped("--mark", "kernel"), skipped("--mark", "backend", "--without-mark", "kernel")
        self.assertTrue(first and further)
        self.assertEqual(sorted(first + further), skipped("--mark", "backend"))

    def test_a_pattern_that_matches_nothing_fails(self):
        self.assertEqual(run("-k", "no such test").returncode, 1)
