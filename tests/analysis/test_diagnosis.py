"""The diagnosis block and the findings about behaviour."""

import pytest

from kit import Unknown, check, codes, report
from runs import ROOT, WORKER_SPEND, at, cancel, diff, meter, plain, root, settle, spawn, state, write


def test_where_time_and_money_went(tmp_path):
    check(
        report(plain(tmp_path))["diagnosis"],
        criticalPath=[f"{ROOT}:s1", f"{ROOT}:s2"],
        criticalPathMs=60_000,
        coordinationShare=0.25,
        wastedUsd=0.01,
        failureCategory="passed",
        cacheHitRate=Unknown(),
    )


@pytest.mark.parametrize(
    "category, changes",
    [
        ("judge_parse", {"judge.json": "{"}),
        ("judge_infra", {"judge.json": {"resolved": None, "error": "image pull failed"}}),
        ("not_judged", {"judge.json": None}),
        ("agent_runtime", {"judge.json": None, "@state.json": {"status": "running", "startedAt": at(0)}}),
        ("no_patch", {"judge.json": {"resolved": False}, "@state.json": state(0, 100, delivered=False)}),
        ("rubric_miss", {"judge.json": {"resolved": False}}),
    ],
)
def test_failure_categories(tmp_path, category, changes):
    assert report(plain(tmp_path, changes))["diagnosis"]["failureCategory"] == category


def test_findings_about_behaviour(tmp_path):
    behaviour = {"duplicate-work", "false-accept", "tests-touched", "straggler", "retry-loop", "no-delegation"}
    assert not codes(report(plain(tmp_path / "clean"))) & behaviour
    write(tmp_path, {"patches/shop-1.sup.patch": diff("tests/test_a.py")})
    r = report(
        plain(
            tmp_path,
            {"judge.json": {"resolved": False}, **{f"@workers/w-{n}.patch": diff("src/a.py") for n in range(3)}},
        )
    )
    assert codes(r) & behaviour == {"duplicate-work", "false-accept", "tests-touched"}
    assert r["diagnosis"]["sharedFiles"] == [{"path": "src/a.py", "workers": [f"{ROOT}:s0", f"{ROOT}:s1"]}]


def test_a_healthy_run_has_no_gap_and_no_finding(tmp_path):
    write(tmp_path, {"patches/shop-1.sup.patch": diff("src/a.py")})
    check(report(plain(tmp_path)), gaps=[], findings=[])


def tries(label, *verdicts):
    return [row for n, valid in enumerate(verdicts) for row in (spawn(n, 10 * n, label), settle(n, 10 * n + 5, valid))]


def edit(path):
    return [{**spawn(0, 1), "cwd": "/clone"}, {"kind": "activity", "id": f"{ROOT}:s0", "edited": [path]}, settle(0, 5)]


@pytest.mark.parametrize(
    "rows, raised",
    [
        ([], {"no-delegation"}),
        (tries("fix", False, False, True), {"retry-loop"}),
        (tries("fix", False, True, False), set()),
        ([spawn(0, 0), spawn(1, 0), spawn(2, 0), settle(0, 10), settle(1, 10), settle(2, 31)], {"straggler"}),
        ([spawn(0, 0), spawn(1, 0), spawn(2, 0), settle(0, 10), settle(1, 10), settle(2, 30)], set()),
        (edit("/clone/../clone-2/a.py"), {"worktree-leak"}),
        (edit("/clone/a.py"), set()),
        ([spawn(0, 10), settle(0, 5)], {"clock-skew"}),
        ([spawn(0, 1, parent="nobody"), settle(0, 5), settle(7, 6)], {"missing-parent", "orphan-close"}),
        ([spawn(0, 1), {**settle(0, 5, status="down"), "reason": "out of memory"}], {"worker-error"}),
    ],
)
def test_findings_and_their_near_misses(tmp_path, rows, raised):
    assert codes(report(write(tmp_path, {"journal.jsonl": [root(), meter(0), *rows]}))) == raised


def test_waste_counts_each_worker_once(tmp_path):
    rows = [
        *(spawn(n, n) for n in range(4)),
        cancel(0, 9, spent=WORKER_SPEND),
        settle(1, 9, False, "down"),
        settle(2, 9, False),
        settle(3, 9),
    ]
    found = report(write(tmp_path, {"journal.jsonl": [root(), meter(0), *rows]}))["diagnosis"]
    check(found, wastedUsd=0.03, wastedByCause={"cancelled": 0.01, "failed": 0.01, "rejected": 0.01})


def test_a_closing_figure_that_disagrees_with_the_journal(tmp_path):
    assert "spend-mismatch" in codes(report(plain(tmp_path, {"@state.json": state(0, 100, spentUsd=0.05)})))


def test_a_long_run_has_a_short_story_and_a_count_of_further_findings(tmp_path):
    rows = [row for n in range(50) for row in (spawn(n, 2 * n), settle(n, 2 * n + 1, status="down"))]
    result = report(write(tmp_path, {"journal.jsonl": [root(), *rows]}))
    assert len(result["diagnosis"]["story"]) <= 12 and result["findings"][-1]["message"].startswith("And 40 more like")
