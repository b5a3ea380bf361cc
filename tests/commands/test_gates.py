"""Gates: nothing passes on a value that was not measured."""

import pytest

from kit import as_json, check, supervise
from runs import JOURNAL, at, cancel, plain, two_arms


def test_a_round_and_its_gates(tmp_path):
    out = two_arms(tmp_path)
    check(
        as_json("compare", out)["comparisons"][0], delta=-1, pValue=pytest.approx(2 / 256), verdict="worse", usdRatio=1
    )
    supervise("compare", out, "--baseline", "A", "--fail-on-regression", code=3)
    supervise("compare", out, "--baseline", "B", "--fail-on-regression")
    supervise("compare", out, "--require", "arms.A.successRate > arms.B.successRate")
    supervise("compare", out, "--require", "arms.B.successRate >= 0.4", code=3)
    supervise("compare", out, "--require", "arms.B.sucessRate >= 0.4", code=2)


def test_crashes_and_missing_verdicts_do_not_flatter_an_arm(tmp_path):
    plain(tmp_path, cell="runs/a/SUP")
    plain(tmp_path, {"judge.json": None, "@state.json": {"status": "failed", "startedAt": at(0)}}, cell="runs/b/SUP")
    plain(tmp_path, {"judge.json": {"resolved": None}}, cell="runs/c/SUP")
    check(
        as_json("compare", tmp_path)["arms"]["SUP"],
        attempts=3,
        graded=2,
        successRate=0.5,
        rateBounds=[0.333333, 0.666667],
    )
    supervise("compare", tmp_path, "--require", "arms.SUP.successRate >= 0.4", code=3)
    supervise("compare", tmp_path, "--require", "arms.SUP.successRate >= 0.4", "--allow-ungraded")


def test_a_gate_does_not_pass_on_the_unknown(tmp_path):
    run = plain(tmp_path, {"@brain.jsonl": None, "@journal.jsonl": [*JOURNAL[:-1], cancel(2, 90)]})
    supervise("report", run, "--require", "economics.brainTruncations == 0", code=3)
    supervise("report", run, "--require", "economics.allInUsd < 5", code=3)
    supervise("report", run, "--require", "economics.allInUsd > 0.01")
