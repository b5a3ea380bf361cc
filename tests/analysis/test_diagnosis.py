"""The diagnosis block and the findings about behaviour."""

import pytest

from kit import Unknown, check, codes, report
from runs import ROOT, at, diff, plain, state, write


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
