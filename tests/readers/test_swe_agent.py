import json
import shutil

import pytest

from tests.kit import FIXTURES, Unknown, as_json, check, error_of, known, report, supervise, tokens

BATCH = FIXTURES / "mini-swe-agent/batch"


def path_of(name, batch=BATCH):
    return batch / name / f"{name}.traj.json"


def changed(tmp_path, change, name="shop-1"):
    trajectory = json.loads(path_of(name).read_text())
    change(trajectory)
    (path := tmp_path / "run.json").write_text(json.dumps(trajectory))
    return path


@pytest.mark.parametrize(
    ("name", "status", "spent", "usd"),
    [
        ("shop-1", "completed", (4276, 222), 0.00907),
        ("shop-2", "completed", (4834, 547), 0.013235),
        ("shop-3", "failed", (9777, 454), 0.020183),
        ("shop-4", "failed", (1708, 83), 0.00382),
    ],
)
def test_every_reply_counts_whatever_its_role(name, status, spent, usd):
    result = report(path_of(name))
    check(result, instanceId=name, arm="gpt-4o")
    check(result["outcome"], supStatus=status, judgeResolved=None)
    assert (tokens(result), result["economics"]["allInUsd"]) == (spent, usd)


def test_the_submission_is_the_patch_and_the_wall_is_a_floor():
    result = report(BATCH / "shop-1")
    check(result["outcome"]["patch"], files=1, linesAdded=1)
    assert result["orchestration"]["supervisorWallMs"] == Unknown(68, saying="start is not recorded")


def test_a_cost_of_zero_is_estimated(tmp_path):
    def unpriced(trajectory):
        trajectory["messages"][2]["extra"]["cost"] = 0
        trajectory["info"]["model_stats"]["instance_cost"] = 0.004

    assert report(changed(tmp_path, unpriced))["economics"]["allInUsd"] == 0.00907


def test_a_reply_of_the_responses_api(tmp_path):
    usage = {"input_tokens": 900, "output_tokens": 40, "input_tokens_details": {"cached_tokens": 100}}
    reply = {"object": "response", "model": "gpt-4o", "usage": usage, "output": [], "extra": {"cost": 0.01}}
    result = report(changed(tmp_path, lambda trajectory: trajectory.update(messages=[reply])))
    check(result["economics"]["brain"], tokensIn=Unknown(900, "1 of 2 model calls"))


def test_an_instance_with_no_trajectory_is_still_an_attempt(tmp_path):
    batch = shutil.copytree(BATCH, tmp_path / "batch")
    shutil.rmtree(batch / "shop-4")
    rollup = as_json("round", batch, "--no-write")
    check(rollup, cells=4, allInUsdTotal=Unknown(0.042488))
    result = report(f"{batch}/preds.json#shop-4")
    check(result, instanceId="shop-4", arm="gpt-4o")
    check(result["outcome"], supStatus="failed")


def test_two_batches_of_one_model_are_two_arms(tmp_path):
    for name in ("old", "new"):
        for path in shutil.copytree(BATCH, tmp_path / name).glob("*/*.traj.json"):
            path.write_text(path.read_text().replace("chatcmpl", name))
    assert len(as_json("compare", tmp_path)["arms"]) == 2


def test_a_cut_file_gives_floors_or_one_line(tmp_path):
    data, path = path_of("shop-3").read_bytes(), tmp_path / "shop-3.traj.json"
    path.write_bytes(data[: len(data) // 2])
    spent = report(path)["economics"]["brain"]["tokensIn"]
    assert "cut short" in spent["unavailable"] and 0 < known(spent) < 9777
    path.write_bytes(data[:40])
    assert "cut short" in error_of("report", path)


def test_a_newer_format_is_refused(tmp_path):
    path = changed(tmp_path, lambda trajectory: trajectory.update(trajectory_format="mini-swe-agent-2.0"))
    assert "mini-swe-agent-2.0" in error_of("report", path)


def test_swe_agent_has_its_own_cost_and_only_estimates_tokens(tmp_path):
    stats = {"total_cost": 9.0, "instance_cost": 0.5, "tokens_sent": 700, "tokens_received": 30, "api_calls": 2}
    trajectory = {
        "trajectory": [{"action": "ls\n"}, {"action": "submit"}],
        "replay_config": json.dumps({"agent": {"model": {"name": "gpt-4o"}}}),
        "info": {"exit_status": "submitted", "model_stats": stats},
    }
    (path := tmp_path / "shop-9.traj").write_text(json.dumps(trajectory))
    result = report(path)
    check(result, instanceId="shop-9", arm="gpt-4o")
    check(result["economics"], allInUsd=0.5)
    check(result["economics"]["brain"], tokensIn=Unknown(700, "estimates"))


def test_rollout_rows_hold_the_reply_that_had_no_command(tmp_path):
    supervise("export", path_of("shop-2"), "--to", "rollout", "-o", tmp_path / "rows.jsonl")
    roles = [message["role"] for message in json.loads((tmp_path / "rows.jsonl").read_text())["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user", "assistant"]


def test_other_files_with_these_names_are_no_runs(tmp_path):
    (tmp_path / "water.traj").write_bytes(b"\x01\x02 atoms")
    shutil.copy(BATCH / "preds.json", tmp_path)
    assert "holds no run" in error_of("round", tmp_path)
