"""The rules about spans, on traces that no sample shows."""

import json
import random

import pytest
from msgspec.structs import replace

import supervise
from supervise.base.prices import Price, Rates, Tariff
from supervise.readers.kit.scribe import Scribe
from supervise.readers.source import ReadOptions
from supervise.readers.sources.otel.records import SentSpan, SpanEvent
from supervise.readers.sources.otel.trace import is_run, trace_bundle
from supervise.readers.sources.otel.vocabulary import describe

TRACE = "ab" * 16


def span(key, parent, start, end, attributes=(), **more):
    at = [(1_790_000_000_000 + ms) * 10**6 for ms in (start, end)]
    return describe(
        SentSpan(TRACE, key, parent, key, *at, dict(attributes), more.pop("resource", {}), **more), Scribe()
    )


def agent(key, parent, start, end, attributes=(), **more):
    named = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": key.rstrip("'")}
    return span(key, parent, start, end, named | dict(attributes), **more)


def usage(sent, written=10):
    return {"gen_ai.usage.input_tokens": sent, "gen_ai.usage.output_tokens": written}


def call(key, parent, start, end, sent=None, attributes=(), **more):
    chat = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4.1"}
    return span(key, parent, start, end, chat | (usage(sent) if sent else {}) | dict(attributes), **more)


def tool(key, parent, start, end, name="ask", given=None, **more):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    return span(key, parent, start, end, attributes | {"gen_ai.tool.call.arguments": given}, **more)


def read(*spans):
    report = supervise.analyze(trace_bundle("trace", spans, [], ReadOptions()))
    return json.loads(report.model_dump_json(by_alias=True))


def tree(report):
    rows = report["economics"]["perWorker"]
    labels = {row["workerId"]: row["label"] for row in rows} | {TRACE: "root"}
    return sorted((row["label"], labels[row["parentId"]], row["tokensIn"]) for row in rows)


def brain_input(report):
    return report["economics"]["brain"]["tokensIn"]


def codes(report):
    return {finding["code"] for finding in report["findings"]}


BOSS = [agent("boss", None, 0, 100), call("c1", "boss", 1, 9, 100)]
TEAM = [*BOSS, tool("t", "boss", 10, 50), agent("ann", "t", 11, 49), call("c2", "ann", 12, 48, 200)]


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([span("web", None, 0, 9)], False),
        ([span("web", None, 0, 9), tool("t", "web", 1, 2)], False),
        ([call("outer", None, 0, 9, 5), call("inner", "outer", 1, 8, 5)], False),
        ([call("c1", "gone", 0, 9, 5)], False),
        ([span("web", None, 0, 9), call("c1", "web", 1, 2, 5), call("c2", "web", 3, 4, 5)], True),
        ([agent("boss", None, 0, 9)], True),
    ],
)
def test_which_traces_are_runs(spans, expected):
    assert is_run(spans) is expected


def test_what_a_trace_cannot_tell_is_not_zero():
    found = read(*TEAM)["orchestration"]
    assert all("unavailable" in found[name] for name in ("steers", "workersCancelled", "followUps"))


def test_an_agents_own_counts_stand_in_only_with_nothing_below_it():
    report = read(agent("boss", None, 0, 99, usage(900)), BOSS[1], agent("ann", "boss", 10, 20, usage(800)))
    assert (brain_input(report), tree(report)) == (100, [("ann", "root", 800)])


def test_an_agents_own_counts_do_not_repeat_calls_that_lost_their_parent():
    economics = read(agent("boss", None, 0, 99, usage(100)), call("c", "gone", 1, 9, 100))["economics"]
    assert "unavailable" in economics["brain"]["tokensIn"] and economics["workers"]["tokensIn"]["atLeast"] == 100


def test_a_span_of_no_kind_is_a_call_if_nothing_below_it_has_counts():
    spans = span("step", "boss", 10, 30, usage(50)), span("request", "step", 11, 29, usage("50"))
    assert brain_input(read(*BOSS, *spans)) == 150


def test_an_inner_call_without_usage_beside_one_with_it_makes_a_floor():
    inner = call("first", "c1", 2, 3, 60), call("second", "c1", 4, 5)
    assert brain_input(read(*BOSS, *inner))["atLeast"] == 60


def test_a_refused_call_is_free_and_ends_its_agent():
    report = read(*TEAM, call("c3", "ann", 48, 49, is_error=True, status_message="refused"))
    (ann,) = report["economics"]["perWorker"]
    assert (ann["status"], ann["error"], report["economics"]["workers"]["tokensIn"]) == ("down", "refused", 200)


@pytest.mark.parametrize("count", [-5, 1.5, "many", True, 10**30, float("nan"), [3]])
def test_a_count_that_is_none_makes_a_floor(count):
    assert brain_input(read(*BOSS, call("c2", "boss", 10, 20, attributes=usage(count))))["atLeast"] == 100


def test_calls_outside_every_agent_are_the_applications():
    report = read(span("web", None, 0, 200), agent("boss", "web", 1, 99), BOSS[1], call("own", "web", 150, 160, 7))
    assert (brain_input(report), tree(report)) == (7, [("boss", "root", 100)])


def test_a_lost_tool_span_leaves_the_supervisor_in_its_place():
    report = read(*(one for one in TEAM if one.span_id != "t"))
    assert (brain_input(report), tree(report)) == (100, [("ann", "root", 200)]) and "missing-parent" in codes(report)


