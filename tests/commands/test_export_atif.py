import json
import shutil

import pytest

from tests.kit import (
    CLAUDE_SAMPLE,
    FIXTURES,
    SAMPLE_RUN,
    error_of,
    known,
    report,
    rollout,
    supervise,
    tokens,
    transcript,
)

BATCH = FIXTURES / "mini-swe-agent/batch"
RUNS = {
    "claude-code": transcript(CLAUDE_SAMPLE),
    "claude-code, compacted": transcript(FIXTURES / "claude-code/fork-resume-compact-2.1.358"),
    "codex 1": rollout(FIXTURES / "codex/v1-0.128.0"),
    "codex 2": rollout(FIXTURES / "codex/v2-0.177.3"),
    "opencode 1": next((FIXTURES / "opencode/1.19.5-subagents").rglob("*.db")),
    "opencode 2": next((FIXTURES / "opencode/2.2.5-subagents").rglob("*.db")),
    "mini-swe-agent": BATCH / "shop-2",
}
each_run = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


def exported(run, tmp_path, *flags):
    supervise("export", run, "--to", "atif", "-o", tmp_path / "trajectory.json", *flags)
    return json.loads((tmp_path / "trajectory.json").read_text())


def family(trajectory):
    return [trajectory, *(one for child in trajectory.get("subagent_trajectories", []) for one in family(child))]


def steps_of(trajectory):
    return [step for one in family(trajectory) for step in one["steps"]]


def stepped_tokens(trajectory):
    metrics = [step.get("metrics", {}) for step in steps_of(trajectory)]
    return tuple(
        sum(one.get(key) or one.get("extra", {}).get(f"{key}_at_least", 0) for one in metrics)
        for key in ("prompt_tokens", "completion_tokens")
    )


@each_run
def test_the_rules_of_the_format_hold(run, tmp_path):
    for trajectory in family(exported(run, tmp_path)):
        steps, referred = trajectory["steps"], []
        assert steps and [step["step_id"] for step in steps] == list(range(1, len(steps) + 1))
        for step in steps:
            assert step["source"] == "agent" or step.keys() <= {"step_id", "timestamp", "source", "message"}
            assert step.get("llm_call_count") != 0 or "metrics" not in step
            calls = {call["tool_call_id"]: call for call in step.get("tool_calls", [])}
            assert all(isinstance(call["arguments"], dict) for call in calls.values())
            for result in step.get("observation", {}).get("results", []):
                name = calls[result["source_call_id"]]["function_name"]
                for reference in result.get("subagent_trajectory_ref", []):
                    assert name in ("Agent", "spawn_agent", "task", "subagent")
                    referred.append(reference["trajectory_id"])
        assert sorted(referred) == sorted(one["trajectory_id"] for one in trajectory.get("subagent_trajectories", []))


@each_run
def test_every_token_is_on_one_step(run, tmp_path):
    trajectory, result = exported(run, tmp_path), report(run)
    assert stepped_tokens(trajectory) == tokens(result)
    assert len(family(trajectory)) - 1 == known(result["orchestration"]["workersSpawned"])


@each_run
def test_it_reads_back_with_the_same_tree_and_tokens(run, tmp_path):
    def workers(result):
        keys = ("workerId", "parentId", "label", "status", "spawnedAt")
        return sorted((*(row[key] for key in keys), known(row["tokensIn"])) for row in result["economics"]["perWorker"])

    exported(run, tmp_path)
    before, after = report(run), report(tmp_path / "trajectory.json")
    assert workers(after) == workers(before)
    assert tokens(after) == tokens(before)
    assert after["orchestration"]["followUps"] != 0 or not workers(after)


def test_a_recorded_total_survives_an_unfinished_reply(tmp_path):
    exported(transcript(CLAUDE_SAMPLE), tmp_path)
    assert report(tmp_path / "trajectory.json")["economics"]["allInUsd"] == 0.113221


def test_totals_cover_workers_and_a_floor_is_only_a_note(tmp_path):
    whole = exported(RUNS["opencode 1"], tmp_path)
    assert whole["subagent_trajectories"][0]["final_metrics"]["total_prompt_tokens"] > 0
    partial = exported(RUNS["codex 2"], tmp_path)
    assert "total_prompt_tokens" not in partial["final_metrics"]
    assert f"at least {stepped_tokens(partial)[0]}" in partial["notes"]
    assert "dropped" in partial["extra"]["supervise"]["partial"]


def test_secrets_stay_and_text_goes_only_when_asked(tmp_path):
    key, run = "ghp_" + "a1B2c3" * 6, tmp_path / "shop-2.traj.json"
    run.write_text((BATCH / "shop-2" / run.name).read_text().replace("echo hi", f"echo {key}"))
    assert key in json.dumps(exported(run, tmp_path, "--keep-secrets"))
    masked = json.dumps(exported(run, tmp_path))
    assert key not in masked and "echo" in masked
    bare = exported(run, tmp_path, "--no-text")
    assert "echo" not in json.dumps(bare) and not any(step["message"] for step in steps_of(bare))
    assert stepped_tokens(bare) == (4834, 547)


def test_a_run_with_no_transcript_gets_one_line_and_no_file(tmp_path):
    assert "no transcript" in error_of("export", SAMPLE_RUN, "--to", "atif", "-o", tmp_path / "t.json")
    assert not list(tmp_path.iterdir())


def test_a_round_goes_into_an_empty_folder(tmp_path):
    assert "a folder" in error_of("export", BATCH, "--to", "atif", "-o", tmp_path / "t.json", code=2)
    supervise("export", BATCH, "--to", "atif", "-o", tmp_path / "out")
    assert len(list((tmp_path / "out").iterdir())) == 4
    assert "new or empty" in error_of("export", BATCH, "--to", "atif", "-o", tmp_path / "out")


def test_a_round_names_the_runs_that_it_left_out(tmp_path):
    batch = shutil.copytree(BATCH, tmp_path / "batch")
    shutil.rmtree(batch / "shop-4")
    line = error_of("export", batch, "--to", "atif", "-o", tmp_path / "out")
    assert "Wrote 3 runs" in line and "#shop-4" in line
