"""Harbor jobs and ATIF trajectories. The figures are those that the model server sent."""

import json
import shutil

import pytest
from scanned import said, tools_of, transcript_in, write_rows

from damage import damaged_forms, wrong_figures
from kit import (
    FIXTURES,
    Unknown,
    as_json,
    check,
    codes,
    error_of,
    figures,
    known,
    report,
    supervise,
    tokens,
    transcript,
)
from runs import write

JOBS = FIXTURES / "harbor"
CLAUDE, CODEX = "harnesses/shop__mkYgAqP", "harnesses/shop__Pu6pnzg"
CONTINUED, PLAIN = "continued/continued__kLZ9834", "edges/two-rewards__j6LSZVt"


def copy(name, folder):
    return shutil.copytree(JOBS / name, folder / name.rpartition("/")[2])


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def is_floor(result, role="brain"):
    return isinstance(result["economics"][role]["tokensOut"], dict)


def rollup(source, tmp_path):
    return as_json("round", source, "--report-dir", tmp_path / "reports")


def trajectory(path, *, names=None, writer="mine", extra=None, **fields):
    """One call of 100 tokens in and 10 out, whose tool result may name another file."""
    step = {"step_id": 1, "source": "agent", "message": "hello", "model_name": "gpt-4o"}
    step["metrics"] = {"prompt_tokens": 100, "completion_tokens": 10, "extra": extra}
    if names:
        step["observation"] = {"results": [{"subagent_trajectory_ref": [{"trajectory_path": str(names)}]}]}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"schema_version": "ATIF-v1.7", "agent": {"name": writer}, "steps": [step], **fields}))
    return path


def test_a_job_has_an_arm_for_each_model():
    arms = as_json("compare", JOBS / "arms")["arms"]
    check(arms["terminus-2__gpt-4o"], attempts=8, graded=7, successRate=0.875)
    check(arms["terminus-2__gpt-4o-mini"], attempts=8, graded=7, successRate=0.375)


def test_only_jobs_that_share_an_arm_are_tagged(tmp_path):
    for name in ("arms", "killed"):
        copy(name, tmp_path / "jobs")
    archive = shutil.make_archive(tmp_path / "all", "zip", tmp_path / "jobs")
    for source in (tmp_path / "jobs", archive):
        attempts = {name: arm["attempts"] for name, arm in as_json("compare", source)["arms"].items()}
        assert attempts == {"arms/terminus-2__gpt-4o": 8, "killed/terminus-2__gpt-4o": 4, "terminus-2__gpt-4o-mini": 8}


def test_two_settings_of_one_agent_are_two_arms(tmp_path):
    job = copy("killed", tmp_path)
    edit(job / "count-stock__h4Lsimy/result.json", lambda r: r["config"]["agent"].update(kwargs={"max_turns": 3}))
    assert sorted(arm["attempts"] for arm in as_json("compare", job)["arms"].values()) == [2, 2]


def test_an_unfinished_trial_comes_last_in_its_arm(tmp_path):
    job = copy("killed", tmp_path)
    for path in job.glob("*/result.json"):
        edit(path, lambda r: r["agent_info"].update(name="custom"))
    cells = {cell["runRef"][-7:]: (cell["arm"], cell["rep"]) for cell in rollup(job, tmp_path)["perCell"]}
    assert cells == {
        name: ("custom__gpt-4o", rep) for rep, name in enumerate(["h4Lsimy", "uodajMi", "2vpsYBV", "trial-1"])
    }
    r = report(job / "count-stock__2vpsYBV")
    assert r["outcome"]["supStatus"] == "running" and "unfinished" in codes(r) and is_floor(r)


def test_a_timeout_keeps_its_reward_and_a_verifier_error_is_no_failure():
    late, broken = (report(JOBS / "arms" / name) for name in ("fix-parser__VATjQPd", "rotate-logs__68dVENU"))
    assert late["outcome"]["supStatus"] == "failed" and late["outcome"]["judgeScore"] in (0, 1) and is_floor(late)
    assert broken["outcome"]["supStatus"] == "completed" and broken["outcome"]["judgeResolved"] is not False


