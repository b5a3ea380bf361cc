"""Patch statistics equal those of `git apply --numstat`."""

import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import supervise as library

from kit import tool
from runs import diff, write

NAMES = ["a.py", "b c.txt", "café.md", "tests/test_a.py", 'q"uote', "d/e/f.go"]
LINES = ["", " ", "x", "y", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No newline", "cr\r", "a\x0cb"]
texts = st.builds(
    lambda body, end: "\n".join(body) + end, st.lists(st.sampled_from(LINES)), st.sampled_from(["", "\n"])
)
trees = st.dictionaries(st.sampled_from(NAMES), texts | st.just("\0binary"))


@given(trees, trees, st.sampled_from([[], ["--binary"], ["-U0"], ["--no-renames"], ["-C", "--find-copies-harder"]]))
def test_generated_edits(before, after, flags):
    with tempfile.TemporaryDirectory() as folder:

        def git(*args, given=None):
            command = [tool("git", "install git"), *args]
            return subprocess.run(command, cwd=folder, input=given, capture_output=True, check=True).stdout

        def committed(files):
            git("rm", "-rfq", "--ignore-unmatch", ".")
            write(Path(folder), files)
            git("add", "-A")
            return git("write-tree").decode().strip()

        git("init", "-q")
        patch = git("diff", *flags, committed(before), committed(after))
        listed = git("apply", "--numstat", "-z", "--allow-empty", given=patch).decode()
    rows = [row.replace("-\t-", "0\t0").split("\t") for row in listed.split("\0") if row]
    assert library.parse_patch(patch).model_dump() == {
        "files": len(rows),
        "linesAdded": sum(int(row[0]) for row in rows),
        "linesRemoved": sum(int(row[1]) for row in rows),
        "testFilesTouched": [row[2] for row in rows if row[2].startswith("tests/")],
    }


@pytest.mark.parametrize("encode", [lambda text: text.replace("\n", "\r\n").encode("utf-16"), str.encode])
def test_a_patch_that_powershell_redirected_or_git_mailed(encode):
    mailed = "Subject: fix\n\n---\n a.py | 2 ++\n\n" + diff("a.py", 2) + "-- \n2.39.5\n"
    assert library.parse_patch(encode(mailed)).lines_added == 2


@pytest.mark.parametrize(
    "text", [diff("a.py", 3)[:-5], "<html>502</html>", diff("a.py").split("@@")[0], diff("a.py")[:20]]
)
def test_a_cut_off_patch_has_no_statistics(text):
    assert isinstance(library.parse_patch(text), library.Unavailable)
