"""Takes sessions out of the hook's default log."""

import os
import re
import sys
from collections.abc import Callable

from supervise.storage.files import cannot_write
from supervise.storage.folders import hook_log

# An entry's further lines are indented.
_ENTRY_START = re.compile(rb"(?m)^(?=RUN-REPORT )")


def remove_entries(is_unwanted: Callable[[str], bool]) -> None:
    """In place and under the lock that hooks take, so that none of their entries is lost meanwhile."""
    path = hook_log()
    if not os.path.isfile(path):
        return
    try:
        with open(path, "r+b") as log:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(log, fcntl.LOCK_EX)
            entries = _ENTRY_START.split(log.read())
            log.seek(0)
            log.writelines(entry for entry in entries if not is_unwanted(entry.decode(errors="replace")))
            log.truncate()
    except OSError as error:
        raise cannot_write(path, error) from None
