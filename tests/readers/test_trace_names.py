"""The names and conventions of instruments and harnesses, and spend that is in no run."""

import csv
import json

import pytest

from kit import as_json, check, report, supervise
from runs import plain
from viewing import viewing


def value_of(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    return {{str: "stringValue", int: "intValue", float: "doubleValue", bool: "boolValue"}[type(value)]: value}


def pairs(attributes):
    return [{"key": key, "value": value_of(value)} for key, value in attributes.items()]


def span(number, parent, attributes, name="work", trace=1, **more):
    ids = {"traceId": f"{trace:032x}", "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}"}
    start, end = ((1_790_000_000 + at) * 10**9 for at in (number, 99 - number))
    times = {"startTimeUnixNano": start, "endTimeUnixNano": end}
    return {**ids, **times, "name": name, "attributes": pairs(attributes), **more}


def operation(number, parent, kind, attributes=(), **more):
    return span(number, parent, {"gen_ai.operation.name": kind, **dict(attributes)}, **more)


def usage(**counts):
    return {f"gen_ai.usage.{name}": count for name, count in counts.items()}


def chat(number, parent, attributes=(), **more):
    counted = {"gen_ai.request.model": "gpt-4.1", **usage(input_tokens=1000, output_tokens=100)}
    return operation(number, parent, "chat", counted | dict(attributes), **more)


LEAD = operation(1, 0, "invoke_agent")


@pytest.fixture
def traced(tmp_path):
    def write(*spans, indent=None, **more):
        request = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}], **more}
        (path := tmp_path / "traces.json").write_text(json.dumps(request, indent=indent))
        return path

    return write


def packed(key, **counts):
    return {key: json.dumps(counts)}


LANGFUSE, MLFLOW = "langfuse.observation.usage_details", "mlflow.chat.tokenUsage"


@pytest.mark.parametrize(
    "counts",
    [
        usage(input_tokens=1000, output_tokens=100, cache_read_tokens=300),
        usage(input_tokens=1000, output_tokens=100, **{"input_tokens.cached": 300}),
        usage(input_tokens=700, output_tokens=100, cache_read_input_tokens=300, total_tokens=1100),
        usage(input_tokens=1000, output_tokens=60, cached_tokens=300, reasoning_tokens=40, total_tokens=1100),
        usage(input_tokens=1000, output_tokens=140, cached_tokens=300, reasoning_tokens=40, total_tokens=1100),
        usage(input_tokens=1000, output_tokens=60, cached_tokens=300, total_tokens=1100),
        {"input_tokens": 700, "output_tokens": 100, "cache_read_tokens": 300},
        packed(LANGFUSE, input=700, output=60, input_cached_tokens=300, output_reasoning_tokens=40),
        packed(LANGFUSE, prompt_tokens=1000, completion_tokens=100, prompt_tokens_details={"cached_tokens": 300}),
        packed(MLFLOW, input_tokens=1000, output_tokens=100, cache_read_input_tokens=300),
        {MLFLOW: {"input_tokens": 1000, "output_tokens": 100, "cache_read_input_tokens": 300}},
    ],
)
def test_every_way_to_count_one_call(traced, counts):
    path = traced(LEAD, span(2, 1, {"gen_ai.request.model": "gemini-2.5-pro", **counts}))
    check(report(path)["economics"]["brain"], tokensIn=1000, tokensOut=100, cacheRead=300)


def test_a_total_that_nothing_explains_makes_floors(traced):
    economics = report(traced(LEAD, chat(2, 1, usage(total_tokens=5000))))["economics"]
    assert economics["brain"]["tokensIn"]["atLeast"] == 1000
    assert "more than its counts" in economics["allInUsd"]["unavailable"]


@pytest.mark.parametrize(
    "dollars",
    [
        {"llm.cost.total": 0.25},
        {"llm.cost.prompt": 0.125, "llm.cost.completion": 0.125},
        {"gen_ai.cost.total_cost": "0.25"},
        packed("langfuse.observation.cost_details", total=0.25),
    ],
)
def test_dollars_on_a_span_or_on_the_one_around_it(traced, dollars):
    path = traced(LEAD, chat(2, 1, dollars), chat(3, 1, dollars), chat(4, 3))
    check(report(path)["economics"], allInUsd=0.5, estimatedUsd=0)


@pytest.mark.parametrize("dollars", [0, -1.0, "free", True, 1e300])
def test_dollars_that_are_no_price_give_way_to_an_estimate(traced, dollars):
    economics = report(traced(LEAD, chat(2, 1, {"llm.cost.total": dollars})))["economics"]
    assert economics["allInUsd"] == economics["estimatedUsd"] > 0


@pytest.mark.parametrize("key", ["gen_ai.provider.name", "gen_ai.system", "llm.provider"])
def test_a_call_has_its_providers_price(traced, key):
    def cost(model, more=()):
        return report(traced(LEAD, chat(2, 1, {"gen_ai.response.model": model, **dict(more)})))["economics"]["allInUsd"]

    assert cost("openai/gpt-oss-120b", {key: "groq"}) == cost("groq/openai/gpt-oss-120b") > 0


