"""Why runs failed, and where their verdicts are found."""

import json
import shutil

import pytest

import supervise as library
from supervise.base import limits
from supervise.base.failures import ending_of, error_name

from kit import FIXTURES, as_json, check, error_of, report, supervise

PATCH = "diff --git a/pay.py b/pay.py\n--- a/pay.py\n+++ b/pay.py\n@@ -1 +1 @@\n-old\n+new\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def attempt(batch, instance, status="Submitted", model="gpt-4o", patch=PATCH):
    info = {"exit_status": status, "submission": patch, "config": {"model": {"model_name": model}}}
    trajectory = {
        "info": info,
        "messages": [{"role": "user", "content": "Fix."}],
        "trajectory_format": "mini-swe-agent-1",
    }
    return write(batch / instance / f"{instance}.traj.json", trajectory).parent


def graded(logs, instance, fixed=("a",), unfixed=(), broken=(), **fields):
    tests = {
        "FAIL_TO_PASS": {"success": fixed, "failure": unfixed},
        "PASS_TO_PASS": {"success": ["z"], "failure": broken},
    }
    verdict = {"resolved": not (unfixed or broken or fields), "patch_exists": True, "tests_status": tests, **fields}
    return write(logs / instance / "report.json", {instance: verdict})


def causes(*args):
    return [cell["failureCause"] for cell in as_json("runs", *args)]


@pytest.fixture
def batch(tmp_path):
    cases = {
        "a": {},
        "b": {"fixed": [], "unfixed": ["test_1", "test_2", "test_3", "test_4"]},
        "c": {"unfixed": ["test_1"], "broken": ["test_2"]},
        "d": {"broken": ["test_2"]},
        "e": {"patch_successfully_applied": False},
        "f": {"patch_exists": False},
    }
    for instance, fields in cases.items():
        attempt(tmp_path / "batch/trajs", instance)
        graded(tmp_path / "batch/logs/monday", instance, **fields)
    return tmp_path / "batch"


OF_BATCH = [None, "none_fixed", "some_fixed", "broke_others", "patch_not_applied", "no_patch"]


def test_reports_are_found_or_named_in_a_folder_or_an_archive(batch):
    archive = shutil.make_archive(str(batch), "zip", batch)
    assert causes(batch) == OF_BATCH
    assert causes(batch, "--no-text") == OF_BATCH
    assert causes(archive) == OF_BATCH
    assert causes(batch / "trajs", "--ledger", batch / "logs") == OF_BATCH
    assert causes(batch / "trajs", "--ledger", f"{archive}/logs") == OF_BATCH
    assert causes(batch / "trajs") == ["not_graded"] * 6


def test_a_bundle_keeps_the_cause_and_three_failed_tests(batch, tmp_path):
    supervise("bundle", batch / "trajs/b", "--ledger", batch / "logs", "-o", tmp_path / "bundle.json")
    found = report(tmp_path / "bundle.json")
    check(found["outcome"], failureCause="none_fixed", judgePassed=1, judgeTotal=5)
    assert found["diagnosis"]["failureReason"] == "1 of 5 tests passed; failed: test_1, test_2, test_3"


def test_runs_are_listed_by_cause(batch):
    assert [cell.instance_id for cell in library.list_runs(batch, cause="some_fixed")] == ["c"]
    assert "Broke other tests" in supervise("runs", batch, "--cause", "broke_others").stdout
    assert "none_fixed" in error_of("runs", batch, "--cause", "nonefixed", code=2)


@pytest.mark.parametrize("named", [False, True])
def test_saved_results_notice_a_report_that_appears_or_changes(tmp_path, named):
    attempt(tmp_path / "trajs", "a")
    graded(tmp_path / "logs", "other")
    source = (tmp_path / "trajs", "--ledger", tmp_path / "logs") if named else (tmp_path,)

    def cause():
        return as_json("round", *source, "--report-dir", tmp_path / "reports")["perCell"][0]["failureCause"]

    assert cause() == "not_graded"
    graded(tmp_path / "logs", "a", broken=["test_tax"])
    assert cause() == "broke_others"
    graded(tmp_path / "logs", "a")
    assert cause() is None


def test_a_report_grades_only_the_batch_nearest_to_it(tmp_path):
    attempt(tmp_path / "new/trajs", "a")
    attempt(tmp_path / "old/trajs", "a", model="o3")
    graded(tmp_path / "logs", "a")
    assert causes(tmp_path) == ["not_graded", "not_graded"]
    assert "--ledger" in supervise("runs", tmp_path).stderr
    assert "would grade both" in error_of("runs", tmp_path, "--ledger", tmp_path / "logs")
    shutil.move(tmp_path / "logs", tmp_path / "new")
    assert causes(tmp_path) == [None, "not_graded"]


def test_of_two_evaluations_none_is_used(batch):
    graded(batch / "logs/tuesday", "a")
    assert causes(batch) == ["not_graded"] * 6
    assert "--ledger" in supervise("compare", batch).stderr
    assert "two reports" in error_of("runs", batch, "--ledger", batch / "logs")