def test_a_retry_makes_a_floor(tmp_path):
    job = copy("edges", tmp_path)
    assert rollup(job, tmp_path)["allInUsdTotal"]["atLeast"] == pytest.approx(0.1081125, abs=1e-5)
    assert [is_floor(report(job / name)) for name in ("retried__mWC9gZd", "two-rewards__j6LSZVt")] == [True, False]
    (job / "job.log").unlink()
    assert is_floor(report(job / "two-rewards__j6LSZVt"))


def test_summaries_and_continuations_count_once(tmp_path):
    alone = copy(f"{CONTINUED}/agent", tmp_path)
    assert rollup(alone, tmp_path)["cells"] == 1
    whole = report(JOBS / CONTINUED)
    for path in alone.glob("*summarization*"):
        path.unlink()
    for r in (whole, report(alone / "trajectory.json")):
        assert tokens(r) == (15_225, 1120) and not is_floor(r) and r["orchestration"]["workersSpawned"] == 0


def test_a_task_of_several_steps():
    r = report(JOBS / "edges/two-steps__n2xtXRx")
    assert tokens(r) == (12_598, 660) and r["outcome"]["judgeScore"] == 0.5


def test_claude_codes_sidechains_are_workers():
    r = report(JOBS / CLAUDE)
    check(r["orchestration"], workersSpawned=7, delegationDepth=2, maxConcurrency=3)
    assert tokens(r) == (75_305, 2391) and r["decision"]["settledByStatus"] == Unknown()
    assert "unavailable" in r["orchestration"]["workersCancelled"]
    assert r["economics"]["allInUsd"] != pytest.approx(0.000233, abs=1e-6)


def models_tokens(r):
    return tuple(sum(known(model[key]) for model in r["economics"]["byModel"]) for key in ("tokensIn", "tokensOut"))


def test_a_total_with_no_trajectory_is_not_the_supervisors(tmp_path):
    trial = copy(CLAUDE, tmp_path)
    (trial / "agent/trajectory.json").unlink()
    assert known(report(trial)["economics"]["brain"]["allInUsd"]) == 0
    assert as_json("round", trial, "--no-write")["perCell"][0]["tokens"]["atLeast"] == 75_305 + 2391


def test_a_total_that_counts_a_model_as_free_is_not_the_cost(tmp_path):
    trial = copy(CLAUDE, tmp_path)
    (trial / "agent/trajectory.json").unlink()
    # The session cost $0.113. Harbor's total has no cache writes, which cost more than other input.
    assert 0.09 < report(trial)["economics"]["allInUsd"]["atLeast"] < 0.113
    edit(trial / "result.json", lambda r: r["agent_result"]["model_usage"]["claude-opus-5-6"].update(cost_usd=0.0001))
    check(report(trial)["economics"], allInUsd=0.000233, estimatedUsd=0)


def test_codexs_repeated_usage_is_dropped():
    r = report(JOBS / CODEX)
    check(r["orchestration"], workersSpawned=7, delegationDepth=2)
    assert tokens(r)[0] == 96_100 and is_floor(r, "workers")


def test_session_files_come_first(tmp_path):
    trial, sample = copy(CLAUDE, tmp_path), FIXTURES / "claude-code/full-2.1.358"
    shutil.copytree(sample / "projects", trial / "agent/sessions/projects")
    r, direct = report(trial), report(transcript(sample))
    assert r["decision"]["settledByStatus"] == direct["decision"]["settledByStatus"]
    assert (r["instanceId"], r["outcome"]["judgeResolved"]) == ("shop", True)


def test_opencodes_extra_counts_are_added(tmp_path):
    path = trajectory(tmp_path / "t.json", writer="opencode", extra={"cache_write_tokens": 5, "reasoning_tokens": 2})
    assert tokens(report(path)) == (105, 12)


