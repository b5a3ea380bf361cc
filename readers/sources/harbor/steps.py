"""One agent's ATIF steps as model calls, tool calls and compactions."""

from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, ModelCall, latest
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.kit.tools import tool_use
from supervise.readers.sources.harbor.trajectory import Call, Metrics, MetricsExtra, Result, Step, text_of
from supervise.record.journal import Tokens
from supervise.record.steps import Compaction, ToolUse

NO_USAGE = "a step has no usage"
_EDITORS = {"edit", "multiedit", "write", "notebookedit"}
# The writers whose counts leave out cache writes, and reasoning. A step has no total that would show it.
_OPENCODE = {"opencode", "opencode-v2", "mimo"}
_WRITES_OUTSIDE = _OPENCODE | {"openclaw", "rovodev-cli"}
_REASONING_OUTSIDE = _OPENCODE | {"qwen-code", "qwen-coder"}


def split_model(name: str | None) -> tuple[str | None, str | None]:
    """`openai/gpt-4o` as its provider and its model."""
    provider, slash, model = (name or "").partition("/")
    return (provider, model) if slash else (None, name)


def add_steps(agent: Agent, steps: list[Step], dialect: str | None) -> None:
    previous = None
    for step in steps:
        if (at := instant(step.timestamp)) is not None:
            agent.started_at, agent.last_at = min(agent.started_at or at, at), latest(agent.last_at, at)
        if step.source == "user" and agent.task is None and dialect != "codex":
            agent.task = text_of(step.message)
        elif step.source == "system" and any(step.references()):
            agent.steps.append(Compaction(step.timestamp))
        elif step.source == "agent":
            if dialect == "codex" and step.metrics and step.metrics == previous:
                # Harbor gives a dropped reply the usage of the one before it.
                agent.steps.append(ModelCall(step.timestamp, model=agent.model, incomplete=UNFINISHED_REPLY))
            elif step.llm_call_count != 0 and step.model_name != "<synthetic>":
                agent.steps.append(_model_call(step, agent, dialect))
            previous = step.metrics or previous
            agent.steps += _tools(step)


def _model_call(step: Step, agent: Agent, dialect: str | None) -> ModelCall:
    provider, model = split_model(step.model_name)
    call = ModelCall(step.timestamp, model=model or agent.model, provider=provider or agent.provider)
    call.cut_off = bool(step.extra and step.extra.stop_reason == "max_tokens")
    if step.metrics is None or step.metrics == Metrics():
        call.incomplete = NO_USAGE
        return call
    extra = step.metrics.extra or MetricsExtra()
    call.tokens = _tokens(step.metrics, extra, dialect)
    # Harbor writes 0 for a model that it has no price for.
    call.usd = step.metrics.cost_usd or None
    call.tier = next((tier for tier in (extra.speed, extra.service_tier) if tier and tier != "standard"), None)
    call.searches = (extra.server_tool_use and extra.server_tool_use.web_search_requests) or None
    return call


def counts_all_tokens(dialect: str | None) -> bool:
    return dialect not in _WRITES_OUTSIDE | _REASONING_OUTSIDE


def _tokens(metrics: Metrics, extra: MetricsExtra, dialect: str | None) -> Tokens:
    writes = extra.cache_creation_input_tokens, extra.cache_write_input_tokens, extra.cache_write_tokens
    written = next((count for count in writes if count is not None), None)
    given, read = metrics.prompt_tokens, metrics.cached_tokens or 0
    # ATIF puts cache reads inside the count, and says nothing of writes.
    if given is not None and (dialect in _WRITES_OUTSIDE or 0 < read <= given < read + (written or 0)):
        given += written or 0
    tokens = tokens_of(
        given,
        metrics.completion_tokens,
        cache_read=metrics.cached_tokens,
        cache_write=written,
        reasoning=extra.reasoning_output_tokens or extra.reasoning_tokens or extra.thoughts_tokens,
        reasoning_is_outside=dialect in _REASONING_OUTSIDE,
    )
    tokens.cache_write_1h = extra.cache_creation.ephemeral_1h_input_tokens if extra.cache_creation else None
    if tokens.input is None and extra.prompt_tokens_at_least is not None:
        tokens.input, tokens.tokens_known = extra.prompt_tokens_at_least, False
    if tokens.output is None and extra.completion_tokens_at_least is not None:
        tokens.output, tokens.output_known = extra.completion_tokens_at_least, False
    return tokens


def _tools(step: Step) -> list[ToolUse]:
    results: dict[str | None, list[Result]] = {}
    for result in step.results:
        results.setdefault(result.source_call_id, []).append(result)
    # One result with no id answers all of a step's calls.
    return [
        _tool(step, call, results.get(call.tool_call_id) or results.get(None, [])) for call in step.tool_calls or ()
    ]


def _tool(step: Step, call: Call, results: list[Result]) -> ToolUse:
    edited = patched_paths(call.argument("input", "patch", "patchText", "cmd", "command") or "")
    tool = tool_use(call.function_name, step.timestamp, call.arguments, edited)
    tool.target = excerpt(call.argument("keystrokes")) or tool.target
    if failed := next((result for result in results if result.failed), None):
        tool.status, tool.error = "error", error_excerpt(text_of(failed.content))
    elif results:
        path = call.argument("file_path", "filePath", "notebook_path")
        tool.status = "ok"
        tool.edited = (path,) if path and call.function_name.lower() in _EDITORS else tuple(edited)
    return tool
