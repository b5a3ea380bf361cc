"""What a run can tell is stated fact by fact, and a reason knows its own kind."""

import json

import pytest

import supervise
from supervise import Bundle, Report, Unavailable
from supervise.base.measured import absent, broken, floored, is_broken, is_gap, missing, not_applicable
from supervise.parse.bundle_file import dump_bundle, load_bundle

ROOT = {"kind": "spawned", "id": "a", "at": "2026-01-01T00:00:00Z"}
END = {"kind": "settled", "id": "a", "status": "done", "at": "2026-01-01T00:01:00Z"}
WORKER = [
    {"kind": "spawned", "id": "w", "parent": "a", "at": "2026-01-01T00:00:10Z"},
    {"kind": "settled", "id": "w", "status": "done", "at": "2026-01-01T00:00:40Z"},
]


def bundle(*rows, **stated):
    return Bundle(run_ref="run", journal="\n".join(map(json.dumps, rows)).encode(), **stated)


def analyze(*rows, **stated):
    return supervise.analyze(bundle(*rows, **stated))


@pytest.mark.parametrize("kind", ["solo", "session"])
@pytest.mark.parametrize(("resolved", "category"), [(True, "passed"), (False, "rubric_miss")])
def test_a_judged_transcript_keeps_its_verdict_and_its_wall(kind, resolved, category):
    report = analyze(ROOT, END, kind=kind, judge=json.dumps({"resolved": resolved}).encode())
    assert (report.outcome.judge_resolved, report.diagnosis.failure_category) == (resolved, category)
    assert report.orchestration.supervisor_wall_ms == 60_000
    assert report.findings == []


@pytest.mark.parametrize(
    ("rows", "result", "wall"),
    [
        ([ROOT, END], b'{"wall_s": 75}', 75_000),
        ([ROOT, END], b"{}", 60_000),
        ([ROOT], b"{}", Unavailable("result.json has no wall_s")),
    ],
)
def test_a_lone_agent_is_timed_by_its_runner_or_by_its_recorded_end(rows, result, wall):
    assert analyze(*rows, kind="solo", result=result).orchestration.supervisor_wall_ms == wall


def test_an_ungraded_tree_is_measured_and_misses_no_verdict():
    report = analyze(ROOT, *WORKER, END, gives_verdicts=False)
    assert (report.orchestration.workers_spawned, report.orchestration.idle_ms) == (1, 30_000)
    assert report.diagnosis.failure_category == "not_judged"
    assert not is_gap(report.decision.accepted)
    assert is_gap(analyze(ROOT, *WORKER, END).decision.accepted)


@pytest.mark.parametrize(
    ("stated", "codes"),
    [
        ({}, ["no-delegation"]),
        ({"expects_workers": False}, []),
        ({"has_supervisor": False}, []),
        ({"kind": "session", "expects_workers": True}, ["no-delegation"]),
    ],
)
def test_spawning_nobody_is_a_finding_only_where_workers_are_expected(stated, codes):
    assert [finding.code for finding in analyze(ROOT, END, **stated).findings] == codes


@pytest.mark.parametrize(("has_folder", "run_dir"), [(True, "run"), (False, None)])
def test_rollout_rows_name_a_folder_only_if_there_is_one(has_folder, run_dir):
    [row] = supervise.rollout_rows(bundle(ROOT, END, has_folder=has_folder))
    assert row.artifacts.run_dir == run_dir


def test_facts_and_kinds_of_reason_survive_the_bundle_file():
    facts = {"has_supervisor": False, "expects_workers": True, "gives_verdicts": False, "has_folder": False}
    saved = bundle(ROOT, END, judge=absent("judge.json"), patch=broken("the patch is unreadable"), **facts)
    loaded = load_bundle(dump_bundle(saved), "b.json")
    assert loaded == saved
    assert (loaded.judge.kind, loaded.patch.kind, loaded.state.kind) == ("absent", "broken", "n/a")


def test_a_saved_reason_keeps_its_kind_whatever_its_words():
    saved = bundle(ROOT, END, judge=missing("no score yet"), patch=broken("the header is absent"))
    loaded = load_bundle(dump_bundle(saved), "b.json")
    assert loaded.judge.kind == "absent"
    assert loaded.patch.kind == "broken"


@pytest.mark.parametrize(("reason", "kind"), [("judge.json is absent", "absent"), ("it is torn", "broken")])
def test_a_reason_with_no_kind_gets_one_as_it_enters_a_bundle(reason, kind):
    given = bundle(ROOT, END, judge=supervise.Unavailable(reason))
    assert given.judge.kind == kind
    earlier = json.loads(dump_bundle(given))
    del earlier["judge"]["kind"]
    assert load_bundle(json.dumps(earlier).encode(), "b.json").judge.kind == kind


def test_a_stored_report_tells_a_gap_from_what_does_not_apply():
    report = analyze(ROOT, END, judge=absent("judge.json"))
    stored = Report.model_validate_json(report.to_json())
    assert stored == report
    assert is_gap(stored.outcome.judge_resolved)
    assert stored.outcome.patch.kind == "n/a"


def test_a_stated_kind_outranks_the_text():
    assert is_broken(broken("he is absent.json is unreadable"))
    assert is_gap(floored(3, ["n/a: is the name of a worker"]))
    assert not is_gap(floored(3, [not_applicable("one"), not_applicable("two")]))


def test_a_gap_keeps_a_reason_whole_that_holds_a_semicolon():
    report = analyze(ROOT, END, judge=broken("no judge; try again"), patch=broken("no patch; try again"))
    assert dict(report.gap_pairs)["patch"] == "no patch; try again"


def test_a_summary_row_tells_of_the_whole_run():
    summary = {"kind": "run-summary", "id": ROOT["id"], "at": 1000, "until": 1060, "status": "failed", "title": "Tabs"}
    report = analyze(ROOT, {**summary, "status": "running"}, {**summary, "cwd": "/shop", "total": {"spentUsd": 2}})
    assert report.outcome.sup_status == "failed"
    assert report.title == "Tabs"
    assert report.cwd == "/shop"
    assert report.economics.total_usd == 2
