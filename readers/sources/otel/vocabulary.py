"""What one span says of itself, in the GenAI conventions, OpenInference or the names of a few instruments."""

from functools import lru_cache

from msgspec import Struct

from supervise.base.lines import decode_or
from supervise.base.text import error_excerpt, excerpt
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.otel.attributes import as_count, as_flag, text_of
from supervise.readers.sources.otel.content import CONTENT_KEYS, add_task_and_result, add_tool, agent_talk, call_talk
from supervise.readers.sources.otel.harnesses import CLAUDE_KINDS, GEMINI_KINDS, HARNESS_KEYS, add_harness_facts
from supervise.readers.sources.otel.messages import REPLY_KEYS, REPLY_PREFIXES, REQUEST_KEYS, REQUEST_PREFIXES
from supervise.readers.sources.otel.records import EVALUATION, Attributes, SentSpan, SpanEvent
from supervise.readers.sources.otel.spans import Cell, Kind, Span
from supervise.readers.sources.otel.terms import TERM_KEYS, model_of, provider_of, tier_of
from supervise.readers.sources.otel.usage import USAGE_KEYS, dollars_in_span, tokens_in_span
from supervise.record.collected import EVALUATION_KEY, LOSS_SPAN, REASON_KEY, UNLESS_HAS_KEY
from supervise.record.exported import EXPORTED_KEYS, FORMAT, FORMAT_KEY

_KIND = (
    *("gen_ai.operation.name", "openinference.span.kind", "ai.operationId"),
    *("langfuse.observation.type", "mlflow.spanType", "llm.request.type"),
)
_EMBEDDINGS = ("embeddings", "embedding", "EMBEDDING", "ai.embed.doEmbed", "ai.embedMany.doEmbed")
_CHATS = ("chat", "generate_content", "text_completion", "LLM", "generation", "CHAT_MODEL")
_AI_AGENTS = ("ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject")
_AI_CALLS = tuple(f"{agent}.{step}" for agent in _AI_AGENTS for step in ("doGenerate", "doStream"))
_DECLARED: dict[Kind, tuple[str, ...]] = {
    "agent": ("invoke_agent", "AGENT", "agent", *_AI_AGENTS),
    "call": (*_CHATS, *_AI_CALLS, *_EMBEDDINGS),
    "tool": ("execute_tool", "TOOL", "tool", "ai.toolCall"),
}
_KINDS = {name: kind for kind, names in _DECLARED.items() for name in names} | CLAUDE_KINDS | GEMINI_KINDS

_LABEL = ("gen_ai.agent.name", "agent.name", "graph.node.id", "ai.telemetry.functionId")
_GRAPH_LABEL = ("traceloop.entity.name",)
_NAMESPACE = ("traceloop.association.properties.langgraph_checkpoint_ns",)
_FINISH = ("gen_ai.response.finish_reasons", "llm.finish_reason", "ai.response.finishReason")
_REPLY_ID = "gen_ai.response.id"
_LOSS = (REASON_KEY, UNLESS_HAS_KEY)
_CELL = ("supervise.instance", "supervise.arm", "supervise.rep", "supervise.resolved")
_ERROR = ("error.type", "exception.type", "exception.message")
_EVALUATION = (EVALUATION_KEY, "gen_ai.evaluation.score.value")
# LangGraph raises these to hand control on.
_CONTROL_FLOW = ("ParentCommand", "GraphInterrupt")

_WANTED = frozenset((*_KIND, *_LABEL, *_GRAPH_LABEL, *_NAMESPACE, "metadata", *_FINISH, *_CELL, _REPLY_ID)).union(
    _ERROR, _EVALUATION, _LOSS, TERM_KEYS, USAGE_KEYS, CONTENT_KEYS, HARNESS_KEYS, EXPORTED_KEYS, REPLY_KEYS
)


@lru_cache(4096)
def is_wanted(key: str) -> bool:
    return key in _WANTED or key.startswith(REPLY_PREFIXES)


def is_wanted_with_text(key: str) -> bool:
    return key in REQUEST_KEYS or key.startswith(REQUEST_PREFIXES) or is_wanted(key)


class _Metadata(Struct):
    langgraph_checkpoint_ns: str | None = None


def describe(sent: SentSpan, scribe: Scribe) -> Span:
    if sent.name == LOSS_SPAN or sent.is_log_record:
        return _remark(sent)
    declared = _declared(sent)
    span = _as_declared(sent, declared, scribe)
    add_harness_facts(span, sent, declared, scribe)
    return span