def test_references_stay_inside_the_folder(tmp_path):
    outside, root = trajectory(tmp_path / "outside.json"), tmp_path / "run/root.json"
    trajectory(tmp_path / "run/worker.json", names="root.json")
    (tmp_path / "run/link.json").symlink_to(outside)
    assert tokens(report(trajectory(root, names="worker.json"))) == (200, 20)
    for name in ("../outside.json", outside, "link.json", outside.as_uri(), "gone.json"):
        r = report(trajectory(root, names=name))
        assert tokens(r) == (100, 10) and is_floor(r, "workers") and known(r["orchestration"]["workersSpawned"]) == 1


def test_newer_and_cut_trajectories(tmp_path):
    path = tmp_path / "t.json"
    assert "unknown-lines" in codes(report(trajectory(path, schema_version="ATIF-v1.9")))
    assert "ATIF-v2.0" in error_of("report", trajectory(path, schema_version="ATIF-v2.0"))
    path.write_bytes(trajectory(path).read_bytes()[:80])
    assert "t.json is not JSON" in error_of("report", path)


def test_a_trial_reads_the_same_from_an_archive(tmp_path):
    archive = shutil.make_archive(tmp_path / "trial", "gztar", JOBS / CONTINUED)
    assert figures(report(archive)) == figures(report(JOBS / CONTINUED))


def test_rollout_rows_have_the_messages(tmp_path):
    supervise("export", JOBS / PLAIN, "--to", "rollout", "-o", tmp_path / "rows.jsonl")
    assert "mark_task_complete" in (tmp_path / "rows.jsonl").read_text()


def test_a_trial_whose_setup_failed_spent_nothing(tmp_path):
    trial = copy(PLAIN, tmp_path)
    shutil.rmtree(trial / "agent")
    never = dict.fromkeys(["agent_result", "agent_execution", "verifier", "verifier_result"])
    edit(trial / "result.json", lambda r: r.update(never, exception_info={"exception_type": "RuntimeError"}))
    r = report(trial)
    assert r["outcome"]["supStatus"] == "failed" and r["economics"]["allInUsd"] == 0


def test_a_saved_round_follows_a_trial_that_ends(tmp_path):
    job = copy("killed", tmp_path)
    first = (job / "count-stock__h4Lsimy/result.json").rename(tmp_path / "result.json")
    reps = [{cell["runRef"][-7:]: cell["rep"] for cell in rollup(job, tmp_path)["perCell"]}["uodajMi"]]
    first.rename(job / "count-stock__h4Lsimy/result.json")
    reps += [{cell["runRef"][-7:]: cell["rep"] for cell in rollup(job, tmp_path)["perCell"]}["uodajMi"]]
    assert reps == [0, 1]


@pytest.mark.parametrize("source", [JOBS / CLAUDE, JOBS / CODEX, JOBS / CONTINUED])
def test_an_export_reads_back(source, tmp_path):
    supervise("export", source, "--to", "atif", "-o", tmp_path / "out.json")
    before, after = report(source), report(tmp_path / "out.json")
    assert tokens(after) == tokens(before) and is_floor(after) == is_floor(before)
    for key in ("workersSpawned", "delegationDepth"):
        assert after["orchestration"][key] == before["orchestration"][key]


@pytest.mark.parametrize("name", [CONTINUED, CLAUDE, "edges/two-steps__n2xtXRx"])
def test_damage_gives_no_wrong_figure(name, tmp_path):
    trial = copy(name, tmp_path)
    whole = report(trial)
    for path in sorted(trial.rglob("*.json")):
        data = path.read_bytes()
        for what, damaged in damaged_forms(data, seed=1):
            path.unlink() if damaged is None else path.write_bytes(damaged)
            r = report(trial)
            # A step whose dollars are garbled is priced, and rightly shows as an estimate.
            wrong = {key: pair for key, pair in wrong_figures(whole, r).items() if not key.endswith("estimatedUsd")}
            if path.name == "result.json" or name == CLAUDE:
                # The wall then comes from the other clock. In the Claude trial the two disagree.
                wrong = {key: pair for key, pair in wrong.items() if not key.endswith(("Ms", "Pct", "Utilization"))}
            if name == CLAUDE and not known(r["orchestration"]["workersSpawned"]):
                assert models_tokens(r) == tokens(whole)
            assert wrong == {}, (path.name, what)
            path.write_bytes(data)


