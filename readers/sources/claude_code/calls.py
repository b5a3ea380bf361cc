"""Claude Code's model calls: replies, advisors, and side calls such as compaction, which have no assistant line."""

from collections.abc import Iterable, Iterator

from msgspec import Raw

from supervise.base.lines import decode_or
from supervise.readers.kit.agents import ModelCall
from supervise.readers.sources.claude_code.lines import ClaudeLine, ClaudeMessage, ClaudeUsage, ModelTotal, Request
from supervise.record.journal import Spend, Tokens
from supervise.record.steps import Stamp

_STANDARD_TIERS = {None, "", "standard", "default"}
_NO_REGION = {None, "", "global", "not_available"}
# The reply's own counts are the sum of its other iterations.
_BILLED_APART = ("advisor_message", "compaction")
_GARBLED = "one of a reply's counts is missing or not a count"


def call_of(message: ClaudeMessage, at: Stamp, key: str | None = None) -> ModelCall:
    stop = message.stop_reason
    call = ModelCall(at, None, message.model)
    call.id, call.cut_off, call.is_final = key, stop == "max_tokens", stop is not None
    return _with_usage(call, message.usage)


def calls_within(message: ClaudeMessage, at: Stamp, key: str | None = None) -> Iterator[ModelCall]:
    """What the provider ran during a reply and left out of its counts. Its id is the same on every line."""
    usage = message.usage or ClaudeUsage()
    for number, part in enumerate(part for part in usage.iterations or () if part.type in _BILLED_APART):
        model = part.model or (message.model if part.type == "compaction" else None)
        call = _with_usage(ModelCall(at, None, model, id=key and f"{key}/{number}", is_internal=True), part)
        call.region = None if usage.inference_geo in _NO_REGION else usage.inference_geo
        yield call


def _with_usage(call: ModelCall, usage: ClaudeUsage | None) -> ModelCall:
    if usage is None:
        call.incomplete = "a reply has no usage"
        return call
    fresh, read, written = usage.input_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    if fresh == read == written == 0:
        # Some gateways send zeros, but no real call has no input.
        call.incomplete = "a reply's input was recorded as zero"
        call.tokens = Tokens(None, usage.output_tokens) if usage.output_tokens else None
        return call
    for_an_hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation and written else 0
    call.tokens = Tokens(
        None if fresh is None else fresh + (read or 0) + (written or 0),
        usage.output_tokens,
        read or 0,
        written or 0,
        for_an_hour or None,
    )
    searches = usage.server_tool_use.web_search_requests if usage.server_tool_use else 0
    if read is None or written is None or for_an_hour is None or searches is None:
        call.tokens.tokens_known, call.incomplete = False, _GARBLED
    call.searches = searches or None
    if usage.speed not in _STANDARD_TIERS:
        call.tier = usage.speed
    elif usage.service_tier not in _STANDARD_TIERS:
        call.tier = usage.service_tier
    if usage.inference_geo not in _NO_REGION:
        call.region = usage.inference_geo
    return call


def model_totals(recorded: Raw) -> dict[str, Spend] | None:
    """The closing cost by model. A model with a garbled figure is left out, as nothing can be worked out from it."""
    totals = {}
    for model, raw in decode_or(recorded, dict[str, Raw], {}).items():
        one = decode_or(raw, ModelTotal, ModelTotal())
        fresh, read, written = one.input_tokens, one.cache_read_input_tokens, one.cache_creation_input_tokens
        others = one.output_tokens, one.cache_writes_1h, one.usd
        if fresh is None or read is None or written is None or None in others:
            continue
        tokens = Tokens(fresh + read + written, one.output_tokens, read, written, one.cache_writes_1h or None)
        totals[model] = Spend(tokens, one.usd, searches=one.web_search_requests or None)
    return totals or None


def side_calls(
    lines: Iterable[ClaudeLine], requests: dict[str | None, Request]
) -> Iterator[tuple[list[str | None], ModelCall]]:
    """Each call with the agents whose context it was sent. `requests` is kept from one file to the next."""
    for line in lines:
        sent, came = (line.attachment.sent, line.attachment.came) if line.attachment else (None, None)
        # An answer descends from its request, perhaps through other lines.
        request = requests[line.uuid] = sent or requests.get(line.parent_uuid) or Request()
        if came and came.usage:
            came.model = came.model or request.model
            yield [run.agent_id for run in request.context.runs], call_of(came, line.timestamp, line.uuid)
