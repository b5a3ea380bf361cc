"""What every benchmark runner's attempt has in common."""

import json

import pytest

import supervise
from supervise.base.errors import SuperviseError
from supervise.base.measured import Unavailable
from supervise.commands.kit.batches import batch_sizes
from supervise.export.tables import TABLES, frame
from supervise.parse.bundle_file import dump_bundle, load_bundle
from supervise.readers.kit.agents import Agent, End, ModelCall, Session, Turn
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import session_bundle
from supervise.readers.source import ReadOptions
from supervise.record.journal import Tokens


def agent(name, start=1000, end=9000, **more):
    steps = [ModelCall(end, Tokens(900, 90), "m", usd=0.02)]
    return Agent(name, started_at=start, last_at=end, turns=[Turn(start, End(end, "done"))], steps=steps, **more)


def report_on(session=None, *, bundle=None, ledger=None, **facts):
    """Every report here comes from a bundle that was saved and opened again."""
    attempt = Attempt(**{"instance_id": "q1", "arm": "a", "rep": 0, **facts})
    bundle = bundle or session_bundle(f"log#{attempt.instance_id}", session or Session("runner", [agent("root")]))
    bundle = graded(bundle, attempt, ReadOptions(ledger=ledger and str(ledger)))
    return supervise.analyze(load_bundle(dump_bundle(bundle), "saved"))


@pytest.mark.parametrize(
    ("status", "score", "resolved", "category"),
    [
        ("completed", 1, True, "passed"),
        ("failed", 1, True, "passed"),
        ("completed", 0, False, "rubric_miss"),
        ("failed", 0, False, "agent_runtime"),
        ("failed", 0.5, None, "not_judged"),
        ("completed", None, None, "not_judged"),
        ("failed", None, None, "not_judged"),
        ("completed", float("nan"), None, "not_judged"),
    ],
)
def test_only_a_score_grades_an_attempt(status, score, resolved, category):
    report = report_on(status=status, score=score)
    assert (report.outcome.sup_status, report.outcome.judge_resolved) == (status, resolved)
    assert report.diagnosis.failure_category == category
    assert ("ungraded" in [finding.code for finding in report.findings]) == (resolved is None and score != 0.5)


def test_a_running_attempt_is_pending():
    (arm,) = supervise.rollup([report_on(status="running")]).arms.values()
    assert (arm.pending, arm.graded) == (1, 0)


def test_an_attempt_with_no_record_is_ungraded_and_its_spend_unknown():
    report = report_on(
        bundle=supervise.Bundle(run_ref="log#q1", kind="session", journal=Unavailable("the log lacks it"))
    )
    (arm,) = supervise.rollup([report]).arms.values()
    assert (arm.attempts, arm.graded, arm.pending) == (1, 0, 0)
    assert isinstance(report.economics.all_in_usd, Unavailable)


def test_a_graders_spend_is_in_no_other_figure():
    economics = report_on(score=1, judge_calls=[ModelCall(9500, Tokens(50, 5), "judge", usd=0.5)]).economics
    assert (economics.judge_usd, economics.all_in_usd, economics.brain.tokens_in) == (0.5, 0.02, 900)


def test_a_grader_with_no_price_has_an_unknown_cost():
    economics = report_on(score=1, judge_calls=[ModelCall(9500, Tokens(50, 5), "judge")]).economics
    assert "no price is known for judge" in economics.judge_usd.unavailable
    assert economics.all_in_usd == 0.02


@pytest.mark.parametrize("total", [None, 0.02])
def test_losses_make_floors_even_of_a_closing_total(total):
    report = report_on(Session("runner", [agent("root")], total_usd=total), score=1, losses=["it was tried before"])
    assert report.economics.all_in_usd == Unavailable("it was tried before", 0.02)


def test_agents_with_no_times_keep_their_spend():
    report = report_on(Session("runner", [agent("root", None, None), agent("w", None, None, parent="root")]), score=1)
    assert (report.economics.all_in_usd, report.orchestration.workers_spawned) == (0.04, 1)
    assert isinstance(report.orchestration.supervisor_wall_ms, Unavailable)


def test_what_a_format_cannot_tell_is_not_zero():
    untold = dict.fromkeys(("records_steers", "records_cut_offs", "records_failures", "records_start"), False)
    report = report_on(Session("runner", [agent("root"), agent("w", 2000, 3000, parent="root")], **untold), score=1)
    orchestration = report.orchestration
    assert (orchestration.supervisor_wall_ms.at_least, orchestration.max_concurrency) == (8000, 1)
    assert orchestration.idle_ms.at_least is None
    unknown = (orchestration.steers, orchestration.workers_cancelled, report.decision.settled_by_status)
    assert all(isinstance(value, Unavailable) for value in (*unknown, report.economics.brain_truncations))


@pytest.mark.parametrize("form", ["rollup", "saved", "table"])
def test_rewards_need_a_threshold_to_be_successes(form, tmp_path):
    scores = enumerate([1, 0.75, 0.25, 0, None])
    reports = [report_on(instance_id=f"q{at}", status="failed", score=score) for at, score in scores]
    source = supervise.rollup(reports)
    if form == "saved":
        (tmp_path / "round.json").write_bytes(source.to_json())
        source = tmp_path / "round.json"
    elif form == "table":
        source = frame(TABLES["runs"], TABLES["runs"].rows(reports))
    plain, cut = (supervise.compare(source, threshold=threshold).arms["a"] for threshold in (None, 0.2))
    assert (plain.attempts, plain.graded, plain.mean_reward) == (5, 4, 0.5)
    assert "non_binary_reward" in plain.success_rate.unavailable
    assert (cut.graded, cut.success_rate, cut.mean_reward) == (4, 0.75, 0.5)


def test_a_swe_bench_run_report_is_a_ledger(tmp_path):
    ledger = tmp_path / "report.json"
    lists = {"resolved_ids": ["q0"], "unresolved_ids": ["q1"], "empty_patch_ids": ["q2"], "error_ids": ["q3"]}
    ledger.write_text(json.dumps(lists, indent=2))
    found = [report_on(instance_id=f"q{at}", ledger=ledger).diagnosis.failure_category for at in range(5)]
    assert found == ["passed", "rubric_miss", "no_patch", "judge_infra", "not_judged"]
    assert report_on(instance_id="q0", score=0, ledger=ledger).outcome.judge_resolved is False
    assert report_on(instance_id="q0", rep=1, ledger=ledger).outcome.judge_resolved is None
    folder = tmp_path / "runs/q0/SUP"
    folder.mkdir(parents=True)
    (folder / "result.json").write_text('{"iid": "q0", "arm": "SUP"}')
    assert supervise.analyze(supervise.read(folder, ledger=ledger)).outcome.judge_resolved is True
    ledger.write_text('{"resolved_ids": "q0"}')
    with pytest.raises(SuperviseError, match="damaged SWE-bench run report"):
        report_on(ledger=ledger)


def test_a_file_of_many_runs_is_cut_into_few_batches():
    assert list(batch_sizes(["log"] * 400, 2, taper=True)) == [200, 200]
    assert list(batch_sizes(["log"] * 20_000, 2, taper=True)) == [2500] * 8
    assert list(batch_sizes(list(map(str, range(130))), 1, taper=False)) == [60, 60, 10]
