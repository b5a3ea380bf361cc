"""Which commands may write, and what that and a person's refusal mean for a stuck loop."""

import pytest
from stuck_session import SESSION, line, uses

from supervise.readers.kit.tools import tool_use

from kit import as_json, codes, known, report, supervise
from runs import write


def tags_of(name, given):
    return tuple(tag for tag in tool_use(name, None, given).does if tag == "write")


WRITERS = [
    "sed -i 's/a/b/' pay.py",
    "cd /shop && sed -Ei.bak s/a/b/ pay.py",
    "echo x>pay.py",
    "pytest &> log",
    "ls 2>>'my errors'",
    "cat <<'EOF' > pay.py\nx = 1\nEOF",
    "cat <<EOF\nls\nEOF\nrm pay.py",
    "python fix.py",
    "python3 - <<EOF\nprint(1)\nEOF",
    "./configure",
    "grep -l a *.py | xargs -n 1 rm",
    "git checkout pay.py",
    "git stash; pytest",
    "pip install pay",
    "find . -name '*.pyc' -delete",
    "ls | tee files",
    "echo $(touch a)",
    "bash -lc 'ls && mv a b'",
    "ls " * 5000 + "> files",
]
READERS = [
    "",
    "sed -n '1,20p' pay.py",
    "grep -rn 'a > b; rm c' . 2>/dev/null | head",
    'echo "sed -i \\" > x"',
    "ls # then rm it > x",
    "cat <<'EOF'\nsed -i s/a/b/ pay.py > x\nEOF\nls",
    "git commit -m 'Use sed -i, and > for files'",
    'git commit -m "$(cat <<\'EOF\'\nSay "no" to 5" disks\nrm -r > x\nEOF\n)"',
    "git -C shop --no-pager diff",
    "TZ=UTC timeout 60 uv run python -m pytest -x 2>&1 \\\n | tail -5",
    "for f in *.py; do wc -l < $f >&2; done",
    "npm run test",
    "python --version",
    "/bin/bash -lc 'cat pay.py'",
]


@pytest.mark.parametrize("command", WRITERS + READERS, ids=lambda command: command[:30])
def test_whether_a_command_may_write(command):
    assert tags_of("Bash", {"command": command}) == (("write",) if command in WRITERS else ())


@pytest.mark.parametrize(
    ("name", "given", "tags"),
    [
        ("shell", {"command": ["bash", "-lc", "grep 'a > b' pay.py"]}, ()),
        ("shell", {"command": ["bash", "-lc", "echo 'a' > pay.py"]}, ("write",)),
        ("exec_command", {"cmd": "rm a"}, ("write",)),
        ("bash_command", {"keystrokes": "rm a\n"}, ("write",)),
        ("python", {"code": "print(1)"}, ("write",)),
        ("run_shell", "rm a", ("write",)),
        ("search", "rm a", ()),
        ("Grep", {"pattern": "a > b"}, ()),
    ],
)
def test_where_harnesses_put_the_command(name, given, tags):
    assert tags_of(name, given) == tags


FAILS = ("pytest", "No module named 'pay'", True)
REFUSED = ("rm -r build", "The user doesn't want to proceed with this tool use. The tool use was rejected.", True)
SCRIPT = ("python pay.py", "No module named 'tax'", True)


@pytest.mark.parametrize(
    ("calls", "is_stuck"),
    [
        ([FAILS, ("cat pay.py", "x", False)] * 3, True),
        ([FAILS, (f"echo {'x' * 2000} > pay.py", "", False)] * 3, False),
        ([FAILS, SCRIPT, FAILS, FAILS], False),
        ([SCRIPT] * 3, True),
        ([REFUSED] * 3, False),
        ([FAILS, REFUSED] * 3, True),
    ],
    ids=["reads", "writes", "a failed script may have written", "but not for itself", "refused", "refused writes"],
)
def test_a_stuck_loop_in_a_session_and_in_what_is_saved_of_it(tmp_path, calls, is_stuck):
    rows = [line("user", 0, {"content": "Fix it."})]
    for n, (command, said, failed) in enumerate(calls):
        rows += uses(1 + 2 * n, 2 + 2 * n, "Bash", {"command": command}, said, failed)
    session = write(tmp_path / "projects/-srv-shop", {f"{SESSION}.jsonl": rows}) / f"{SESSION}.jsonl"
    supervise("bundle", session, "--no-text", "-o", tmp_path / "bundle.json")
    supervise("export", session, "--to", "otlp", "-o", tmp_path / "trace.json")
    for path in (session, tmp_path / "bundle.json", tmp_path / "trace.json"):
        assert ("stuck-loop" in codes(report(path))) is is_stuck
    assert (known(as_json("usage", session.parent)["total"]["avoidableUsd"]) > 0) is is_stuck
