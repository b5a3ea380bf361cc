"""One agent's ATIF steps as model calls, tool calls, compactions and messages."""

from itertools import zip_longest
from typing import Literal

from supervise.base.text import excerpt, paragraphs
from supervise.base.times import instant
from supervise.readers.kit.agents import UNFINISHED_REPLY, Agent, ModelCall, latest
from supervise.readers.kit.edits import patched_paths
from supervise.readers.kit.rejections import is_rejection
from supervise.readers.kit.scribe import Scribe, note_error
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.kit.transcripts import text_only
from supervise.readers.sources.harbor.trajectory import (
    AtifStep,
    Call,
    Metrics,
    MetricsExtra,
    Part,
    Result,
    is_all_text,
    text_of,
)
from supervise.readers.sources.harbor.waits import wait_of
from supervise.record.journal import Tokens
from supervise.record.steps import Received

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


def add_steps(agent: Agent, steps: list[AtifStep], dialect: str | None, scribe: Scribe) -> None:
    previous = None
    for step, following in zip_longest(steps, steps[1:]):
        if (at := instant(step.timestamp)) is not None:
            agent.started_at, agent.last_at = min(agent.started_at or at, at), latest(agent.last_at, at)
        text = text_of(step.message)
        if step.source == "user" and agent.task is None and dialect != "codex":
            agent.task = text
        if step.source == "agent":
            call = _add_reply(agent, step, dialect, scribe, is_repeat=bool(step.metrics) and step.metrics == previous)
            call.is_rejected = _was_rejected(step, following)
            previous = step.metrics or previous
        elif step.source == "system" and any(step.references()):
            agent.steps.append(scribe.compaction(step.timestamp, text))
        else:
            agent.steps += _received(step, step.message, "prompt" if step.source == "user" else "system", scribe)
        _add_tools(agent, step, scribe)


def _add_reply(agent: Agent, step: AtifStep, dialect: str | None, scribe: Scribe, *, is_repeat: bool) -> ModelCall:
    text, is_call = text_of(step.message), step.llm_call_count != 0 and step.model_name != "<synthetic>"
    if dialect == "codex" and is_repeat:
        # Harbor gives a dropped reply the usage of the one before it.
        call, is_call = ModelCall(step.timestamp, model=agent.model, incomplete=UNFINISHED_REPLY), True
    else:
        call = _model_call(step, agent, dialect)
    scribe.reply(call, text, step.reasoning_content)
    if is_call:
        agent.steps.append(call)
    elif call.chars:
        agent.steps += text_only(call)
    return call


def _was_rejected(reply: AtifStep, following: AtifStep | None) -> bool:
    if reply.tool_calls:
        return False
    answers = [result.content for result in reply.results]
    if following and following.source != "agent":
        answers.append(following.message)
    return any(is_rejection(text_of(answer)) for answer in answers)


def _received(
    step: AtifStep, content: str | list[Part] | None, kind: Literal["system", "prompt"], scribe: Scribe
) -> list[Received]:
    text = text_of(content)
    return [scribe.received(step.timestamp, text, kind, is_sized=is_all_text(content))] if text else []


def _model_call(step: AtifStep, agent: Agent, dialect: str | None) -> ModelCall:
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


def _add_tools(agent: Agent, step: AtifStep, scribe: Scribe) -> None:
    calls = step.tool_calls or [] if step.source == "agent" else []
    results: dict[str | None, list[Result]] = {}
    for result in step.results:
        results.setdefault(result.source_call_id, []).append(result)
    # A result with no id answers all the calls that have none of their own. Its text goes with the last of them.
    last = next((call for call in reversed(calls) if call.tool_call_id not in results), None)
    for call in calls:
        own = results.get(call.tool_call_id)
        _add_tool(agent, step, call, own or results.get(None, []), scribe, has_text=bool(own) or call is last)
    answered: set[str | None] = {call.tool_call_id for call in calls} | ({None} if last else set())
    for result in step.results:
        if result.source_call_id not in answered:
            agent.steps += _received(step, result.content, "system", scribe)


def _add_tool(
    agent: Agent, step: AtifStep, call: Call, results: list[Result], scribe: Scribe, *, has_text: bool
) -> None:
    edited = patched_paths(call.argument("input", "patch", "patchText", "cmd", "command") or "")
    tool = scribe.tool(call.function_name, step.timestamp, call.arguments, call.tool_call_id or None, edited)
    tool.target = excerpt(call.argument("keystrokes")) or tool.target
    agent.steps.append(tool)
    if not results:
        return
    failed = next((result for result in results if result.failed), None)
    text = paragraphs(*(text_of(result.content) for result in results if has_text)) or ""
    is_sized = all(is_all_text(result.content) for result in results)
    scribe.result(agent, tool, None, text, failed=failed is not None, is_sized=is_sized)
    tool.wait = tool.wait or wait_of(call, text)
    if failed:
        note_error(tool, text_of(failed.content))
    else:
        path = call.argument("file_path", "filePath", "notebook_path")
        tool.edited = (path,) if path and call.function_name.lower() in _EDITORS else tuple(edited)