def test_a_failed_call_is_marked_and_stays_so_in_an_export(traced, tmp_path):
    path = traced(LEAD, operation(2, 1, "chat", status={"code": 2, "message": "overloaded"}), chat(3, 1))
    supervise("export", path, "--to", "otlp", "-o", exported := tmp_path / "again.pb")
    assert b"gen_ai.provider.name" in exported.read_bytes()
    for source in (path, exported):
        supervise("export", source, "--to", "csv", "--table", "steps", "-o", table := tmp_path / "steps.csv")
        rows = csv.DictReader(table.read_text("utf-8-sig").splitlines())
        assert [(row["status"], row["error"]) for row in rows] == [("error", "overloaded"), ("", "")]


def test_a_tools_arguments_may_be_a_map(traced):
    write = {"gen_ai.tool.name": "write_file", "gen_ai.tool.call.arguments": {"path": "shop.py"}}
    path = traced(LEAD, chat(2, 1), operation(3, 1, "invoke_agent"), chat(4, 3), operation(5, 3, "execute_tool", write))
    assert report(path)["economics"]["perWorker"][0]["filesChanged"] == ["shop.py"]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_verdict_may_be_a_log_record(traced, indent):
    result = span(1, 0, {"gen_ai.evaluation.name": "resolved", "gen_ai.evaluation.score.value": 1.0})
    path = traced(LEAD, chat(2, 1), indent=indent, resourceLogs=[{"scopeLogs": [{"logRecords": [result]}]}])
    assert report(path)["outcome"]["judgeResolved"] is True


def test_claude_codes_own_spans(traced):
    def own(number, parent, name, **attributes):
        return span(number, parent, attributes, name=f"claude_code.{name}")

    counts = {"input_tokens": 900, "output_tokens": 50, "cache_read_tokens": 80, "cache_creation_tokens": 20}
    path = traced(
        own(1, 0, "interaction"),
        own(2, 1, "llm_request", model="claude-sonnet-4-5", **counts),
        own(3, 1, "tool", tool_name="Agent", subagent_type="Explore"),
        own(4, 3, "tool.execution", success=True),
        own(5, 4, "llm_request", model="claude-sonnet-4-5", **counts),
        own(6, 4, "tool", tool_name="Bash"),
        own(7, 6, "tool.execution", success=False, error="no such file"),
    )
    economics = report(path)["economics"]
    check(economics["brain"], tokensIn=1000, tokensOut=50)
    check(economics["perWorker"][0], label="Explore", tokensIn=1000, toolCalls=1, toolErrors=1)


def test_gemini_clis_own_spans(traced):
    path = traced(
        operation(1, 0, "schedule_tool_calls"),
        operation(2, 1, "tool_call"),
        operation(3, 2, "agent_call", {"gen_ai.agent.name": "investigator"}),
        chat(4, 3, {"gen_ai.operation.name": "llm_call"}),
    )
    economics = report(path)["economics"]
    check(economics["perWorker"][0], label="investigator", tokensIn=1000)
    assert economics["workers"]["tokensOut"]["atLeast"] == 100


def test_lone_calls_count_in_totals_unless_they_repeat_another(traced):
    paid = {"llm.cost.total": 1.0}
    other = paid | usage(input_tokens=50)
    same_reply = other | {"gen_ai.response.id": "reply-1"}
    lone = [chat(3, 0, paid, trace=2), chat(3, 0, other, trace=3), chat(3, 0, other, trace=4)]
    path = traced(LEAD, chat(2, 1, paid), *lone, chat(3, 0, same_reply, trace=5), chat(4, 0, same_reply, trace=6))
    check(as_json("usage", path)["total"], calls=4, tokensIn=1150, allInUsd=4)
    check(as_json("round", path, "--no-write"), cells=1, allInUsdTotal=4)
    for kind in ("text", "markdown", "html"):
        assert "cost $4.00, with $3.00 for calls" in supervise("round", path, "--no-write", "--format", kind).stdout
    plain(path.parent)
    with viewing(path.parent) as viewer:
        assert "The round cost $4.04." in viewer.get("/round")[1]


def test_a_file_of_lone_calls_has_usage_and_no_run(traced):
    path = traced(chat(1, 0), chat(1, 0, trace=2))
    assert as_json("usage", path)["total"]["tokensIn"] == 2000
    assert "`supervise usage` counts it" in supervise("round", path, "--no-write", code=1).stderr


def test_a_watched_round_counts_its_lone_calls(traced):
    paid = {"llm.cost.total": 1.0}
    runs = [
        one for trace in (1, 2) for one in (operation(1, 0, "invoke_agent", trace=trace), chat(2, 1, paid, trace=trace))
    ]
    path = traced(*runs, chat(1, 0, paid | usage(input_tokens=50), trace=3))
    check(json.loads(supervise("watch", path, "--once").stdout), runs=2, allInUsd=3)
