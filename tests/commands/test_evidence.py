"""No gate, alarm or total passes for whole on a part of the evidence."""

import os
import shutil
import zipfile

import pytest
from stuck_session import SESSION, line, reply

import supervise as library

from kit import FIXTURES, Unknown, as_json, check, error_of, known, report, supervise
from runs import JOURNAL, ROOT, plain, root, two_arms, write

ARM, CHEAP_ARM = "terminus-2__gpt-4o", "terminus-2__gpt-4o-mini"
DAY = 86_400
TEXT = {"type": "text", "text": "Done."}


@pytest.mark.parametrize("requirement", ["successRate >= 0.5", "successes <= 1", "totalUsd < 9", "interval95[0] > 0"])
def test_a_job_that_was_killed_between_trials_fails_its_gate(tmp_path, requirement):
    job = shutil.copytree(FIXTURES / "harbor/killed", tmp_path / "job")
    shutil.rmtree(job / "count-stock__2vpsYBV")
    result = as_json("compare", job, "--require", f"arms.{ARM}.{requirement}", code=3)
    check(result["arms"][ARM], instances=1, attempts=4, graded=2, pending=2, rateBounds=[0.25, 0.75])
    assert "2 attempts that did not start or end" in supervise("round", job, "--strict", code=3).stderr
    check(report(job / "missing-trial-2"), instanceId="count-stock", arm=ARM, rep=3)


@pytest.mark.parametrize("has_lock", [True, False])
def test_missing_trials_go_to_their_arms_and_tasks(tmp_path, has_lock):
    job = shutil.copytree(FIXTURES / "harbor/arms", tmp_path / "job")
    whole = as_json("round", job)["perCell"]
    if has_lock:
        write(job, {"lock.json": {"trials": [{"task": {"name": cell["instanceId"]}} for cell in whole]}})
    for cell in whole:
        if cell["instanceId"] == "fix-parser" or cell["arm"] == CHEAP_ARM:
            shutil.rmtree(cell["runRef"])
    rollup = as_json("round", job)
    lost = "fix-parser" if has_lock else "missing-task-1"
    expected = [(cell["instanceId"].replace("fix-parser", lost), cell["arm"], cell["rep"]) for cell in whole]
    assert sorted((cell["instanceId"], cell["arm"], cell["rep"]) for cell in rollup["perCell"]) == sorted(expected)
    check(rollup["arms"][CHEAP_ARM], attempts=8, graded=0, pending=0)
    assert "missing-attempt" in supervise("round", job, "--strict", code=3).stderr
    assert "atLeast" in rollup["allInUsdTotal"]
    assert "atLeast" in as_json("usage", job)["total"]["allInUsd"]


@pytest.fixture
def ungraded(tmp_path):
    for arm in "AB":
        plain(tmp_path / arm, {"judge.json": None}, cell=f"runs/shop-1/{arm}")
    return write(tmp_path, {"graded.json": {"resolved_ids": ["shop-1"]}})


@pytest.mark.parametrize("command", ["round", "runs", "compare", "compare A B", "export --to otlp -o out.pb"])
def test_one_run_report_does_not_grade_two_arms(ungraded, command, monkeypatch):
    monkeypatch.chdir(ungraded)
    folder = [] if "A B" in command else ["."]
    assert "one verdict on shop-1" in error_of(*command.split(), *folder, "--ledger", "graded.json")
    assert not list(ungraded.rglob("run-report*"))


def test_a_run_report_grades_the_one_arm_that_has_no_verdict(ungraded):
    ledger = ungraded / "graded.json"
    with pytest.raises(library.SuperviseError, match="one verdict"):
        library.report_round(ungraded, ledger=ledger, write=False)
    write(ungraded, {"A/runs/shop-1/A/judge.json": {"resolved": False}})
    assert [arm.successes for arm in library.compare(ungraded, ledger=ledger).arms.values()] == [0, 1]


