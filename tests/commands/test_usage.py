import csv
import io
import random
import re
from pathlib import Path

import pytest
from pytest import approx
from stuck_session import SESSION, line, reply, stuck_session, uses

import supervise as library
from supervise.commands import usage as spend
from supervise.commands.kit.settings import resolve_settings
from supervise.documents.base import metrics_of
from supervise.documents.usage import UsageFigures
from supervise.render.kit.screen import Terminal
from supervise.render.usage.terminal import usage_summary

from kit import (
    FIXTURES,
    SAMPLE_ROUND,
    as_json,
    check,
    known,
    report,
    supervise,
    validator,
    widest,
)
from runs import at, run_with_opencode_workers, write

DAY = 86_400
DONE = {"type": "text", "text": "Done."}
SAMPLES = [
    SAMPLE_ROUND,
    *(path for name in ("claude-code", "codex", "opencode") for path in (FIXTURES / name).iterdir()),
]


def session(home, *seconds, name=SESSION, cwd="/srv/shop", more=()):
    """A turn at each time. The nth reads 1000 * n + 5 tokens."""
    rows = [
        row
        for n, when in enumerate(seconds, 1)
        for row in (line("user", when - 1, {"content": "Go."}), reply(when, DONE, read=1000 * n))
    ]
    rows = [{**row, "sessionId": name, "cwd": cwd} for row in (*rows, *more)]
    return write(home / ".claude/projects/shop", {f"{name}.jsonl": rows}) / f"{name}.jsonl"


def rows_of(key, figure, *args):
    return [(row[key], row[figure]) for row in as_json("usage", *args)["rows"]]


def assert_adds_up_to_its_reports(source):
    reports = [report(run) for run in library.find_runs(source)]
    found = as_json("usage", source, "--by", "day", "--by", "model", "--by", "agent-type")
    validator("usage").validate(found)
    economics = [one["economics"] for one in reports]
    expected = {
        "allInUsd": [one["allInUsd"] for one in economics],
        "workersUsd": [one["workers"]["allInUsd"] for one in economics],
        "avoidableUsd": [one["diagnosis"]["avoidableUsd"] for one in reports],
        **{
            name: [one[role][name] for one in economics for role in ("brain", "workers")]
            for name in ("tokensIn", "tokensOut", "cacheRead", "cacheWrite")
        },
    }
    for name, values in expected.items():
        assert known(found["total"][name]) == approx(sum(map(known, values)), abs=1e-4), name
        assert sum(known(row[name]) for row in found["rows"]) == approx(known(found["total"][name]), abs=1e-4)
        assert isinstance(found["total"][name], dict) >= any(isinstance(value, dict) for value in values), name
    assert isinstance(found["total"]["allInUsd"], dict) == any(isinstance(v, dict) for v in expected["allInUsd"])


@pytest.mark.parametrize("source", SAMPLES, ids=lambda path: path.name)
def test_the_samples_add_up_to_their_reports(source):
    assert_adds_up_to_its_reports(source)


def test_workers_that_the_journal_does_not_meter_add_up(tmp_path):
    run_with_opencode_workers(tmp_path)
    assert_adds_up_to_its_reports(tmp_path)


def test_avoidable_dollars_go_to_the_stuck_agent(tmp_path):
    avoidable = report(stuck_session(tmp_path))["diagnosis"]["avoidableUsd"]
    found = dict(rows_of("agentType", "avoidableUsd", tmp_path, "--by", "agent-type"))
    assert found == {"general-purpose": approx(avoidable), "Explore": 0, "supervisor": 0}


@pytest.mark.parametrize("seed", range(8))
def test_loops_are_the_reports_wherever_calls_fail_and_work(tmp_path, seed):
    rng, rows, late = random.Random(seed), [line("user", 0, {"content": "Go."})], []
    for n in range(1, 200):
        tool, given = rng.choice(["Bash", "Read", "Grep"]), {"command": rng.choice(["ls a", "ls b"])}
        if rng.random() < 0.03:
            tool, given = "Bash", {"command": "rm a"}
        call, result = uses(9 * n, 9 * n + 1, tool, given, failed=rng.random() < n / 300, read=2000 * n)
        rows.append(call)
        # Some results come after later calls' results.
        (late if rng.random() < 0.2 else rows).append(result)
        if n % 70 == 0:
            rows, late = rows + late, []
    path = write(tmp_path, {f"{SESSION}.jsonl": rows}) / f"{SESSION}.jsonl"
    avoidable = known(report(path)["diagnosis"]["avoidableUsd"])
    assert known(as_json("usage", path)["total"]["avoidableUsd"]) == approx(avoidable, abs=2e-6) and avoidable > 0


