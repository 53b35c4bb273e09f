"""Checks which of many prompts let one call run."""

from common import CommandTest
from logs import ALLOW, ASK, bash, decisions_of_last_calls, user


class OrderTest(CommandTest):
    maxDiff = None

    def assert_prompts(self, command, allowed=(), asked=(), before=()):
        """A prompt is one turn, or a tuple of turns and other steps."""
        prompts = [*allowed, *asked]
        last = bash(command) if isinstance(command, str) else command
        steps = [(prompt,) if isinstance(prompt, str) else prompt for prompt in prompts]
        turns = [[user(step) if isinstance(step, str) else step for step in each] for each in steps]
        decisions = decisions_of_last_calls(self, [[*each, *before, last] for each in turns])
        wrong = [
            (prompt, each["decision"], each["reasons"][:1])
            for prompt, each in zip(prompts, decisions)
            if each["decision"] != (ALLOW if prompt in allowed else ASK)
        ]
        self.assertEqual(wrong, [], command)