def _declared(sent: SentSpan) -> str:
    """Its word for its kind, or "" if it has none that is known."""
    for word in map(sent.attributes.get, _KIND):
        if isinstance(word, str) and (word := word.strip('"')) in _KINDS:
            return word
    return sent.name if sent.name in CLAUDE_KINDS else ""


def _remark(sent: SentSpan) -> Span:
    span = Span(sent.trace_id, sent.span_id, sent.parent_id, None, sent.ended_at, None, "", is_remark=True)
    span.loss, span.unless_has = (excerpt(text_of(sent.attributes, [key])) for key in _LOSS)
    span.cell = _cell({}, sent.events)
    return span


def _as_declared(sent: SentSpan, declared: str, scribe: Scribe) -> Span:
    found, kind = sent.attributes, _KINDS.get(declared)
    span = Span(sent.trace_id, sent.span_id, sent.parent_id, sent.started_at, sent.ended_at, kind, "")
    span.has_remote_parent, span.lost_attributes = sent.has_remote_parent, sent.dropped_attributes > 0
    error = _error(sent) if sent.is_error else None
    span.error = None if error is None else error_excerpt(error) or "its span ended in an error"
    span.namespace = text_of(found, _NAMESPACE) or _namespace_in(text_of(found, ["metadata"]))
    span.agent_name = text_of(found, ["gen_ai.agent.name"])
    span.cell, span.resource_cell = _cell(found, sent.events), _cell(sent.resource, [])
    span.exported = sent if sent.resource.get(FORMAT_KEY) == FORMAT else None
    if kind == "tool":
        add_tool(span, sent, error, scribe)
        return span
    span.model = model_of(found, is_call=kind == "call")
    span.is_embedding = declared in _EMBEDDINGS
    span.tokens = tokens_in_span(found, span.model, is_embedding=span.is_embedding)
    if span.tokens and not span.tokens.tokens_known:
        span.incomplete = "a model call's span has a total that is more than its counts"
    if kind == "call" or span.tokens:
        span.provider, span.tier, span.usd = provider_of(found), tier_of(found), dollars_in_span(found)
        span.reply_id = text_of(found, [_REPLY_ID])
        span.talk = call_talk(sent, scribe)
    span.cut_off = _is_cut_off(found)
    if kind == "agent" and not span.namespace:
        plain_name = sent.name.removeprefix("invoke_agent ").removesuffix(".run")
        span.label = text_of(found, (*_LABEL, *_GRAPH_LABEL)) or plain_name
        add_task_and_result(span, found)
        span.talk = agent_talk(sent, scribe) if scribe.keeps_text else None
    elif kind != "call":
        # OpenInference declares a graph's node an agent if "agent" is in its name.
        span.kind, span.label = None, text_of(found, _GRAPH_LABEL) or sent.name
    return span


def _namespace_in(metadata: str | None) -> str | None:
    if not metadata or "langgraph_checkpoint_ns" not in metadata:
        return None
    return decode_or(metadata.encode(errors="replace"), _Metadata, _Metadata()).langgraph_checkpoint_ns or None


def _error(sent: SentSpan) -> str | None:
    raised = next((event.attributes for event in reversed(sent.events) if event.name == "exception"), {})
    kind = text_of(sent.attributes, ["error.type"]) or text_of(raised, ["exception.type"])
    if kind and kind.endswith(_CONTROL_FLOW):
        return None
    return sent.status_message or text_of(raised, ["exception.message"]) or kind or ""


def _is_cut_off(found: Attributes) -> bool | None:
    """The reasons are a list, JSON text or one word."""
    for key in _FINISH:
        if reasons := found.get(key):
            words = str(reasons).lower()
            return "length" in words or "max_tokens" in words or "max_output_tokens" in words
    return None


def _cell(found: Attributes, events: list[SpanEvent]) -> Cell | None:
    if not events and found.keys().isdisjoint(_CELL):
        return None
    instance, arm, rep, resolved = map(found.get, _CELL)
    cell = Cell(_name(instance), _name(arm), as_count(rep), as_flag(resolved))
    for event in reversed(events):
        name, score = map(event.attributes.get, _EVALUATION)
        if cell.resolved is None and event.name == EVALUATION and name == "resolved":
            cell.resolved = as_flag(score)
    return None if cell == Cell() else cell


def _name(value: object) -> str | None:
    return str(value).strip() or None if isinstance(value, str | int | float) else None
