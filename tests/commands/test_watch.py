"""`watch` through a pipe and from Python, and what `report` says of a live run."""

import json
from datetime import timedelta

import pytest
from live_session import CALL, hanging
from replay import replay
from stuck_session import reply

import supervise as library
from supervise.base.times import instant
from supervise.render.watch.words import live_sentences

from kit import FIXTURES, as_json, check, error_of, known, report, start, supervise, validator
from runs import JOURNAL, ROOT, at, lines, plain, two_arms, write

END = {"kind": "settled", "id": ROOT, "status": "done", "at": at(100)}


def clock(seconds):
    return {"SOURCE_DATE_EPOCH": instant(at(seconds)) // 1000}


def test_a_line_says_what_each_live_agent_is_in(tmp_path):
    path = hanging(tmp_path)
    seen = as_json("watch", path, "--once", **clock(7209))
    validator("watch").validate(seen)
    check(seen, status="running", workersLive=1, knownUsd=known(report(path)["economics"]["allInUsd"]))
    check(seen["live"][0], label="supervisor", waitsFor="workers", silentMs=7_200_000)
    check(seen["live"][1], tool="Bash", target="npm run dev", toolMs=7_200_000, silentMs=7_200_000, contextTokens=905)


def test_a_report_keeps_times_absolute_and_its_summary_does_not(tmp_path, monkeypatch):
    path = hanging(tmp_path)
    early, late = (report(path, **clock(seconds)) for seconds in (20, 7209))
    assert {**early, "generatedAt": None} == {**late, "generatedAt": None}
    assert live_sentences(library.Report.model_validate(late)) == ['"Serve" has been in Bash (npm run dev) for 2h.']
    for kind in ("headline", "markdown"):
        assert "npm run dev" in supervise("report", path, "--format", kind).stdout


def test_silence_names_the_worker_and_not_the_supervisor_that_waits(tmp_path):
    path = hanging(tmp_path)
    supervise("watch", path, "--once", "--max-silence", "10m", **clock(609))
    said = error_of("watch", path, "--max-silence", "10m", code=3, **clock(610))
    assert (
        said == 'Alarm: "Serve" has been silent for 10min 1s in Bash (npm run dev), which is over the limit of 10min.'
    )


def test_waiting_for_a_person_is_no_silence(tmp_path):
    path = write(tmp_path, {"s.jsonl": [reply(5, {**CALL, "name": "AskUserQuestion"})]}) / "s.jsonl"
    check(as_json("watch", path, "--once", "--max-silence", "1s")["live"][0], waitsFor="person", silentMs=0)


def test_a_worker_in_the_background_outlives_the_turn(tmp_path):
    path = hanging(tmp_path, in_background=True)
    check(as_json("watch", path, "--once"), status="completed", ended=False, workersLive=1)


def test_the_limit_on_cost(tmp_path):
    run = plain(tmp_path)
    supervise("watch", run, "--until-done", "--max-usd", 0.04, "--max-silence", "1s")
    assert "is over the limit" in error_of("watch", run, "--max-usd", 0.039, code=3)
    unpriced = write(tmp_path / "bare", {"journal.jsonl": JOURNAL[:1]})
    assert "while the cost is unknown" in error_of("watch", unpriced, "--once", "--max-usd", 1, code=0)


@pytest.mark.parametrize("flag", ["--max-silence=10", "--max-silence=0s", "--max-silence=1m?", "--max-usd=nan"])
def test_a_wrong_limit_is_a_usage_error(tmp_path, flag):
    supervise("watch", plain(tmp_path), flag, code=2)


def test_a_source_that_is_not_there(tmp_path):
    assert "no such file" in error_of("watch", tmp_path / "none")


def test_no_source_is_the_last_session(home):
    hanging(home / ".claude/projects/shop")
    assert next(library.watch(max_silence=timedelta(hours=1))).alarms
    check(as_json("watch", "--once"), workersLive=1)


def test_an_empty_folder_becomes_a_journal_that_ends(tmp_path):
    seen = library.watch(tmp_path, until_done=True)
    assert next(seen).runs == 0
    write(tmp_path, {"journal.jsonl": JOURNAL[:4]})
    check(dict(next(seen)), status="running", workers_live=2)
    write(tmp_path, {"journal.jsonl": lines([*JOURNAL, END])})
    assert [(one.status, one.known_usd, one.usd_per_hour) for one in seen] == [("completed", 0.04, 1.44)]


def test_a_round_is_followed_until_every_run_has_ended(tmp_path):
    two_arms(tmp_path, 2)
    late = write(tmp_path / "runs/shop-9/B", {"journal.jsonl": JOURNAL[:4]})
    line = as_json("watch", tmp_path, "--once")
    validator("watch-round").validate(line)
    assert (line["runs"], line["pending"], [arm["pending"] for arm in line["arms"].values()]) == (5, 1, [0, 1])
    assert str(late) in supervise("watch", tmp_path, "--max-silence", "1h", code=3).stderr
    seen = library.watch(tmp_path, until_done=True)
    assert next(seen).comparisons[0].baseline == "A"
    write(late, {"journal.jsonl": [*JOURNAL, END]})
    assert [(one.pending, one.known_usd) for one in seen] == [(0, 0.2)]


def test_it_stops_when_its_reader_has_gone(tmp_path):
    with start("watch", write(tmp_path, {"journal.jsonl": JOURNAL[:4]})) as process:
        assert json.loads(process.stdout.readline())["workersLive"] == 2
        process.stdout.close()
        write(tmp_path, {"journal.jsonl": JOURNAL})
        assert process.wait(60) == 0


@pytest.mark.parametrize("sample", ["claude-code/full-2.1.358", "codex/v2-0.177.3", "opencode/1.19.5-subagents"])
def test_a_whole_session_has_ended_with_the_figures_of_its_report(tmp_path, sample):
    *_, path = replay(FIXTURES / sample, tmp_path)
    expected = known(report(path)["economics"]["allInUsd"])
    check(as_json("watch", path, "--once"), ended=True, live=[], knownUsd=expected)
