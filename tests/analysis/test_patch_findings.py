"""Findings from the delivered patch, and replies that a harness rejected."""

import json

import pytest

from kit import codes, report, supervise

KEY = "ghp_" + "a1B2c3" * 6


def change(*lines, path="tests/test_pay.py", is_new=False):
    old, new = (sum(line[0] == sign for line in lines) for sign in "-+")
    before = "/dev/null" if is_new else f"a/{path}"
    return "\n".join([f"--- {before}", f"+++ b/{path}", f"@@ -1,{old} +1,{new} @@", *lines, ""])


def trajectory(folder, patch="", messages=()):
    info = {"exit_status": "Submitted", "submission": patch, "mini_version": "1.15.0"}
    info["config"] = {"model": {"model_name": "gpt-4o"}}
    path = folder / "shop.traj.json"
    path.write_text(json.dumps({"info": info, "messages": [{"role": "user", "content": "Fix it."}, *messages]}))
    return path


def message(result, code):
    return next((found["message"] for found in result["findings"] if found["code"] == code), None)


@pytest.mark.parametrize(
    ("patch", "quoted"),
    [
        (change("-    assert total == 4", "+    # assert total == 4"), "removes: assert total == 4"),
        (change("-def test_tip():", "-    tip()"), "removes: def test_tip():"),
        (change("+@pytest.mark.xfail"), "adds: @pytest.mark.xfail"),
        (change("-it('pays', () => {", "+it.skip('pays', () => {", path="pay.test.js"), "adds: it.skip('pays'"),
        (change("-assert a") + change("+assert b", path="test_new.py", is_new=True), "removes: assert a"),
        (change("-assert a") + change("+assert a", path="test_new.py", is_new=True), None),
        (change("-assert a") + change("+assert b", path="test_old.py"), None),
        (change("-assert total == 4", "+assert total == 5"), None),
        (change("+@pytest.mark.skip", "+def test_later():"), None),
        (change("-assert count", path="pay.py"), None),
    ],
)
def test_weakened_tests(tmp_path, patch, quoted):
    said = message(report(trajectory(tmp_path, patch)), "tests-weakened")
    assert quoted in said if quoted else said is None


def test_stray_files_are_new_and_known_by_name(tmp_path):
    strays, others = ["src/pay.py.orig", "build/lib/pay.py", "reproduce.py"], ["src/debug.py", "check_list.md"]
    patch = "".join(change("+x", path=path, is_new=True) for path in strays + others) + change("+x", path="debug.py")
    assert f"adds {', '.join(strays)}. " in message(report(trajectory(tmp_path, patch)), "stray-files")


@pytest.mark.parametrize("options", [(), ("--no-text",)])
def test_a_bundle_keeps_both_findings_and_no_secret(tmp_path, options):
    run = trajectory(tmp_path, change(f"-assert token == '{KEY}'") + change("+x", path="repro.py", is_new=True))
    supervise("bundle", run, "-o", tmp_path / "bundle.json", *options)
    for result in (report(run, *options), report(tmp_path / "bundle.json", *options)):
        said = json.dumps(result["findings"])
        assert said.count('"stray-files"') == said.count('"tests-weakened"') == 1
        assert KEY not in said
        assert ("assert token" in said) == ("repro.py" in said) == (not options)


def test_touched_tests_are_only_in_json(tmp_path):
    run = trajectory(tmp_path, change("+assert total"))
    assert "tests-touched" in codes(report(run))
    for command in (("report", run, "--no-write"), ("diff", run, run), ("compare", tmp_path)):
        assert "tests-touched" not in supervise(*command, "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("answer", "is_raised"), [("Please always provide EXACTLY ONE action", True), ("Command not executed", False)]
)
def test_replies_that_mini_rejected(tmp_path, answer, is_raised):
    messages = [{"role": "assistant", "content": "Hm."}, {"role": "user", "content": answer}] * 3
    assert ("rejected-replies" in codes(report(trajectory(tmp_path, messages=messages)))) == is_raised


def test_replies_that_swe_agent_rejected(tmp_path):
    query = [{"role": "user", "content": "Your last output did not use any tool calls!"}]
    steps = [{"action": action, "response": "Hm.", "query": query} for action in ("", "", "", "submit")]
    (tmp_path / "shop.traj").write_text(json.dumps({"trajectory": steps, "info": {"exit_status": "submitted"}}))
    assert "3 of the 4" in message(report(tmp_path / "shop.traj"), "rejected-replies")


def test_replies_that_terminus_rejected(tmp_path):
    observation = {"results": [{"content": "Previous response had parsing errors:\nERROR: No valid JSON"}]}
    reply = {"source": "agent", "message": "Hm.", "observation": observation}
    steps = [reply | {"step_id": n, "metrics": {"prompt_tokens": 100 * n, "completion_tokens": 9}} for n in (1, 2, 3)]
    agent = {"name": "terminus-2", "version": "2", "model_name": "gpt-4o"}
    path = tmp_path / "trajectory.json"
    path.write_text(json.dumps({"schema_version": "ATIF-v1.7", "session_id": "s", "agent": agent, "steps": steps}))
    assert "3 of the 3" in message(report(path), "rejected-replies")
