"""What a terminal or a CI log adds to the lines that a program prints."""

import codecs
import re

from msgspec import Raw

from supervise.base.lines import decode_or

COLOUR = rb"\x1b\[[0-9;]*[mK]"
# GitHub Actions and Jenkins begin each line with the time, and `gh run view --log` with the job and step before that.
_TIME = rb"\A(?:[^\t{]*\t[^\t{]*\t)?(?:\xef\xbb\xbf)?\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? "
_ADDED = re.compile(_TIME + b"|" + COLOUR)


def as_printed(line: bytes) -> bytes:
    """Without a log's time and colour codes. Files that were joined may each bring a byte order mark, too."""
    line = line.removeprefix(codecs.BOM_UTF8)
    return line if line.startswith(b'{"') and b"\x1b" not in line else _ADDED.sub(b"", line)


def json_in(line: bytes) -> bytes:
    """The JSON object that a line starts or ends with. Empty for a line of standard error."""
    line = as_printed(line)
    if line.startswith(b"{"):
        return line
    start = line.find(b'{"')
    return line[start:] if start > 0 and decode_or(line[start:], Raw, None) else b""