def test_a_missing_parent_above_whole_agents_is_normal():
    report = read(agent("ann", "gone", 0, 9), call("c1", "ann", 1, 8, 5), agent("bob", "gone", 2, 9))
    assert brain_input(report) == 0 and not codes(report) & {"missing-parent", "unfinished"}


def test_a_circle_of_parents_is_cut_at_its_first_span():
    report = read(agent("boss", "ann", 0, 100), *TEAM[1:])
    assert (brain_input(report), tree(report)) == (100, [("ann", "root", 200)]) and "parent-cycle" in codes(report)


def test_a_span_that_lost_its_attributes_may_have_been_a_call():
    assert brain_input(read(*BOSS, span("ChatOpenAI", "boss", 10, 20, dropped_attributes=9)))["atLeast"] == 100


def test_one_reply_hands_off_to_two_and_a_later_agent_is_nobodys():
    spans = [*BOSS, tool("h1", "boss", 90, 91, "transfer_to_ann"), tool("h2", "boss", 92, 93, "transfer_to_bob")]
    for name, start in (("ann", 101), ("bob", 102)):
        spans += [agent(name, None, start, 150), call(f"c-{name}", name, start, 149, 5)]
    assert tree(read(*spans)) == [("ann", "root", 5), ("bob", "root", 5)]
    later = agent("eve", None, 200, 210), call("c-eve", "eve", 201, 209, 1)
    assert tree(read(*spans, *later)) == [
        ("ann", "boss", 5),
        ("bob", "boss", 5),
        ("boss", "root", 100),
        ("eve", "root", 1),
    ]


def test_after_a_handoff_the_last_agent_decides_the_run():
    handed = tool("h", "boss", 90, 91, "handoff to ann"), agent("ann", None, 101, 150, is_error=True)
    assert read(*BOSS, *handed)["outcome"]["supStatus"] == "failed"


def test_an_interrupt_is_no_error():
    raised = [SpanEvent("exception", {"exception.type": "langgraph.errors.GraphInterrupt"})]
    assert (
        read(agent("boss", None, 0, 100, is_error=True, events=raised), BOSS[1])["outcome"]["supStatus"] == "completed"
    )


@pytest.mark.parametrize(
    ("given", "edits", "is_stuck"), [("{}", False, True), (None, False, False), ("{}", True, False)]
)
def test_a_stuck_loop_needs_the_same_input_and_no_edit(given, edits, is_stuck):
    tries = [tool(f"t{n}", "boss", 10 * n, 10 * n + 1, "test", given, is_error=True) for n in (1, 2, 3)]
    edit = [tool("e", "boss", 15, 16, "edit_file", '{"file_path": "a.py"}')] * edits
    assert ("stuck-loop" in codes(read(*BOSS, *tries, *edit))) is is_stuck


def test_a_cell_comes_from_the_outermost_span_and_then_from_the_resource():
    resource = {"supervise.arm": "env", "supervise.rep": "2", "supervise.resolved": "False"}
    top = agent("boss", None, 0, 100, {"supervise.instance": 17, "supervise.arm": "top"}, resource=resource)
    report = read(top, call("c1", "boss", 1, 9, 100, {"supervise.instance": "inner"}))
    assert (report["instanceId"], report["arm"], report["rep"]) == ("17", "top", 2)
    assert report["outcome"]["judgeResolved"] is False


def test_thousands_of_spans_deep():
    chain = [span(f"s{n}", f"s{n - 1}" if n else "boss", 10, 20) for n in range(5000)]
    assert brain_input(read(*BOSS, *chain, call("c2", "s4999", 11, 12, 1))) == 101


@pytest.mark.parametrize("seed", range(40))
def test_any_shape_in_any_order_counts_no_call_twice(seed):
    chance = random.Random(seed)
    keys = [f"s{n}" for n in range(14)]
    spans = list(BOSS)
    for key in keys:
        start = chance.randrange(90)
        place = key, chance.choice([*keys, "boss", "gone", None]), start, start + 5
        makers = span(*place), agent(*place), call(*place, 1000), tool(*place, chance.choice(["ask", "handoff to s1"]))
        spans.append(chance.choice(makers))
    report = read(*spans)
    assert report == read(*chance.sample(spans, len(spans)))
    parts = [report["economics"][side]["tokensIn"] for side in ("brain", "workers")]
    seen = sum(part if isinstance(part, int) else part.get("atLeast") or 0 for part in parts)
    assert 100 <= seen <= sum(one.tokens.input for one in spans if one.tokens)


def test_a_floor_takes_input_with_no_cache_count_as_cached():
    price = Price("list", [Tariff([Rates(2, 8, 0.5, 2, 2)])])

    def floor(attributes):
        spans = agent("boss", None, 0, 100), call("c1", "boss", 1, 9, 100_000, attributes), call("c2", "boss", 10, 19)
        bundle = replace(trace_bundle("trace", spans, [], ReadOptions()), prices={"gpt-4.1": price})
        return supervise.analyze(bundle).economics.all_in_usd.at_least

    assert floor({}) == floor({"gen_ai.usage.cache_read.input_tokens": 100_000})
    assert floor({}) < floor({"gen_ai.usage.cache_read.input_tokens": 0})
