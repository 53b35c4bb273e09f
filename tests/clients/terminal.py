"""A program on a pseudo-terminal, typed into as a person would."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import threading
import time

from rig.scenario import IN_VM, eventually
from rig.world import PROJECT

SLOWNESS = 6 if IN_VM else 1
ESCAPES = re.compile(r"\x1b(\[[0-9;?<>=]*[ -/]*[@-~]|[\]P_].*?(\x07|\x1b\\)|.)", re.S)
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, line, environment):
        self.fd, other_end = pty.openpty()
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", 60, 220, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *line],
            cwd=PROJECT,
            env={"TERM": "xterm-256color", "LANG": "C.UTF-8", **environment},
            **dict.fromkeys(("stdin", "stdout", "stderr"), other_end),
        )
        os.close(other_end)
        self.output = b""
        self.is_closing = False
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        try:
            while not self.is_closing:
                if not select.select([self.fd], [], [], 0.1)[0]:
                    continue
                chunk = os.read(self.fd, 65536)
                self.output += chunk
                for question, answer in ANSWERS.items():
                    if question in chunk:
                        os.write(self.fd, answer)
        except OSError:
            return

    def screen(self):
        """All that was shown since the last key, without the spaces and borders that layout adds."""
        return re.sub(r"[\s│┃]", "", ESCAPES.sub("", self.output.decode(errors="replace")))

    def wait(self, condition):
        try:
            eventually(condition, 25 * SLOWNESS)
        except AssertionError:
            raise AssertionError(
                f"waited in vain; the screen ends: {re.sub('[─-▟]', '', self.screen())[-1200:]}"
            ) from None

    def expect(self, pattern):
        self.wait(lambda: re.search(pattern, self.screen()))
        return re.search(pattern, self.screen())

    def press(self, keys):
        # Clients take keys that come too quickly for pasted text, and have no sign for being ready.
        time.sleep(0.5 * SLOWNESS)
        self.output = b""
        os.write(self.fd, keys.encode())

    def type(self, text):
        self.press(text)
        self.press("\r")

    def close(self):
        self.process.kill()
        self.process.wait()
        # A reader that is left would take the output of the next terminal with that descriptor.
        self.is_closing = True
        self.reader.join()
        os.close(self.fd)