def call(minute, **metrics):
    metrics = {"prompt_tokens": 1000 * minute, "completion_tokens": 10 * minute} | metrics
    return {"source": "agent", "message": "ok", "timestamp": f"2026-07-01T10:0{minute}:00Z", "metrics": metrics}


def atif(steps, writer="mine", **fields):
    agent = {"name": writer, "model_name": "openai/gpt-4o"}
    return {"schema_version": "ATIF-v1.8", "agent": agent, "steps": steps, **fields}


def usage(tokens_in, tokens_out=0, usd=None, **fields):
    return {"n_input_tokens": tokens_in, "n_output_tokens": tokens_out, "n_cache_tokens": 0, "cost_usd": usd, **fields}


def trial_of(folder, stages, **agent):
    """Each stage is its steps, or None for no trajectory, and Harbor's sums."""
    config = {"trial_name": "shop", "agent": {"name": "mine", "model_name": "openai/gpt-4o", **agent}}
    results = [{"step_name": str(n), "agent_result": sums} for n, (_, sums) in enumerate(stages)]
    results[0]["agent_execution"] = {"started_at": "2026-07-01T10:01:30Z", "finished_at": "2026-07-01T10:09:00Z"}
    files = {f"steps/{n}/agent/trajectory.json": steps and atif(steps) for n, (steps, _) in enumerate(stages)}
    return write(folder, {"config.json": config, "result.json": {"config": config, "step_results": results}, **files})


@pytest.mark.parametrize("minutes", [[(1,), (1, 2), (1, 2, 3)], [(1,), (2,), (3,)], [(1, 2), (2, 3)], [(1, 2, 3)] * 2])
def test_stages_that_resume_a_session_count_each_call_once(tmp_path, minutes):
    stages = [(list(map(call, own)), usage(1000 * sum(own), 10 * sum(own))) for own in minutes]
    check(report(trial_of(tmp_path, stages))["economics"]["brain"], tokensIn=6000, tokensOut=60)


def test_the_dollars_of_a_resumed_stage_are_not_taken_for_the_whole_session(tmp_path):
    stages = [([call(1)], usage(1000, 10, 0.0026)), ([call(1), call(2)], usage(3000, 30, 0.0052))]
    check(report(trial_of(tmp_path, stages, resume_trajectory=True))["economics"], allInUsd=0.0078)


def test_resumed_totals_with_no_trajectory_are_not_added_up(tmp_path):
    r = report(trial_of(tmp_path, [(None, usage(1000, 10)), (None, usage(3000, 30))], resume_trajectory=True))
    assert as_json("round", tmp_path, "--no-write")["perCell"][0]["tokens"]["atLeast"] == 3030
    assert "unavailable" in r["economics"]["allInUsd"]


def test_a_local_models_total_has_no_makers_price_even_when_exported(tmp_path):
    trial = trial_of(tmp_path / "trial", [(None, usage(10_000, model_usage={"ollama/gpt-4o": usage(10_000)}))])
    supervise("export", trial, "--to", "otlp", "-o", tmp_path / "run.pb")
    assert known(report(trial)["economics"]["allInUsd"]) == 0
    assert known(report(tmp_path / "run.pb")["economics"]["allInUsd"]) == 0


def test_a_loaded_session_adds_only_its_new_calls(tmp_path):
    trial = trial_of(tmp_path, [([call(1), call(2)], usage(3000, 30))], load_trajectory="earlier.json")
    check(report(trial)["economics"]["brain"], tokensIn=2000, tokensOut=20)


