import json
import shutil

import pytest
from scanned import said, transcript_in, write_rows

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
    agent = supervise("report", path, "--worker", "supervisor").stdout
    assert "≥ 700" in agent
    assert "All-in cost   $0.500" in agent
    assert "at least $" not in supervise("report", path, "--format", "markdown").stdout


def test_rollout_rows_hold_the_reply_that_had_no_command(tmp_path):
    supervise("export", path_of("shop-2"), "--to", "rollout", "-o", tmp_path / "rows.jsonl")
    roles = [message["role"] for message in json.loads((tmp_path / "rows.jsonl").read_text())["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user", "assistant", "tool"]


def test_other_files_with_these_names_are_no_runs(tmp_path):
    (tmp_path / "water.traj").write_bytes(b"\x01\x02 atoms")
    shutil.copy(BATCH / "preds.json", tmp_path)
    assert "holds no run" in error_of("round", tmp_path)


def version_1(tmp_path, *turns, **info):
    """Each turn is a reply's text and the message that answers it."""
    messages = [{"role": "user", "content": "Answer like this:\n```bash\nls\n```"}]
    for n, (reply, answer) in enumerate(turns):
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        response = {"model": "gpt-4o", "created": 1_780_000_000 + 10 * n, "usage": usage}
        messages += [{"role": "assistant", "content": reply, "extra": {"response": response}}]
        messages += [{"role": "user", "content": answer}]
    info |= {"exit_status": "Submitted", "mini_version": "1.15.0"}
    info["model_stats"] = {"instance_cost": 0.5, "api_calls": len(turns)}
    (path := tmp_path / "shop-1.traj.json").write_text(json.dumps({"info": info, "messages": messages}))
    return path


def test_the_commands_of_version_1_are_in_its_text(tmp_path):
    path = version_1(
        tmp_path,
        ("Look.\n```bash\nls\n```", [{"type": "text", "text": "<returncode>0</returncode>\n<output>\na.py</output>"}]),
        ("```bash\nls\n```\n```bash\npwd\n```", "Please always provide EXACTLY ONE action in triple backticks"),
        ("```bash\npytest\n```", "<returncode>1</returncode>\n<output>\nNo module named 'pay'\n</output>"),
        ("```bash\nmake\n```", "The last command <command>make</command> timed out and has been killed."),
        ("```bash\necho COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT\n```", "diff --git a/a.py b/a.py"),
    )
    steps = report(path, "--worker", "supervisor")["steps"]
    tools = [step for step in steps if step["kind"] == "tool"]
    assert [(tool["target"][:4], tool["status"]) for tool in tools] == [
        ("ls", "ok"),
        ("pyte", "error"),
        ("make", "error"),
        ("echo", "ok"),
    ]
    assert tools[1]["error"] == "No module named 'pay'"
    result = report(path)
    assert known(result["orchestration"]["supervisorWallMs"]) == 40_000
    assert result["economics"]["allInUsd"] == 0.5


def test_a_reply_that_was_not_filed_was_paid_for(tmp_path):
    def complain(trajectory):
        trajectory["messages"].insert(2, {"role": "user", "content": "No.", "extra": {"interrupt_type": "FormatError"}})
        trajectory["info"]["model_stats"]["api_calls"] += 1

    cost = report(changed(tmp_path, complain))["economics"]["allInUsd"]
    assert cost == Unknown(0.00907, saying="not filed")


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"prompt_tokens": 900, "completion_tokens": 9, "prompt_tokens_details": {"cache_write_tokens": 800}},
            (900, 9, 800),
        ),
        (
            {"input_tokens": 900, "output_tokens": 9, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 800},
            (1700, 9, 800),
        ),
        (
            {
                "prompt_tokens": 900,
                "completion_tokens": 9,
                "total_tokens": 914,
                "completion_tokens_details": {"reasoning_tokens": 5},
            },
            (900, 14, 0),
        ),
    ],
)
def test_the_conventions_of_providers(tmp_path, usage, expected):
    def one_reply(trajectory):
        trajectory["messages"] = [{"role": "assistant", "extra": {"response": {"usage": usage}}}]
        trajectory["info"]["model_stats"]["api_calls"] = 1

    brain = report(changed(tmp_path, one_reply))["economics"]["brain"]
    assert (brain["tokensIn"], brain["tokensOut"], brain["cacheWrite"]) == expected


def test_mini_swe_agents_results_are_paired_by_id(tmp_path):
    actions = [{"command": "date", "tool_call_id": key} for key in "ab"]
    results = [{"role": "tool", "tool_call_id": key, "content": key * 2, "extra": {"returncode": 0}} for key in "ba"]
    messages = [{"role": "assistant", "content": "Twice.", "extra": {"actions": actions}}, *results]
    path = write_rows(tmp_path / "one.traj.json", {"messages": messages})
    assert said(transcript_in("swe-agent", path), "tool") == ["aa", "bb"]


def test_swe_agents_last_reply_is_shown_although_its_call_is_a_sum(tmp_path):
    steps = [{"action": "ls", "response": f"Reply {number}", "observation": f"Result {number}"} for number in (1, 2)]
    history = [{"role": role, "content": role} for role in ("system", "user", "assistant", "user")]
    path = write_rows(tmp_path / "one.traj", {"trajectory": steps, "history": history})
    texts = [message.said.text for message in transcript_in("swe-agent", path).messages]
    assert texts == ["system", "user", "Reply 1", "Result 1", "Reply 2", "Result 2"]
