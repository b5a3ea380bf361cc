import json
from collections import Counter

import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

import supervise as library
from supervise.parse.losses import ANYTHING

from damage import wrong_figures
from kit import CLAUDE_SAMPLE, FIXTURES, SAMPLE_ROUND, SAMPLE_RUN, error_of, report, supervise, tokens, transcript
from runs import (
    JOURNAL,
    ROOT,
    UNMEASURED,
    at,
    cancel,
    meter,
    plain,
    root,
    run_with_opencode_workers,
    settle,
    spawn,
    spent,
    state,
    write,
)

# A lone result counts workers that it does not list, and a resumed stream has other figures in a round than alone.
UNLIKE = {FIXTURES / "claude-stream/result-2.1.358", FIXTURES / "codex-stream/solo-0.177.3"}
SAMPLES = sorted({path for path in FIXTURES.glob("*/*") if path.is_dir() and path.parent.name != "stored"} - UNLIKE)
WORKER = f"{ROOT}:s0"
UNJUDGED = {"judge.json": None, "result.json": None}


def journal(*rows):
    return {"@journal.jsonl": list(rows)}


def lost(key, *hides):
    return journal(*JOURNAL, {"kind": "lost", "id": key, "reason": "the disk filled up", "hides": hides})


def call(**fields):
    return journal(*JOURNAL, {**meter(6), "model": "claude-sonnet-4-5", **fields})


def follow_up(stamp):
    return {"kind": "follow-up", "id": WORKER, "at": stamp}


ODD_RUNS = {
    "plain": {},
    "no journal": {"@journal.jsonl": None},
    "nothing readable": {"@journal.jsonl": "?", "@state.json": "?", **UNJUDGED},
    "damaged line": {"@journal.jsonl": "".join(json.dumps(row) + "\n" for row in JOURNAL) + "{oops\n"},
    "running": {**journal(*JOURNAL[:-1]), "@state.json": {"status": "running"}, **UNJUDGED},
    "no state": {"@state.json": None},
    "failed": {"@state.json": {**state(0, 100), "status": "failed", "error": "out of budget"}, "judge.json": None},
    "deadline": {"driver.log": "deadline exceeded\n", "judge.json": None},
    "not delivered": {"@state.json": state(0, 100, delivered=False), "judge.json": None},
    "judge broke": {"judge.json": {"error": "no docker"}},
    "judge unreadable": {"judge.json": "{"},
    "part of the score": {"judge.json": {"resolved": False, "score": 0.4}},
    "no times": {**journal(*({**row, "at": None} for row in JOURNAL)), "@state.json": None},
    "ends before it starts": {"@state.json": state(100, 0)},
    "worker outlives it": {"@state.json": state(15, 55)},
    "away": journal(*JOURNAL, {"kind": "away", "id": ROOT, "at": at(55), "until": at(80)}),
    "follow-up": journal(*JOURNAL, follow_up(at(91)), settle(0, 95, status="down")),
    "follow-up with no time": journal(*JOURNAL, follow_up(None), {**settle(0, 0), "at": None}),
    "cancelled, and own word": journal(root(), spawn(0, 1), cancel(0, 2), spawn(1, 3), settle(1, 4, status="odd")),
    "child stamped first": journal(root(), meter(1), spawn(0, 9), spawn(1, 5, parent=WORKER), settle(1, 7)),
    "unmeasured": journal(root(), spawn(0, 1), settle(0, 2, spend=UNMEASURED)),
    "only dollars": journal(root(), meter(1), spawn(0, 1), settle(0, 2, spend={"usd": 0.5})),
    "only the root's close": journal(root(), {"kind": "settled", "id": ROOT, "spent": spent(9, 1, 0.1)}),
    "measured zero": journal(root(), {**meter(1, UNMEASURED), "marker": True}),
    "runner's total": {
        **journal(root(), meter(1), spawn(0, 1), settle(0, 2, spend=UNMEASURED)),
        "result.json": {"recoveredSpend": {"workerTokIn": 700, "workerTokOut": 70}},
    },
    "closes at more": {"@state.json": state(0, 100, spentUsd=9.0)},
    "writer's estimate": call(spend=spent(10, 1, 0.2, usdEstimated=0.1)),
    "floor": call(spend=spent(10, 1, 0.2, tokensKnown=False)),
    "no output count": call(spend={"tokens": {"input": 10}}),
    "unknown cache split": call(spend={"tokens": {"input": 9000, "output": 1, "cacheBreakdownKnown": False}}),
    "price terms": call(
        spend={"tokens": {"input": 300_000, "output": 9, "cacheRead": 5, "cacheWrite": 900, "cacheWrite1h": 800}},
        tier="priority",
        searches=3,
    ),
    **{f"lost {what}": lost(ROOT, what) for what in (*ANYTHING, "start", "failures", "follow-ups", "cancels")},
    "a worker's lost workers": lost(WORKER, "workers", "activity"),
}


