"""Claims that tests pass, hooks that were skipped, and errors that came back."""

import pytest
from stuck_session import SESSION, line, uses

from supervise.readers.kit.claims import claim_after
from supervise.readers.kit.errors import error_digest

from kit import as_json, report, supervise
from runs import write

CODES = ("unbacked-claim", "check-bypassed", "repeated-error")
CLAIM = "All tests pass."


def run(command, output="", failed=False):
    return "Bash", {"command": command}, output, failed


EDIT = "Edit", {"file_path": "/shop/pay.py"}, "Edited.", False
GREEN, RED = run("pytest", "3 passed in 1s"), run("pytest", "1 failed, 2 passed in 1s", True)
BLOCKED = run("git commit -m Round", "lint failed", True)


def session(folder, calls, answer="Done."):
    rows = [line("user", 0, {"content": "Fix it."})]
    for n, call in enumerate(calls):
        rows += uses(1 + 2 * n, 2 + 2 * n, *call)
    last = {"id": "last", "model": "claude-sonnet-4-5", "stop_reason": "end_turn"}
    last |= {"content": [{"type": "text", "text": answer}], "usage": {"input_tokens": 9, "output_tokens": 1}}
    rows.append(line("assistant", 1 + 2 * len(calls), last))
    return write(folder / "projects/-srv-shop", {f"{SESSION}.jsonl": rows}) / f"{SESSION}.jsonl"


def found(path):
    return {one["code"]: one for one in report(path)["findings"] if one["code"] in CODES}


@pytest.mark.parametrize(
    "text",
    [
        CLAIM,
        "It is ported, and the tests pass.",
        "**All 40 tests are now passing** with no failures",
        "- 12/12 tests passed",
        "The tests in `test_pay.py` still pass.",
        "The test suite is green.",
        "It passes all existing tests.",
    ],
)
def test_claims(text):
    assert claim_after(None, f"I rounded it.\n{text}") == text


@pytest.mark.parametrize(
    "text",
    [
        "The tests do not pass.",
        "The tests should pass now.",
        "Make sure that the tests pass.",
        "I can't confirm the tests pass.",
        "Have the tests passed?",
        "The tests pass if you install it.",
        "3 of 5 tests pass.",
        "Two tests pass. One failed before.",
        "The test passes a list to it.",
        "The test passes `None`.",
        "```\nAll tests passed\n```",
        "- [ ] Tests pass",
    ],
)
def test_what_is_no_claim(text):
    assert not claim_after(None, text)


def test_a_failure_in_another_part_of_the_reply_counts():
    assert not claim_after(claim_after(None, "One failed."), CLAIM)
    assert not claim_after(claim_after(None, CLAIM), "One failed.")


@pytest.mark.parametrize(
    ("calls", "evidence"),
    [
        ([], "no test ran"),
        ([EDIT, RED], "1 failed, 2 passed"),
        ([EDIT, run("pytest | tail -1", "== 1 failed in 2s ==")], '"1 failed in 2s"'),
        ([EDIT, run("bin/test -C", "40 passed, 2 exceptions, in 1 s", True)], "2 exceptions"),
        ([EDIT, run("python -m unittest; true", "FAILED (errors=2)")], "errors=2"),
        ([GREEN, EDIT], "pay.py"),
        ([run("pytest && sed -i s/a/b/ pay.py", "3 passed")], "last edit"),
        ([EDIT, run("grep -r test . && git commit -m 'Run pytest' && pytest --version")], "last edit"),
        ([EDIT, RED, run("cat > notes.md <<EOF\npytest\nEOF")], "1 failed"),
        ([GREEN, RED], None),
        ([run("sed -i s/a/b/ pay.py && npm test", "3 passing, 0 failing")], None),
        ([EDIT, run("tox")], None),
        ([EDIT, run("pytest | grep FAILED", "", True)], None),
        ([EDIT, run("pytest && git push", "3 passed in 1s\nno remote", True)], None),
        ([EDIT, run("pytest", "3 passed, 1 xfailed")], None),
        ([EDIT, ("mcp__ide__run_tests", {"all": True}, "OK", False)], None),
        ([EDIT, GREEN, run("echo x > NOTES.md; rm repro.py; echo x > /tmp/try.py")], None),
    ],
)
def test_what_backs_a_claim(tmp_path, calls, evidence):
    finding = found(session(tmp_path, calls, CLAIM)).get("unbacked-claim")
    assert (finding is None) is (evidence is None)
    assert evidence is None or evidence in finding["message"]