def test_a_call_belongs_to_its_day_in_the_zone_asked_for(home):
    session(home, 5, DAY + 5)
    assert rows_of("day", "tokensIn", "--timezone", "UTC") == [(at(5)[:10], 1005), (at(DAY + 5)[:10], 2005)]
    assert rows_of("day", "calls", "--timezone", "Etc/GMT+12")[0] == (at(5 - DAY // 2)[:10], 1)
    assert as_json("usage")["total"]["sessions"] == 1


def test_times_cut_between_two_calls_of_one_minute(home):
    session(home, 5, 15, 25)
    for _ in ("fresh", "saved"):
        check(as_json("usage", "--since", at(15), "--until", at(15))["total"], calls=1, tokensIn=2005)
    check(as_json("usage")["total"], calls=3)
    check(as_json("usage", "--since", "today", "--until", "yesterday")["total"], sessions=0, allInUsd=0)


def test_a_time_without_an_offset_is_in_the_zone_asked_for(home):
    session(home, 5, 3605)
    since = at(9 * 3600 + 60)[:19]
    check(as_json("usage", "--since", since, "--timezone", "Asia/Tokyo")["total"], tokensIn=2005)


def test_a_running_session_makes_its_last_day_and_the_total_floors(home):
    session(home, 5, more=[line("user", DAY, {"content": "More."})])
    found = as_json("usage", "--timezone", "UTC")
    assert [isinstance(row["allInUsd"], dict) for row in found["rows"]] == [False, True]
    assert found["total"]["allInUsd"]["atLeast"] == found["rows"][0]["allInUsd"]
    assert "has not finished" in supervise("usage").stdout


@pytest.mark.parametrize("filters", [(), ("--since", at(0)), ("--cwd", "/srv")])
def test_an_unreadable_session_makes_the_totals_floors(home, filters):
    session(home, 5)
    write(home / ".codex/sessions", {"rollout-1.jsonl": [{"type": "session_meta", "payload": 1}]})
    (home / ".claude/projects/shop/loop.jsonl").symlink_to("loop.jsonl")
    assert as_json("usage", *filters)["total"]["tokensIn"]["atLeast"] == 1005


def test_folders_are_filtered_and_can_be_hidden(home):
    session(home, 5)
    session(home, 50, 60, name="other", cwd="/srv/bank")
    assert rows_of("project", "calls", "--by", "project") == [("/srv/bank", 2), ("/srv/shop", 1)]
    assert rows_of("session", "calls", "--by", "session", "--cwd", "/srv/shop") == [(SESSION, 1)]
    hidden = supervise("usage", "--by", "project", "--by", "session", "--no-text", "--cwd", "/srv/bank").stdout
    assert "1 session cost" in hidden and "bank" not in hidden and "Go." not in hidden


def test_csv_keeps_text_as_text(home):
    session(home, 5, cwd="=1+1")
    (row,) = csv.DictReader(io.StringIO(supervise("usage", "--by", "project", "--format", "csv").stdout))
    check(row, project="'=1+1", tokensIn="1005")


def test_the_page_that_is_opened_is_the_one_printed(home, monkeypatch):
    session(home, 5)
    monkeypatch.setattr("webbrowser.open", lambda url: False)
    done = supervise("usage", "--format", "html", "--open")
    assert Path(done.stderr.split()[-1]).read_text() == done.stdout
    assert at(5)[:10] in done.stdout


@pytest.mark.parametrize("by", [["day"], ["session"], ["day", "model"], ["project", "agent-type"]], ids="-".join)
def test_a_narrow_terminal_gets_one_table_with_bars(by):
    usage = spend.usage(str(FIXTURES / "claude-code"), resolve_settings({}), spend.UsageFilter(), by, None)
    lines = usage_summary(usage, Terminal(80, 24, False)).splitlines()
    assert widest("\n".join(lines)) <= 80 and "Cost" in lines[0] and lines[1].endswith("█")
    assert lines[len(usage.rows) + 1].startswith("Total")


def test_the_table_names_its_figures_as_the_document_does(home):
    session(home, 5)
    _, *labels = re.split(r"  +", supervise("usage").stdout.splitlines()[0])
    assert len(labels) == 7 and set(labels) < {metric.label for metric in metrics_of(UsageFigures).values()}
