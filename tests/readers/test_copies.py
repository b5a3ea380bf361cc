"""A run that was saved twice counts once, whatever its source."""

import json
import shutil

import pytest

from kit import FIXTURES, as_json, known, supervise, transcript

JOB = FIXTURES / "harbor/edges"
BATCH = FIXTURES / "mini-swe-agent/batch"
SOURCES = (
    "claude-code claude-stream codex codex-stream copilot-cli gemini-cli harbor inspect mini-swe-agent opencode otel pi"
)
SAMPLES = [sample for name in SOURCES.split() for sample in sorted((FIXTURES / name).iterdir()) if sample.is_dir()]


def rows(folder):
    """Without what differs between two places of one run."""
    kept = ("instanceId", "arm", "rep", "status", "allInUsd")
    return sorted(json.dumps([row.get(name) for name in kept]) for row in as_json("runs", folder))


def rewrite(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: f"{sample.parent.name}/{sample.name}")
def test_a_backup_changes_nothing(tmp_path, sample):
    shutil.copytree(sample, tmp_path / "live")
    once = rows(tmp_path)
    shutil.copytree(sample, tmp_path / "backup/live")
    assert rows(tmp_path) == once


def test_a_job_that_was_copied_half_way_is_one_arm(tmp_path):
    shutil.copytree(JOB, tmp_path / "later/job")
    once = rows(tmp_path)
    early = shutil.copytree(JOB, tmp_path / "a")
    _, unfinished, *unbegun = sorted(path for path in early.iterdir() if path.is_dir())
    (unfinished / "result.json").unlink()
    for trial in unbegun:
        shutil.rmtree(trial)
    assert rows(tmp_path) == once


def test_a_trial_or_its_trajectory_copied_out_of_its_job(tmp_path):
    job = shutil.copytree(JOB, tmp_path / "jobs/job")
    once = rows(tmp_path)
    trajectory = min(job.glob("*/agent/trajectory.json"))
    shutil.copytree(trajectory.parent.parent, tmp_path / "interesting")
    shutil.copy(trajectory, tmp_path / "look.json")
    assert rows(tmp_path) == once


def test_a_trajectory_gives_way_to_the_session_that_it_was_made_from(tmp_path):
    sample = shutil.copytree(FIXTURES / "claude-code/full-2.1.358", tmp_path / "live")
    supervise("export", transcript(sample), "--to", "atif", "-o", tmp_path / "look.json")
    assert [row["runRef"] for row in as_json("runs", tmp_path)] == [str(transcript(sample))]


def test_trials_of_one_name_and_two_ids_stay_apart(tmp_path):
    trial = min(JOB.glob("*/result.json")).parent
    for name in ("one", "two"):
        rewrite(
            shutil.copytree(trial, tmp_path / name / trial.name) / "result.json",
            lambda it, name=name: it.update(id=name),
        )
    assert len(rows(tmp_path)) == 2


def test_the_fullest_of_lone_trajectories_stays(tmp_path):
    def save(name, *seconds):
        step = {
            "source": "agent",
            "message": "Done.",
            "metrics": {"prompt_tokens": 9, "completion_tokens": 1, "cost_usd": 1},
        }
        steps = [{"step_id": n, "timestamp": f"2026-07-01T00:00:0{at}Z", **step} for n, at in enumerate(seconds, 1)]
        content = {"schema_version": "ATIF-v1.6", "session_id": "run", "agent": {"name": "crew"}, "steps": steps}
        (tmp_path / name).write_text(json.dumps(content))

    save("early.json", 1)
    save("whole.json", 1, 2)
    save("another.json", 3, 4, 5)
    assert sorted(known(row["allInUsd"]) for row in as_json("runs", tmp_path)) == [2, 3]


def test_a_batch_that_was_copied_half_way_is_one_arm(tmp_path):
    shutil.copytree(BATCH, tmp_path / "later/batch")
    once = rows(tmp_path)
    early = shutil.copytree(BATCH, tmp_path / "a")
    shutil.rmtree(early / "shop-4")
    rewrite(early / "shop-3/shop-3.traj.json", lambda it: it.update(messages=it["messages"][:4], info={}))
    assert rows(tmp_path) == once


def test_an_instance_that_was_done_again_in_a_copy_counts_too(tmp_path):
    shutil.copytree(BATCH, tmp_path / "first")
    once = len(rows(tmp_path))
    again = shutil.copytree(BATCH, tmp_path / "again") / "shop-3/shop-3.traj.json"
    again.write_text(again.read_text().replace("chatcmpl", "again"))
    assert len(rows(tmp_path)) == once + 1


@pytest.mark.parametrize(
    ("folders", "times", "runs"),
    [
        (("live", "backup"), (0.25, 0.25), 1),
        (("live", "again"), (0.25, 0.26), 2),
        (("live", "backup"), (None, None), 1),
        (("rep-0", "rep-1"), (None, None), 2),
    ],
)
def test_swe_agent_batches(tmp_path, folders, times, runs):
    for name, took in zip(folders, times, strict=True):
        info = {"exit_status": "submitted", "model_stats": {"instance_cost": 1, "api_calls": 1}}
        content = {"trajectory": [{"action": "submit", "execution_time": took}], "info": info}
        (tmp_path / name).mkdir()
        (tmp_path / name / "shop-1.traj").write_text(json.dumps(content))
    assert len(rows(tmp_path)) == runs


def old_opencode_store(folder, session, replies):
    spend = {"cost": 1.0, "tokens": {"input": 1000, "output": 100}, "role": "assistant", "finish": "stop"}
    files = {f"session/p/{session}.json": {"id": session, "version": "1.1.0", "time": {"created": 1000}}}
    for n in range(replies):
        files[f"message/{session}/m{n}.json"] = {
            "id": f"m{n}",
            "time": {"created": 2000 + n, "completed": 3000},
            **spend,
        }
    for name, content in files.items():
        (folder / "storage" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "storage" / name).write_text(json.dumps(content))


def test_the_fullest_of_old_opencode_stores_stays(tmp_path):
    old_opencode_store(tmp_path / "a", "ses_a", 1)
    old_opencode_store(tmp_path / "b", "ses_a", 2)
    assert [known(row["allInUsd"]) for row in as_json("runs", tmp_path)] == [2]


def test_an_old_opencode_store_gives_way_to_the_database_that_took_it_over(tmp_path):
    shutil.copytree(FIXTURES / "opencode/1.2.27-subagents", tmp_path / "live")
    once = rows(tmp_path)
    old_opencode_store(tmp_path / "backup", "ses_d5370b936ffeeiZaezsJUrNtGS", 1)
    assert rows(tmp_path) == once