@pytest.mark.parametrize(
    ("sums", "floor"),
    [
        (usage(110_000, model_usage={"gpt-4o": usage(10_000), "gpt-4o-mini": usage(100_000)}), 0.04),
        (usage(110_000, model_usage={"gpt-4o": usage(10_000)}), 0.025),
        (usage(10_000, model_usage={"gpt-4o": usage(20_000)}), 0.025),
        (usage(110_000, usd=0.015), 0.015),
        (usage(110_000), 0),
    ],
)
def test_a_trial_with_no_trajectory_is_priced_model_by_model(tmp_path, sums, floor):
    r = report(trial_of(tmp_path, [(None, sums)]))
    assert r["economics"]["allInUsd"].get("atLeast", 0) == pytest.approx(floor)
    assert models_tokens(r)[0] == sums["n_input_tokens"]


@pytest.mark.parametrize(
    ("writer", "expected"),
    [("opencode-v2", (105, 12)), ("mimo", (105, 12)), ("openclaw", (105, 10)), ("pi", (100, 10))],
)
def test_each_writers_counts_are_completed(tmp_path, writer, expected):
    path = trajectory(tmp_path / "t.json", writer=writer, extra={"cache_write_tokens": 5, "reasoning_tokens": 2})
    assert tokens(report(path)) == expected


def test_a_total_gives_the_input_that_the_steps_lack(tmp_path):
    steps = [call(1, prompt_tokens=None), call(2, prompt_tokens=None)]
    total = {"total_prompt_tokens": 30_000, "total_completion_tokens": 30, "total_cached_tokens": 20_000}
    write(tmp_path, {"whole.json": atif(steps, final_metrics=total), "open.json": atif(steps)})
    economics = report(tmp_path / "whole.json")["economics"]
    check(economics["brain"], tokensIn=30_000, tokensOut=30, cacheRead=20_000)
    check(economics, allInUsd=0.0503)
    check(report(tmp_path / "open.json")["economics"]["brain"], tokensIn=Unknown())


def test_steps_that_took_longer_than_harbors_clock_give_the_wall():
    assert report(JOBS / CLAUDE)["orchestration"]["supervisorWallMs"] == 17_125


def test_an_atif_reply_with_no_usage_and_a_shared_result_are_there_once(tmp_path):
    calls = [{"tool_call_id": key, "function_name": "bash", "arguments": {"command": key}} for key in "ab"]
    content = [{"type": "text", "text": "Both."}, {"type": "image", "source": {"media_type": "image/png"}}]
    step = {
        "source": "agent",
        "message": "So.",
        "tool_calls": calls,
        "observation": {"results": [{"content": content}]},
    }
    total = {"total_prompt_tokens": 100, "total_completion_tokens": 10}
    path = write_rows(tmp_path / "run.json", {"schema_version": "ATIF-v1.7", "steps": [step], "final_metrics": total})
    transcript = transcript_in("harbor", path, "root")
    assert said(transcript, "reply") == ["So."]
    assert said(transcript, "tool") == ["", "Both.\n[image/png]"]


@pytest.mark.parametrize(
    ("name", "arguments", "result", "wait"),
    [
        ("TaskOutput", {}, "<status>running</status>", "pending"),
        ("wait_agent", {}, '{"timed_out":false}', "over"),
        ("write_stdin", {"chars": ""}, "Process running with session ID 7", "pending"),
        ("write_stdin", {"chars": "y"}, "Process running with session ID 7", None),
    ],
)
def test_a_wait_says_what_it_found(tmp_path, name, arguments, result, wait):
    step = {"source": "agent", "tool_calls": [{"tool_call_id": "a", "function_name": name, "arguments": arguments}]}
    step["observation"] = {"results": [{"source_call_id": "a", "content": result}]}
    path = write_rows(tmp_path / "run.json", {"schema_version": "ATIF-v1.7", "steps": [step]})
    assert tools_of("harbor", path)[0].wait == wait