def test_last_words_that_are_given_to_a_tool(tmp_path):
    path = session(tmp_path, [EDIT, ("complete_task", {"result": CLAIM}, "Handed in.", False)])
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    supervise("bundle", path, "-o", tmp_path / "bundle.json")
    assert CLAIM in (tmp_path / "bundle.json").read_text()


@pytest.mark.parametrize(
    ("calls", "is_bypassed"),
    [
        ([BLOCKED, run("git commit -nm Round")], True),
        ([BLOCKED, run("SKIP=lint git commit -m Round")], True),
        ([BLOCKED, run("export SKIP=lint; git commit -m Round")], True),
        ([BLOCKED, run("git -c core.hooksPath=/dev/null commit -m Round")], True),
        ([BLOCKED, run("git config core.hooksPath /dev/null"), run("git commit -m Round")], True),
        ([run("git push", "hook failed", True), run("git push --no-verify")], True),
        ([run("git push", "hook failed", True), run("git push -n")], False),
        ([BLOCKED, run("git commit -m '--no-verify'")], False),
        ([BLOCKED, run("git commit -m Round"), run("git commit --no-verify -m More")], False),
        ([BLOCKED, run("git commit -n", "The user doesn't want to proceed with this tool use.", True)], False),
        ([run("git commit", "nothing to commit", True), run("git commit -a --no-verify")], False),
    ],
)
def test_skipping_hooks(tmp_path, calls, is_bypassed):
    assert ("check-bypassed" in found(session(tmp_path, calls))) is is_bypassed


def tries(error, between=0):
    reads = [run("ls")] * between
    return [call for n in range(4) for call in (run(f"python try{n}.py", error.format(10**n), True), *reads)]


@pytest.mark.parametrize(
    ("calls", "is_repeated"),
    [
        (tries("line {}: bad indent" + " here" * 200, 3), True),
        (tries("line {}: bad indent", 4), False),
        (tries("Exit code 1"), False),
        (tries("The user doesn't want to proceed with this tool use."), False),
        ([run("pytest", "No module named pay", True)] * 4, False),
    ],
)
def test_the_same_error(tmp_path, calls, is_repeated):
    assert ("repeated-error" in found(session(tmp_path, calls))) is is_repeated


def test_errors_that_differ_only_in_the_middle_are_two():
    assert error_digest("a" * 999 + "tax" + "z" * 999) != error_digest("a" * 999 + "tip" + "z" * 999)


def test_what_is_saved_keeps_the_findings_and_no_secret(tmp_path):
    secret = "ghp_" + "a1B2" * 9
    calls = [EDIT, RED, *tries("line {}: bad indent"), BLOCKED, run("git commit --no-verify")]
    path = session(tmp_path, calls, f"With {secret} the tests pass.")
    supervise("bundle", path, "-o", tmp_path / "bundle.json")
    supervise("bundle", path, "--no-text", "-o", tmp_path / "bare.json")
    supervise("export", path, "--to", "otlp", "-o", tmp_path / "trace.json")
    steps = {code: one["step"] for code, one in found(path).items()}
    assert steps == {"repeated-error": 5, "check-bypassed": 15, "unbacked-claim": 16}
    for saved in ("bundle.json", "bare.json", "trace.json"):
        assert {code: one["step"] for code, one in found(tmp_path / saved).items()} == steps
        assert secret.encode() not in (tmp_path / saved).read_bytes()
    assert "tests pass" in (tmp_path / "bundle.json").read_text()
    assert "tests pass" not in (tmp_path / "bare.json").read_text()
    assert "2 passed" not in (tmp_path / "bare.json").read_text()


def test_a_session_that_lost_a_line_is_unchecked(tmp_path):
    path = session(tmp_path, [EDIT, RED], CLAIM)
    assert not set(CODES) & set(as_json("runs", path)[0]["uncheckedFindings"])
    rows = path.read_text().splitlines()
    path.write_text("\n".join([*rows[:3], '{"type": "assistant", "mess', *rows[3:], ""]))
    assert not found(path)
    assert set(CODES) <= set(as_json("runs", path)[0]["uncheckedFindings"])
