"""What a terminal is shown while a command works."""

import os
import pty
import re
import subprocess
from contextlib import suppress

from kit import FIXTURES, start


def test_long_work_is_shown_on_a_terminal_and_then_erased():
    ours, theirs = pty.openpty()
    process = start("report", "-", "--no-write", stdin=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    # The command cannot go on until it has its input.
    shown = os.read(ours, 100)
    output, _ = process.communicate((FIXTURES / "demo/refunds.jsonl").read_bytes())
    with suppress(OSError):
        while more := os.read(ours, 65536):
            shown += more
    os.close(ours)
    assert re.fullmatch(rb"(\rWorking, \d+ s)+\r +\r", shown)
    assert b"Working" not in output
    assert process.returncode == 0