def test_a_run_report_grades_what_has_no_report_of_its_own(batch):
    attempt(batch / "trajs", "g")
    write(batch / "monday.json", {"resolved_ids": ["a"], "unresolved_ids": ["b"], "error_ids": ["g"]})
    assert causes(batch) == [*OF_BATCH, "grader_error"]


@pytest.mark.parametrize(
    "content", ['{"a": {"resol', "[]", '{"b": {"resolved": true}}', {"resolved": False, "tests_status": [1]}]
)
def test_a_damaged_report_explains_nothing(batch, content):
    write(batch / "logs/monday/a/report.json", content)
    assert causes(batch)[0] == "unexplained"


def test_a_huge_report_explains_nothing(batch, monkeypatch):
    write(batch / "logs/monday/a/report.json", {"resolved": True, "log": "x" * 5000})
    monkeypatch.setattr(limits, "LINE_BYTES", 4000)
    assert causes(batch)[0] == "unexplained"


def test_a_table_as_the_ledger(tmp_path):
    attempt(tmp_path / "batches/new", "a")
    attempt(tmp_path / "batches/old", "a", model="o3")
    by_arm = write(tmp_path / "arms.csv", "instance,arm,resolved\na,gpt-4o,true\na,o3,false\n")
    bare = write(tmp_path / "bare.jsonl", '{"instance_id": "a", "resolved": false}\n')
    assert causes(tmp_path / "batches", "--ledger", by_arm) == [None, "unexplained"]
    assert causes(tmp_path / "batches/new", "--ledger", bare) == ["unexplained"]
    assert "would grade both" in error_of("runs", tmp_path / "batches", "--ledger", bare)


@pytest.mark.parametrize(
    ("error", "name", "ending"),
    [
        ("AgentTimeoutError: after 900 seconds", "AgentTimeoutError", "timeout"),
        ("it reached its working limit", "working limit", "timeout"),
        ("it reached its token limit", "token limit", "limit"),
        ("LimitsExceeded", "LimitsExceeded", "limit"),
        ("submitted (exit_cost)", "exit_cost", "limit"),
        ("litellm.APITimeoutError: slow", "APITimeoutError", "model_error"),
        ("Error code: 429 - busy", "HTTP 429", "model_error"),
        ("ValueError('RateLimitError: timeout')", "ValueError", "crash"),
        ("the timeout test broke", None, "crash"),
    ],
)
def test_how_an_agent_ended(error, name, ending):
    assert error_name(error) == name
    assert ending_of(name) == ending


def test_arms_count_causes_and_errors_whatever_the_source(tmp_path):
    for instance, status in zip("abcdef", ["OSError"] * 4 + ["KeyError", "LimitsExceeded"], strict=True):
        attempt(tmp_path / "batch", instance, status)
    errors = [
        {"error": "OSError", "runs": 4, "examples": [*"abc"]},
        {"error": "KeyError", "runs": 1, "examples": ["e"]},
    ]
    limit = {"runs": 1, "examples": ["f"]}
    expected = [
        {"cause": "crash", "runs": 5, "examples": [*"abc"], "errors": errors},
        {"cause": "limit", **limit, "errors": [{"error": "LimitsExceeded", **limit}]},
    ]
    rollup = as_json("round", tmp_path / "batch", "--report-dir", tmp_path / "reports", "--no-text")
    assert rollup["arms"]["gpt-4o"]["failureCauses"] == expected
    supervise("export", tmp_path / "batch", "--to", "csv", "-o", tmp_path / "runs.csv")
    for source in ("batch", "reports/run-report-round.json", "runs.csv"):
        assert as_json("compare", tmp_path / source)["arms"]["gpt-4o"]["failureCauses"] == expected


def test_a_rollup_without_causes_gives_what_its_categories_tell(batch, tmp_path):
    rollup = as_json("round", batch, "--report-dir", tmp_path / "reports")
    for cell in rollup["perCell"]:
        del cell["failureCause"], cell["failureError"]
    counts = as_json("compare", write(tmp_path / "old.json", rollup))["arms"]["gpt-4o"]["failureCauses"]
    assert [(count["cause"], count["runs"]) for count in counts] == [("unexplained", 4), ("no_patch", 1)]


def test_a_harbor_trial_names_its_failed_tests(tmp_path):
    write(tmp_path / "result.json", {"trial_name": "pay", "verifier_result": {"rewards": {"reward": 0}}})
    tests = [{"name": f"test_{status}", "status": status} for status in ("passed", "failed", "skipped")]
    write(tmp_path / "verifier/ctrf.json", {"results": {"tests": tests}})
    check(report(tmp_path)["outcome"], failureCause="tests_failed", judgePassed=1, judgeTotal=2)
    write(tmp_path / "verifier/ctrf.json", {"results": {"tests": "none"}})
    check(report(tmp_path)["outcome"], failureCause="unexplained", judgePassed=None)


def test_a_captured_batch():
    assert causes(FIXTURES / "mini-swe-agent/batch") == ["not_graded", "not_graded", "limit", "model_error"]