def test_what_an_archive_cannot_give_makes_floors_and_fails_gates(tmp_path):
    plain(tmp_path / "out")
    archive = shutil.make_archive(tmp_path / "round", "zip", tmp_path / "out")
    with zipfile.ZipFile(archive, "a") as zipped:
        zipped.writestr("runs/../runs/shop-2/SUP/journal.jsonl", "{}")
    assert as_json("round", archive)["allInUsdTotal"] == Unknown(0.04)
    assert as_json("usage", archive)["total"]["allInUsd"] == Unknown(0.04)
    gate = ["--require", "arms.SUP.successRate == 1"]
    assert as_json("compare", archive, *gate, code=3)["arms"]["SUP"]["totalUsd"] == Unknown(0.04, "any arm")
    supervise("compare", archive, *gate, "--allow-ungraded")


def test_a_file_that_changed_under_the_same_size_and_time_is_read_again(tmp_path):
    judge = plain(tmp_path, {"judge.json": '{"resolved": true }'}) / "judge.json"
    before = judge.stat()
    assert as_json("round", tmp_path)["resolvedCount"] == 1
    judge.write_text('{"resolved": false}')
    os.utime(judge, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert as_json("round", tmp_path)["resolvedCount"] == 0


def test_tokens_with_no_price_raise_the_cost_alarm(tmp_path):
    unpriced = reply(2, TEXT)
    unpriced["message"]["model"] = "acme-9"
    write(tmp_path / "one", {f"{SESSION}.jsonl": [line("user", 0, {"content": "Go."}), reply(1, TEXT), unpriced]})
    assert "acme-9" in error_of("watch", tmp_path / f"one/{SESSION}.jsonl", "--max-usd", 99, code=3)
    other = (tmp_path / f"one/{SESSION}.jsonl").read_text().replace(SESSION, SESSION[::-1])
    write(tmp_path / "two", {f"{SESSION[::-1]}.jsonl": other})
    assert "acme-9" in error_of("watch", tmp_path, "--max-usd", 99, code=3)


def test_a_run_that_ends_with_no_known_cost_raises_the_cost_alarm(tmp_path):
    write(tmp_path, {"journal.jsonl": [JOURNAL[0], {**JOURNAL[0], "kind": "settled", "status": "done"}]})
    assert "the cost is unknown" in error_of("watch", tmp_path, "--until-done", "--max-usd", 1, code=3)


def test_two_rounds_of_two_arms_keep_their_arms(tmp_path):
    old, new = (two_arms(tmp_path / name, instances=2) for name in ("monday", "tuesday"))
    result = as_json("compare", f"old={old}", f"new={new}")
    assert list(result["arms"]) == ["old/A", "new/A", "new/B", "old/B"]
    assert {one["baseline"] for one in result["comparisons"]} == {"old/A"}


def test_a_sessions_cost_stays_on_the_days_of_its_calls(tmp_path):
    rows = [line("user", 0, {"content": "Go."}), reply(1, TEXT, written=150_000)]
    rows += [line("user", 5 * DAY, {"content": "Thanks."}), reply(5 * DAY + 1, TEXT)]
    write(tmp_path, {f"{SESSION}.jsonl": rows})
    by_day = {row["day"]: row["allInUsd"] for row in as_json("usage", tmp_path, "--timezone", "UTC")["rows"]}
    assert report(tmp_path / f"{SESSION}.jsonl")["economics"]["usdByDay"] == by_day
    first, last = by_day
    page = supervise("round", tmp_path, "--format", "html").stdout
    assert f"{first}: ~${known(by_day[first]):.3f}" in page
    assert f'data-day="{first} {last}"' in page


def test_a_run_that_records_no_times_is_silent_while_its_file_stands_still(tmp_path, monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    write(tmp_path, {"exec.jsonl": [{"type": "thread.started", "thread_id": SESSION}, {"type": "turn.started"}]})
    assert "has written nothing" in error_of("watch", tmp_path / "exec.jsonl", "--max-silence", "0.1s", code=3)


def test_a_run_with_an_earlier_supervisor_has_cost_more_than_its_last(tmp_path):
    run = plain(tmp_path, {"ws/.loops/supervisor/sup-0-a/journal.jsonl": [{**root(-500), "id": "sup-0-a"}]})
    assert report(run)["economics"]["allInUsd"] == Unknown(0.04, "earlier supervisors")
    assert as_json("usage", tmp_path)["total"]["allInUsd"] == Unknown(0.04)
    assert report(run, "--supervisor", ROOT)["economics"]["allInUsd"] == 0.04