def exported(source, tmp_path, *flags):
    supervise("export", source, "--to", "otlp", "-o", tmp_path / "out.pb", *flags)
    return tmp_path / "out.pb"


def spans_in(path):
    requests = TracesData.FromString(path.read_bytes()).resource_spans
    return [span for request in requests for scope in request.scope_spans for span in scope.spans]


def attributes(span):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in span.attributes}


def amounts(block, *keys):
    """Without the words that say why one is unknown."""
    values = {key: block[key] for key in keys}
    return {key: ("at least", one.get("atLeast")) if isinstance(one, dict) else one for key, one in values.items()}


def kept(result):
    """What must survive the round trip."""
    spend, outcome = result["economics"], result["outcome"]
    rows = [row for row in spend["perWorker"] if row["workerId"]] if isinstance(spend["perWorker"], list) else []
    places = {row["workerId"]: index for index, row in enumerate(rows)}
    counts = ("tokensIn", "tokensOut", "allInUsd", "usd")
    own = ("label", "status", "spawnedAt", "endedAt", "model", "task", "error", "toolCalls", "toolErrors", "partial")
    shape = ("workersSpawned", "workersSettled", "workersCancelled", "followUps", "steers", "delegationDepth")
    return {
        **amounts(result, "startedAt"),
        **amounts(result["orchestration"], *shape, "supervisorWallMs", "idleMs", "maxConcurrency"),
        **amounts(spend, "allInUsd", "totalUsd"),
        **amounts(outcome, "supStatus"),
        **amounts(result["diagnosis"], "failureCategory"),
        **{key: None if isinstance(outcome[key], dict) else outcome[key] for key in ("judgeResolved", "judgeScore")},
        **{role: amounts(spend[role], *counts, "cacheRead", "cacheWrite") for role in ("brain", "workers")},
        "tree": [{"parent": places.get(row["parentId"]), **amounts(row, *own, *counts)} for row in rows],
    }


def cells(source):
    found = library.report_round(source, write=False).per_cell
    return Counter((cell.instance_id, cell.arm, cell.rep, cell.tag, cell.reward, cell.started_at) for cell in found)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_sample_reads_back_the_same(sample, tmp_path):
    path = exported(sample, tmp_path)
    roots = [span for span in spans_in(path) if not span.parent_span_id]
    assert roots and cells(path) == cells(sample)
    for trace, run in ((span.trace_id.hex(), attributes(span)["supervise.run"]) for span in roots):
        assert kept(report(path, "--session", trace)) == kept(report(run)), run


def test_workers_that_are_only_counted_read_back_as_floors(tmp_path):
    back = report(exported(FIXTURES / "claude-stream/result-2.1.358", tmp_path))
    assert "unavailable" in back["orchestration"]["workersSpawned"]
    assert back["economics"]["workers"]["tokensIn"]["atLeast"] == 16_580


def test_a_total_that_is_a_floor_reads_back_as_one(tmp_path):
    lines = next((FIXTURES / "copilot-cli/subagents-1.0.70").rglob("events.jsonl")).read_bytes().splitlines(True)
    reply = json.loads(next(line for line in reversed(lines) if b'"assistant.message"' in line))
    after_the_exit = reply | {"id": "late", "data": reply["data"] | {"messageId": "late"}}
    (path := tmp_path / "events.jsonl").write_bytes(b"".join(lines) + json.dumps(after_the_exit).encode() + b"\n")
    before, back = (report(source)["economics"]["allInUsd"] for source in (path, exported(path, tmp_path)))
    assert back["atLeast"] == before["atLeast"]


@pytest.mark.parametrize("changes", ODD_RUNS.values(), ids=ODD_RUNS)
def test_unknowns_stay_unknown_and_floors_stay_floors(changes, tmp_path):
    run = plain(tmp_path / "out", changes)
    assert kept(report(exported(run, tmp_path))) == kept(report(run))


def test_a_solo_run_keeps_its_runners_wall(tmp_path):
    run = write(tmp_path / "runs/shop-1/SOLO", {"result.json": {"wall_s": 12.5, "oc_rc": 1}, "oc.jsonl": []})
    assert kept(report(exported(run, tmp_path))) == kept(report(run))


def test_workers_in_a_harness_store_keep_their_spend(tmp_path):
    run, store = run_with_opencode_workers(tmp_path / "out"), FIXTURES / "opencode/1.19.5-workers/opencode.db"
    assert kept(report(exported(run, tmp_path, "--opencode-db", store))) == kept(report(run, "--opencode-db", store))


def test_a_viewer_that_adds_up_spans_gets_the_true_tokens(tmp_path):
    run = transcript(CLAUDE_SAMPLE)
    spans = spans_in(exported(run, tmp_path))
    kinds = {span.span_id: attributes(span)["openinference.span.kind"] for span in spans}
    assert len(kinds) == len(spans) and {*kinds.values()} == {"AGENT", "LLM", "TOOL"}
    assert [kinds.get(span.parent_span_id) for span in spans] == [None] + ["AGENT"] * (len(spans) - 1)
    assert all(0 < span.start_time_unix_nano <= span.end_time_unix_nano for span in spans)
    counted = [found for found in map(attributes, spans) if any(key.startswith("gen_ai.usage.") for key in found)]
    assert {found["gen_ai.operation.name"] for found in counted} == {"chat"}
    sums = (sum(found[f"gen_ai.usage.{side}_tokens"] for found in counted) for side in ("input", "output"))
    assert tuple(sums) == tokens(report(run))


