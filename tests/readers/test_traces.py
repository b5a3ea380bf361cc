"""Real frameworks' traces, against what the model server sent them."""

import json

import pytest

from kit import FIXTURES, report


def read(sample):
    folder = FIXTURES / "otel" / sample
    return report(next(folder.glob("traces.*"))), json.loads((folder / "truth.json").read_text())["runs"][0]


def workers(result):
    return {row["label"]: row for row in result["economics"]["perWorker"]}


def codes(result):
    return {finding["code"] for finding in result["findings"]}


@pytest.mark.parametrize(
    "sample",
    [
        "ai-sdk-7.1.5-legacy",
        "crewai-1.15.44-crew",
        "deepagents-0.7.32-team",
        "google-adk-2.17.1-team",
        "langgraph-1.3.6-double",
        "langgraph-1.3.6-double-wrapped",
        "langgraph-1.3.6-router",
        "langgraph-1.3.6-router-openllmetry",
        "openai-agents-0.28.0-double",
        "openai-agents-0.28.0-handoff",
        "openai-agents-0.28.0-team",
    ],
)
def test_every_agent_has_its_parent_end_tokens_and_tools(sample):
    result, truth = read(sample)
    economics, (lead, *others) = result["economics"], truth["agents"].values()
    labels = {row["workerId"]: row["label"] for row in economics["perWorker"]} | {truth["trace_id"]: lead["label"]}
    found = [
        (row["label"], labels[row["parentId"]], row["status"] == "down", row["tokensIn"], row["tokensOut"])
        for row in economics["perWorker"]
    ]
    sent = [
        (one["label"], truth["agents"][one["parent"]]["label"], bool(one["refused"]), one["input"], one["output"])
        for one in others
    ]
    assert sorted(found) == sorted(sent)
    assert sum(row["toolCalls"] for row in economics["perWorker"]) == sum(len(one["tools"]) for one in others)
    assert (economics["brain"]["tokensIn"], economics["brain"]["tokensOut"]) == (lead["input"], lead["output"])
    assert economics["allInUsd"] == pytest.approx(truth["total"]["usd"], abs=5e-6)
    assert result["outcome"]["supStatus"] == "completed"


@pytest.mark.parametrize("sample", ["crewai-1.15.44-crew", "deepagents-0.7.32-team", "langgraph-1.3.6-double"])
def test_a_workers_task_and_answer_come_from_the_tool_that_asked_for_it(sample):
    coder = workers(read(sample)[0])["coder"]
    assert coder["task"].startswith("Do your part") and coder["result"] == "coder is finished."


def test_agents_that_share_a_name_stay_apart():
    rows = read("langgraph-1.3.6-unnamed")[0]["economics"]["perWorker"]
    assert sorted((row["label"], row["tokensIn"]) for row in rows) == [("LangGraph", 3559), ("LangGraph", 6149)]


def test_code_that_runs_agents_is_their_supervisor_and_spends_nothing():
    result, _ = read("pydantic-ai-2.82.0-plan")
    assert result["orchestration"]["waveSizes"] == [1, 2, 1] and result["economics"]["brain"]["tokensIn"] == 0


def test_a_failed_worker_whose_span_was_never_sent():
    result, truth = read("smolagents-1.26.0-team")
    lost = workers(result)["unnamed agent"]
    assert (lost["status"], lost["tokensIn"]) == ("down", truth["agents"]["tester"]["input"])
    assert "missing-parent" in codes(result) and "unavailable" in result["economics"]["brain"]["cacheRead"]


def test_a_killed_run_gives_floors():
    result, _ = read("pydantic-ai-2.82.0-killed")
    assert [result["economics"][side]["tokensIn"]["atLeast"] for side in ("brain", "workers")] == [4799, 13_632]
    assert {"unfinished", "never-settled"} <= codes(result)


def test_a_stream_without_usage_is_not_free():
    result, truth = read("langgraph-1.3.6-stream")
    assert result["economics"]["allInUsd"]["atLeast"] == pytest.approx(truth["agents"]["supervisor"]["usd"])


def test_an_abandoned_call_is_a_floor_and_a_cut_off_reply_is_counted():
    economics = read("pydantic-ai-2.82.0-cancel")[0]["economics"]
    assert (economics["workers"]["tokensIn"]["atLeast"], economics["brainTruncations"]) == (6319, 1)
