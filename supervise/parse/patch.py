"""Unified diffs, counted as `git apply --numstat` counts them.

A hunk's header says how many lines it holds. That, and not how a line begins, tells a body line `--- x` from a header.
"""

import codecs
import io
import re
from itertools import islice
from operator import itemgetter

from msgspec import Struct

from supervise.base.measured import Measured, Unavailable, broken
from supervise.base.secrets import mask

_GIT_HEADER = b"diff --git "
# One unquoted path without spaces, twice.
_PLAIN_HEADER = re.compile(rb"diff --git a/(\S+) b/\1\r?\n")
_HUNK = re.compile(rb"@@ -\d+(?:,(\d{1,12}))? \+\d+(?:,(\d{1,12}))? @@")
_CHANGE_WITHOUT_HUNK = re.compile(rb"\n(new |deleted file |rename to |copy to |Binary files |GIT binary )")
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
    is_new: bool = False
    # Where its hunks lie in the patch.
    hunks_start: int = 0
    hunks_end: int = 0


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def read_patch(data: bytes, name: str) -> Measured[list[FileChange]]:
    changes: list[FileChange] = []
    in_git_header = False
    at = header_at = 0
    while at < len(data):
        line, after = _line(data, at)
        if line.startswith(_GIT_HEADER):
            changes.append(FileChange(_git_header_path(line)))
            in_git_header, header_at = True, at
        elif line.startswith(b"@@ -") and changes:
            end = _count_hunk(data, line, after, changes[-1])
            if end is None:
                number = data.count(b"\n", 0, at) + 1
                return broken(f"{name} is cut off or damaged in the hunk at line {number}")
            changes[-1].hunks_start, changes[-1].hunks_end = changes[-1].hunks_start or at, end
            after, in_git_header = end, False
        elif in_git_header and line.startswith(b"new file "):
            changes[-1].is_new = True
        elif in_git_header and line.startswith((b"rename to ", b"copy to ")):
            changes[-1].path = _path(line.split(b" ", 2)[2])
        elif line.startswith(b"--- ") and data.startswith(b"+++ ", after):
            new, after = _line(data, after)
            path = _path((line if new[4:].startswith(b"/dev/null") else new)[4:].partition(b"\t")[0], prefixed=True)
            if not in_git_header:
                changes.append(FileChange(path, is_new=line.startswith(b"--- /dev/null")))
            if not data.startswith(b"@@ -", after):
                return broken(f"{name} is cut off or damaged after the header of {path}")
        at = after
    if not changes and data.strip():
        return broken(f"{name} is not a unified diff")
    if in_git_header and not _CHANGE_WITHOUT_HUNK.search(data, header_at):
        return broken(f"{name} is cut off or damaged after the header of {changes[-1].path}")
    return changes


def changed_paths(data: bytes) -> list[str] | None:
    """The paths a patch changes, without counting its lines where its headers say enough; None if it is no patch."""
    paths, at = [], 0
    while header := _PLAIN_HEADER.match(data, at):
        paths.append(header[1].decode(errors="replace"))
        at = data.find(b"\ndiff --git ", at) + 1
        if not at:
            return paths
    changes = read_patch(data, "")
    return None if isinstance(changes, Unavailable) else [change.path for change in changes]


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
    lines = io.BytesIO(data)
    lines.seek(at)
    signs = bytearray()
    # The body has at least this many lines left. Taking them in bulk is several times faster than one by one.
    while (old > 0 or new > 0) and (first_bytes := bytes(map(itemgetter(0), islice(lines, max(old, new))))):
        signs += first_bytes
        notes = first_bytes.count(b"\\")
        old -= len(first_bytes) - first_bytes.count(b"+") - notes
        new -= len(first_bytes) - first_bytes.count(b"-") - notes
    # An editor may have stripped the space from an empty line of context.
    if old or new or signs.translate(None, b"+- \\\r\n"):
        return None
    change.added += signs.count(b"+")
    change.removed += signs.count(b"-")
    return lines.tell()


def _git_header_path(line: bytes) -> str:
    """The new path of `diff --git a/x b/x`. Unless a rename line follows, both halves are equally long."""
    both = line[len(_GIT_HEADER) :]
    old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
    return _path(new, prefixed=old != new)


def _path(spelled: bytes, *, prefixed: bool = False) -> str:
    if spelled.startswith(b'"') and spelled.endswith(b'"'):
        spelled = re.sub(rb"\\([0-3][0-7]{2}|[abfnrtv\"\\])", _unescape, spelled[1:-1])
    path = spelled.decode(errors="replace")
    return mask(path.partition("/")[2] or path if prefixed else path)


def _unescape(escape: re.Match[bytes]) -> bytes:
    return codecs.decode(escape[0], "unicode_escape").encode("latin-1")
