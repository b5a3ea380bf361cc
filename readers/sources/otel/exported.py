"""Reads a trace that `export --to otlp` wrote. Its spans state what the rules would have to infer, and more."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from supervise.base.errors import SuperviseError
from supervise.base.lines import read_document
from supervise.base.measured import broken, missing
from supervise.base.text import counted
from supervise.parse.losses import ANYTHING
from supervise.readers.sources.otel.exported_rows import attributes_of, close_row, own_rows, spawn_row, stamp, times_of
from supervise.readers.sources.otel.records import SentSpan
from supervise.record.bundle import Artifact, Bundle
from supervise.record.exported import AGENT, KIND_KEY, AgentAttributes, RunAttributes
from supervise.record.journal import Event
from supervise.record.run_files import Closing, Judge, LoopsResult, RuntimeEnd, State, WorkerTotal

_encoder = msgspec.json.Encoder()
_NO_ROOT = "the trace lacks its supervisor's span"
# The root span's events say what the run itself had lost, so without them any of it may be.
_HIDDEN_WITH_THE_ROOT = [*ANYTHING, "start", "failures", "follow-ups", "cancels", "edits"]


def exported_bundle(ref: str, spans: list[SentSpan]) -> Bundle:
    root = next((span for span in spans if span.parent_id is None), None)
    try:
        return _bundle(ref, root, spans) if root else _bundle_without_root(ref, spans)
    except msgspec.ValidationError as error:
        raise SuperviseError(f"Cannot read {ref}: a span has been changed since it was exported ({error})") from None


def _bundle_without_root(ref: str, spans: list[SentSpan]) -> Bundle:
    """A stand-in takes the place of the root, which is the missing parent of the first span to start."""
    known, by_start = {span.span_id for span in spans}, sorted(spans, key=lambda span: span.started_at or 0)
    key = next((span.parent_id for span in by_start if span.parent_id not in known), None) or ""
    own = msgspec.to_builtins(AgentAttributes(label="supervisor", status="running", has_steps=True))
    first, last = by_start[0], max(span.ended_at or 0 for span in spans)
    root = SentSpan(first.trace_id, key, None, "", first.started_at, last, {KIND_KEY: AGENT, **own}, {})
    rows = list(_rows(root, RunAttributes(spans=0), [root, *spans]))
    agents = [row.id for row in rows if row.kind == "spawned"]
    rows += [Event("lost", agent, reason=_NO_ROOT, hides=_HIDDEN_WITH_THE_ROOT) for agent in agents]
    return Bundle(
        run_ref=ref,
        kind="session",
        harness="otel",
        supervisor_id=root.trace_id,
        journal=_encoder.encode_lines(rows),
        journal_name="the trace",
        state=missing(_NO_ROOT),
    )


def _bundle(ref: str, root: SentSpan, spans: list[SentSpan]) -> Bundle:
    run, own = attributes_of(root, RunAttributes), attributes_of(root, AgentAttributes)
    return Bundle(
        run_ref=ref,
        kind="session",
        has_supervisor=not run.solo,
        needs_score=run.needs_score,
        instance_id=run.instance,
        arm=run.arm,
        rep=run.rep,
        tag=run.tag,
        harness="otel",
        supervisor_id=root.trace_id,
        journal=broken(run.unreadable) if run.unreadable else _encoder.encode_lines(_rows(root, run, spans)),
        journal_name="the trace",
        **_documents(root, run, own),
    )


def _rows(root: SentSpan, run: RunAttributes, spans: list[SentSpan]) -> Iterator[Event]:
    below: dict[str | None, list[SentSpan]] = defaultdict(list)
    for span in spans:
        below[span.parent_id].append(span)
    agents = [(span, attributes_of(span, AgentAttributes)) for span in spans if span.attributes.get(KIND_KEY) == AGENT]
    for span, own in agents:
        key = span.trace_id if span is root else span.span_id
        spawn = spawn_row(key, span.trace_id if span.parent_id == root.span_id else span.parent_id, span, own)
        if span is root:
            spawn.records = ["steers"] + ["truncations"] * run.records_cut_offs + ["commands"] * run.records_commands
            spawn.records += ["steps"] * (own.has_steps and all(one.has_steps or one.lacks_tools for _, one in agents))
        yield spawn
        yield from own_rows(key, span, own, below[span.span_id])
        if span is root:
            # When a run with no end was last seen.
            yield Event("activity", key, stamp(span.ended_at))
        elif own.status != "running":
            yield close_row(key, span, own)
    if len(spans) < run.spans:
        reason = f"the trace lacks {counted(run.spans - len(spans), 'span')}"
        for span, _ in agents:
            yield Event("lost", span.trace_id if span is root else span.span_id, reason=reason)


def _documents(root: SentSpan, run: RunAttributes, own: AgentAttributes) -> dict[str, Any]:
    """What a run's folder would hold beside its journal."""
    if run.category == "recording_error":
        return dict.fromkeys(("state", "judge"), broken(run.unreadable or "the run is unreadable"))
    state = State(root.trace_id, own.recorded_status, task=own.task, title=run.title, workspace_dir=own.cwd)
    state.started_at, state.completed_at = times_of(root, own)
    state.error = root.status_message or None
    closing = read_document(run.closing.encode(), "supervise.closing", Closing) if run.closing else None
    state.result = closing if isinstance(closing, Closing) else None
    documents: dict[str, object] = {"state": state}
    result = LoopsResult(wall_s=None if run.runner_wall_ms is None else run.runner_wall_ms / 1000)
    if run.workers_input_tokens or run.workers_output_tokens:
        result.recovered_spend = WorkerTotal(run.workers_input_tokens, run.workers_output_tokens)
    if result != LoopsResult():
        documents["result"] = result
    if run.category == "agent_runtime":
        # It may have broken off for a reason that its status does not show, such as a deadline.
        documents["runtime_result"] = RuntimeEnd(reason="aborted", error=run.category_reason)
    graded = {"judge": _judge(run), "judge_source": "the trace"} if run.category else {}
    return {name: _encoder.encode(document) for name, document in documents.items()} | graded


def _judge(run: RunAttributes) -> Artifact:
    """One that gives the run the same failure category."""
    judge = Judge(resolved=run.resolved, score=run.score, note=run.category_reason)
    match run.category:
        case "no_patch":
            judge.note = "empty-patch"
        case "judge_infra":
            judge.error = run.category_reason or "the judge gave no verdict"
        case "judge_parse":
            return broken(run.category_reason or "the verdict is unreadable")
        case _ if run.resolved is None and run.score is None:
            return missing(run.category_reason or "the run has no verdict")
    return _encoder.encode(judge)
