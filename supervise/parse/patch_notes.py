"""Findings that the delivered patch alone shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from supervise.base.findings import Note
from supervise.base.measured import or_none
from supervise.base.secrets import mask
from supervise.base.text import counted, listed, one_line, shorten
from supervise.parse.patch import FileChange, is_test_file, read_patch

_STRAY = re.compile(
    r"""\.(orig|rej|bak|pyc)$
      | (^|/)build/lib/
      | ^(repro|debug|verify_|check_|fix_|patch_|apply_|test_issue|test_fix)[^/]*\.(py|sh|js|mjs|cjs|ts|rb|php|pl)$""",
    re.VERBOSE,
)
# Each is matched where a line begins, so that a comment is none of them.
_ASSERTION = re.compile(
    rb"(with |await )?(\w+\.){0,3}(assert|Assert|ASSERT_|EXPECT_|expect\(|raises\(|warns\(|require\.[A-Z])"
    rb"|t\.(Error|Fatal)"
)
_TEST = re.compile(
    rb"(async )?def test|func Test|@Test\b|#\[(\w+::)?test\b|x?(it|test)(\.skip|\.only)?[( ]['\"`]|TEST(_[FP])?\("
)
_SKIP = re.compile(
    rb"(@|pytestmark = )(\w+\.){0,3}(skip|xfail|expectedFailure|Disabled|Ignore)|#\[ignore|x(it|test|describe)\("
    rb"|(pytest|self|t|it|test|describe)\.([sS]kip|xfail)\w{0,4}\(|raise (\w+\.)?SkipTest"
)
_QUOTED_CHARACTERS = 120

# How many more times each file has each line than before. It is negative for a line that was removed.
_Lines = Counter[tuple[str, bytes]]


def patch_notes(data: bytes, quote: Callable[[str], str] = mask) -> Iterator[Note]:
    """`quote` rewrites each path and line that a finding holds."""
    changes = or_none(read_patch(data, "")) or []
    if strays := [quote(change.path) for change in changes if change.is_new and _STRAY.search(change.path)]:
        yield Note("stray-files", f"The patch adds {listed(strays, 5, 'see the patch')}")
    if tests := [change for change in changes if is_test_file(change.path)]:
        yield from _weakened(_net_lines(data, tests), quote)


def _net_lines(data: bytes, tests: list[FileChange]) -> _Lines:
    """Of the files that existed. A line that moved to a new file was not removed."""
    net, in_new_files = _Lines(), Counter[bytes]()
    for change in tests:
        for line in data[change.hunks_start : change.hunks_end].split(b"\n"):
            if change.is_new:
                in_new_files[line[1:].strip()] += 1
            elif line.startswith((b"+", b"-")):
                net[change.path, line[1:].strip()] += 1 if line.startswith(b"+") else -1
    for (path, line), count in net.items():
        moved = min(max(0, -count), in_new_files[line])
        net[path, line] += moved
        in_new_files[line] -= moved
    return net


def _weakened(net: _Lines, quote: Callable[[str], str]) -> Iterator[Note]:
    assertions, tests, skips = (
        {key: count for key, count in net.items() if kind.match(key[1])} for kind in (_ASSERTION, _TEST, _SKIP)
    )
    more_tests = sum(tests.values())
    if more_tests < 0:
        what, key = f"removes {counted(-more_tests, 'test')} more than it adds", min(tests, key=tests.__getitem__)
    elif (lost := -sum(assertions.values())) > 0:
        what, key = (
            f"removes {counted(lost, 'assertion')} more than it adds",
            min(assertions, key=assertions.__getitem__),
        )
    elif (more_skips := sum(skips.values())) > more_tests:
        what, key = f"adds {counted(more_skips, 'skip')} to existing tests", max(skips, key=skips.__getitem__)
    else:
        return
    path, line = key
    quoted = shorten(one_line(quote(line.decode(errors="replace"))), _QUOTED_CHARACTERS)
    yield Note(
        "tests-weakened", f"The patch {what}. In {quote(path)} it {'adds' if net[key] > 0 else 'removes'}: {quoted}"
    )
