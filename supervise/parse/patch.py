"""Unified diffs, counted as `git apply --numstat` counts them.

A hunk's header says how many lines it holds. That, and not how a line begins, tells a body line `--- x` from a header.
"""

import codecs
import re

from msgspec import Struct

from supervise.measured import Measured, Unavailable
from supervise.parse.lines import as_utf8

_GIT_HEADER = b"diff --git "
_HUNK = re.compile(rb"@@ -\d+(?:,(\d{1,12}))? \+\d+(?:,(\d{1,12}))? @@")
_TEST_FILE = re.compile(
    r"""(^|/)(
        (tests?|testing|spec|__tests__)/
      | (test_[^/]*\.(py|rb|c|cc|cpp) | conftest\.py | tests?\.py)$
      | [^/]*([._](test|spec)|_tests|_unittest)\.\w+$
      | ([^/]*[a-z0-9](Tests?|Spec|IT) | Test[A-Z][^/]*)\.(java|kt|scala|groovy|cs|swift|php|hs)$
    )""",
    re.VERBOSE,
)


class FileChange(Struct, gc=False):
    path: str
    added: int = 0
    removed: int = 0


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def read_patch(data: bytes, name: str) -> Measured[list[FileChange]]:
    data = as_utf8(data)
    changes: list[FileChange] = []
    in_git_header = False
    at = 0
    while at < len(data):
        line, after = _line(data, at)
        if line.startswith(_GIT_HEADER):
            changes.append(FileChange(_git_header_path(line)))
            in_git_header = True
        elif line.startswith(b"@@ -") and changes:
            end = _count_hunk(data, line, after, changes[-1])
            if end is None:
                number = data.count(b"\n", 0, at) + 1
                return Unavailable(f"{name} is cut off or damaged in the hunk at line {number}")
            after, in_git_header = end, False
        elif in_git_header and line.startswith((b"rename to ", b"copy to ")):
            changes[-1].path = _path(line.split(b" ", 2)[2])
        elif line.startswith(b"--- ") and data.startswith(b"+++ ", after):
            new, after = _line(data, after)
            path = _path((line if new[4:].startswith(b"/dev/null") else new)[4:].partition(b"\t")[0], prefixed=True)
            if not in_git_header:
                changes.append(FileChange(path))
            if not data.startswith(b"@@ -", after):
                return Unavailable(f"{name} is cut off or damaged after the header of {path}")
        at = after
    if not changes and data.strip():
        return Unavailable(f"{name} is not a unified diff")
    return changes


def changed_paths(data: bytes) -> list[str] | None:
    """The paths a patch changes, without counting its lines; None if it is no patch."""
    if not data.startswith(_GIT_HEADER) or b"\nrename to " in data or b"\ncopy to " in data:
        changes = read_patch(data, "")
        return None if isinstance(changes, Unavailable) else [change.path for change in changes]
    paths, at = [], 0
    while True:
        paths.append(_git_header_path(_line(data, at)[0]))
        at = data.find(b"\n" + _GIT_HEADER, at) + 1
        if not at:
            return paths


def _line(data: bytes, at: int) -> tuple[bytes, int]:
    """The line that starts here, and where the next one starts."""
    after = data.find(b"\n", at) + 1 or len(data)
    return data[at:after].rstrip(b"\r\n"), after


def _count_hunk(data: bytes, header: bytes, at: int, change: FileChange) -> int | None:
    """Adds a hunk's lines to its file and returns where it ends; None if the body does not fit the header."""
    sizes = _HUNK.match(header)
    if not sizes:
        return None
    old, new = int(sizes[1] or 1), int(sizes[2] or 1)
    # One split finds the body's lines at C speed; old + new bounds their number, but for "\ No newline" notes.
    window = data[at : at + _span(data, at, old + new + 2)]
    for line in window.split(b"\n", old + new + 2):
        if (old <= 0 and new <= 0) or at >= len(data):
            break
        sign = line[:1]
        if sign == b"+":
            new -= 1
            change.added += 1
        elif sign == b"-":
            old -= 1
            change.removed += 1
        elif sign in (b" ", b"", b"\r"):
            old -= 1
            new -= 1
        elif sign != b"\\":
            return None
        at += len(line) + 1
    return at if old == new == 0 else None


def _span(data: bytes, at: int, lines: int) -> int:
    """A length from `at` that holds this many whole lines, or all that is left."""
    size = lines * 64
    while at + size < len(data) and data.count(b"\n", at, at + size) < lines:
        size *= 2
    return size


def _git_header_path(line: bytes) -> str:
    """The new path of `diff --git a/x b/x`. Unless a rename line follows, both halves are equally long."""
    both = line[len(_GIT_HEADER) :]
    old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
    return _path(new, prefixed=old != new)


def _path(spelled: bytes, *, prefixed: bool = False) -> str:
    if spelled.startswith(b'"') and spelled.endswith(b'"'):
        spelled = re.sub(rb"\\([0-3][0-7]{2}|[abfnrtv\"\\])", _unescape, spelled[1:-1])
    path = spelled.decode(errors="replace")
    return path.partition("/")[2] or path if prefixed else path


def _unescape(escape: re.Match[bytes]) -> bytes:
    return codecs.decode(escape[0], "unicode_escape").encode("latin-1")