def test_an_unmeasured_agent_has_a_call_with_no_counts(tmp_path):
    spans = spans_in(exported(plain(tmp_path / "out", ODD_RUNS["unmeasured"]), tmp_path))
    assert [span.name for span in spans] == ["invoke_agent supervisor", "chat", "invoke_agent task-0", "chat"]
    assert not any(key.startswith("gen_ai.usage.") for span in spans for key in attributes(span))


def test_the_same_run_gives_the_same_bytes_alone_or_in_its_round(tmp_path):
    whole = exported(SAMPLE_ROUND, tmp_path).read_bytes()
    assert exported(SAMPLE_ROUND, tmp_path).read_bytes() == whole
    assert exported(SAMPLE_RUN, tmp_path).read_bytes() in whole


def test_no_text_keeps_the_figures_and_none_of_the_words(tmp_path):
    run = transcript(CLAUDE_SAMPLE)
    texts = {text for row in report(run)["economics"]["perWorker"] for text in (row["label"], row["task"])}
    assert all(text.encode() in exported(run, tmp_path).read_bytes() for text in texts)
    path = exported(run, tmp_path, "--no-text")
    assert not any(text.encode() in path.read_bytes() for text in texts)
    assert kept(report(path)) == kept(report(run, "--no-text"))


def test_it_reads_the_same_once_turned_into_json(tmp_path):
    run = plain(tmp_path / "out", ODD_RUNS["away"])
    (tmp_path / "out.json").write_text(MessageToJson(TracesData.FromString(exported(run, tmp_path).read_bytes())))
    assert kept(report(tmp_path / "out.json")) == kept(report(run))


def test_an_export_of_an_export_is_the_same_run(tmp_path):
    first = exported(SAMPLE_RUN, tmp_path).rename(tmp_path / "first.pb")
    assert kept(report(exported(first, tmp_path))) == kept(report(SAMPLE_RUN))


def rewritten(path, change):
    request = TracesData.FromString(path.read_bytes())
    change(request.resource_spans[0].scope_spans[0].spans)
    path.write_bytes(request.SerializeToString())
    return path


def test_a_lost_span_makes_floors(tmp_path):
    spend = report(rewritten(exported(plain(tmp_path / "out"), tmp_path), lambda spans: spans.pop(1)))["economics"]
    assert spend["brain"]["tokensIn"] == {"unavailable": "the trace lacks 1 span", "atLeast": 500}


def test_a_changed_attribute_is_an_error_that_names_it(tmp_path):
    def change(spans):
        next(pair for pair in spans[0].attributes if pair.key == "supervise.spans").value.string_value = "many"

    line = error_of("report", rewritten(exported(SAMPLE_RUN, tmp_path), change), "--no-write")
    assert "out.pb" in line and "supervise.spans" in line


def test_a_time_that_no_trace_can_hold_is_unknown(tmp_path):
    run = plain(tmp_path / "out", {"@state.json": {**state(0, 100), "completedAt": "9000-01-01T00:00:00Z"}})
    assert "do not fit" in report(exported(run, tmp_path))["orchestration"]["supervisorWallMs"]["unavailable"]


def test_it_is_never_written_to_standard_output():
    assert "name of a file" in error_of("export", SAMPLE_RUN, "--to", "otlp", "-o", "-")


@pytest.mark.parametrize("name", ODD_RUNS)
def test_a_lost_root_span_leaves_true_figures_or_floors(tmp_path, name):
    check_without_root(exported(plain(tmp_path / "out", ODD_RUNS[name]), tmp_path))


@pytest.mark.parametrize("run", [SAMPLE_RUN, CLAUDE_SAMPLE], ids=["graded", "session"])
def test_a_lost_root_span_keeps_the_tokens(tmp_path, run):
    whole, rest = check_without_root(exported(run, tmp_path))
    assert tokens(rest) == tokens(whole) and "unavailable" in rest["economics"]["allInUsd"]


def check_without_root(path):
    whole = report(path)
    if len(spans_in(path)) < 3:
        return None
    rest = report(rewritten(path, lambda spans: spans.pop(0)))
    # With the run's closing total gone, more of its cost is an estimate.
    assert wrong_figures(whole, rest).keys() <= {"economics.estimatedUsd"}
    assert "unavailable" in rest["outcome"]["supStatus"]
    assert statuses(rest) == statuses(whole)
    return whole, rest


def statuses(result):
    rows = result["economics"]["perWorker"]
    return {row["workerId"]: row["status"] for row in rows} if isinstance(rows, list) else {}
