"""opencode's token counts, brought to one convention: input includes cache, and output includes reasoning."""

from msgspec.structs import replace

from supervise.base.findings import Note
from supervise.base.measured import dollars
from supervise.base.text import counted
from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import UNFINISHED_REPLY, ModelCall, latest, version_of
from supervise.readers.kit.tokens import tokens_of
from supervise.readers.sources.opencode.records import OpencodeMessage, OpencodeUsage
from supervise.record.journal import Tokens

DAMAGED_MESSAGE = "the opencode store has a message that is not JSON"

_OUTPUT_EXCLUDES_REASONING_FROM = (1, 3, 16)
_INPUT_INCLUDES_CACHE_IN = ((1, 3, 4), (1, 3, 5))


class Meter:
    """Gives model calls their usage, and keeps count of the dollars that cannot be believed."""

    def __init__(self) -> None:
        self._overcharged: list[float] = []

    def call(self, call: ModelCall, usage: OpencodeUsage, cost: float | None, version: str | None) -> ModelCall:
        call.tokens, call.usd = _tokens(usage, version, call.provider), cost or 0.0
        # These versions charge for `output` and for `reasoning`, even where the one includes the other.
        is_old = version_of(version) < _OUTPUT_EXCLUDES_REASONING_FROM
        if cost and is_old and usage.reasoning and call.tokens.output == usage.output:
            self._overcharged.append(cost)
            call.usd = None
        return call

    def notes(self) -> list[Note]:
        message = (
            f"opencode's own ${dollars(sum(self._overcharged))} for {counted(len(self._overcharged), 'call')} "
            "charges reasoning twice, so it is not used"
        )
        return [Note("spend-mismatch", message)] if self._overcharged else []


def _tokens(usage: OpencodeUsage, version: str | None, provider: str | None) -> Tokens:
    read, written, release = usage.cache.read or 0, usage.cache.write or 0, version_of(version)
    is_whole = None not in (usage.reasoning, usage.cache.read, usage.cache.write)
    may_have_cache = release in _INPUT_INCLUDES_CACHE_IN
    tokens = tokens_of(
        usage.input,
        usage.output,
        # A session keeps the version that created it, so the row's own total is the better witness.
        total=usage.total if is_whole and not may_have_cache else None,
        cache_read=read,
        cache_write=written,
        reasoning=usage.reasoning or 0,
        cache_is_outside=not (may_have_cache and any(name in (provider or "") for name in ("anthropic", "bedrock"))),
        reasoning_is_outside=not () < release < _OUTPUT_EXCLUDES_REASONING_FROM,
    )
    return tokens if is_whole else replace(tokens, tokens_known=False)


def calls_of(message: OpencodeMessage, version: str | None, meter: Meter) -> list[ModelCall]:
    at, usage = iso_or_none(message.time.created), message.tokens
    if message.is_damaged:
        return [ModelCall(at, incomplete=DAMAGED_MESSAGE)]
    if message.role not in ("assistant", "compaction"):
        return []
    # A message of several steps keeps only the last one's tokens.
    steps = [(part.tokens, part.cost) for part in message.parts if part.type == "step-finish" and part.tokens]
    if len(steps) < 2 and usage and (usage.input or usage.output or usage.cache.read or usage.cache.write):
        steps = [(usage, message.cost)]
    version = version if message.is_old_layout else None
    model, provider = message.model_name, message.provider
    calls = [meter.call(ModelCall(at, None, model, provider), step, cost, version) for step, cost in steps]
    if calls and message.finish == "length" and message.summary is not True:
        calls[-1].cut_off = True
    has_begun = any(part.text or part.state for part in message.parts)
    was_refused = message.error and not message.error.is_abort and not has_begun
    if not calls and not was_refused:
        calls.append(ModelCall(at, incomplete=UNFINISHED_REPLY))
    for number, call in enumerate(calls):
        call.id = f"{message.id}/{number}" if message.id and number else message.id
        call.is_internal = message.role == "compaction" or message.summary is True
    if len(calls) == 1:
        # A message is complete only when its tools are, but the model has done once it has called the last.
        calls[0].ended_at = latest(*(part.started_at for part in message.parts if part.state)) or message.time.completed
    return calls
