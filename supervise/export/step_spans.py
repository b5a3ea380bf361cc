"""An agent's model calls and tool calls as spans. Usage is on the calls' spans and nowhere else."""

import re
from collections.abc import Iterator

import msgspec

from supervise.base.measured import dollars, or_none
from supervise.base.secrets import mask
from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.export.spans import ExportedSpan, derived_id, new_span
from supervise.metrics.spend.estimates import priced_as
from supervise.metrics.spend.spending import Spending
from supervise.metrics.spend.tally import ALL_IN, Tally
from supervise.metrics.steps.scan import step_rows, tokens_of
from supervise.record.exported import CALL, TOOL, CallAttributes, Floor, ToolAttributes
from supervise.record.journal import Event, Spend
from supervise.record.steps import Compaction, ToolUse
from supervise.record.tree import Node, Tree

_PARTIAL = "its record's count is unknown or partial"
# The conventions require a provider, which few harnesses record. These are their names for each.
_USUAL_PROVIDERS = {
    "anthropic": r"anthropic/|claude-",
    "aws.bedrock": r"(\w+\.)?(anthropic|amazon)\.",
    "openai": r"openai/|gpt-\d|o\d|codex-",
    "gcp.gemini": r"google/|gemini[-/]",
    "x_ai": r"xai/|grok-",
    "deepseek": r"deepseek[-/]",
    "mistral_ai": r"mistral[-/]|codestral|devstral",
}


def has_amounts(record: Event) -> bool:
    spend, tokens = record.spend or Spend(), tokens_of(record)
    return any((tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, spend.usd, spend.usd_estimated))


def is_call(record: Event, node: Node) -> bool:
    """Any other record only says that spend is zero, or that some is missing. An empty rest makes its total a floor."""
    return has_amounts(record) or bool(record.completes or (record.line and not record.marker and node.spend_source))


def why_incomplete(node: Node, spending: Spending) -> str | None:
    """Why a node's spend is a floor, where no call says so."""
    others = [record for record in node.records if not is_call(record, node)]
    partial = [record for record in others if spending.of_call(record, node).partial]
    return "; ".join(dict.fromkeys(excerpt(record.reason) or _PARTIAL for record in partial)) or None


def step_spans(node: Node, agent: ExportedSpan, tree: Tree, spending: Spending) -> Iterator[ExportedSpan]:
    """Compactions become events of `agent`."""
    sums = [record for record in node.records if record.marker or not record.line]
    rows = [(row, node) for row in (*step_rows(node, tree), *sums)]
    if node.parent_id is None and (journal := or_none(tree.journal)) and journal.rest:
        rows += [(row, journal.rest) for row in journal.rest.records]
    for index, (row, spender) in enumerate(rows):
        if isinstance(row, Compaction):
            agent.add_event("compacted", instant(row.at))
        elif isinstance(row, ToolUse):
            yield _tool(derived_id(8, agent.id, "tool", index), agent, row)
        elif is_call(row, node):
            yield _call(derived_id(8, agent.id, row.kind, index), agent, row, node, spending.of_call(row, spender))


def unmeasured_span(node: Node, agent: ExportedSpan) -> ExportedSpan:
    """Without a call below it, an agent would pass for plumbing."""
    own = CallAttributes(model=node.model, unmeasured=True)
    return new_span(derived_id(8, agent.id), agent, CALL, node.model, None, None, own)


def _call(key: bytes, agent: ExportedSpan, row: Event, node: Node, tally: Tally) -> ExportedSpan:
    spend, tokens, floors = row.spend or Spend(), tokens_of(row), _floors(row, node)
    model, provider = row.model or priced_as(row, node), row.provider if row.model or row.completes else None
    own = CallAttributes(
        model=model,
        provider=provider or _usual_provider(model),
        provider_assumed=not provider,
        input=tokens.input,
        output=tokens.output,
        cache_read=tokens.cache_read,
        cache_write=tokens.cache_write,
        cache_write_1h=tokens.cache_write_1h,
        reasoning=tokens.reasoning,
        finish_reasons=["length"] if row.truncated else [],
        usd=None if spend.usd is msgspec.UNSET else spend.usd,
        usd_estimated=spend.usd_estimated,
        call_id=row.call_id,
        chars=row.chars,
        claim=excerpt(row.claim),
        tier=row.tier,
        region=row.region,
        searches=row.searches,
        incomplete=excerpt(row.reason) or (_PARTIAL if {"tokens", "output"} & {*floors} else None),
        floors=floors,
        is_sum=bool(row.marker or not row.line),
        completes=row.completes,
        model_assumed=not row.model,
        models=row.provider_model.models if row.provider_model else [],
        internal=bool(row.internal),
    )
    span = new_span(key, agent, CALL, own.model, instant(row.at), instant(row.until), own)
    if row.status == "error":
        span.error = error_excerpt(row.error) or ""
    # The conventions' newer name. Phoenix knows only the older.
    if own.cache_write is not None:
        span.attributes["gen_ai.usage.cache_write.input_tokens"] = own.cache_write
    if not tally.partial & ALL_IN:
        cost = msgspec.json.encode({"total": dollars(tally.all_in_usd)})
        span.attributes["langfuse.observation.cost_details"] = cost.decode()
    return span


def _usual_provider(model: str | None) -> str | None:
    return next((name for name, pattern in _USUAL_PROVIDERS.items() if re.match(pattern, model or "")), None)


def _floors(row: Event, node: Node) -> list[Floor]:
    spend, tokens = row.spend or Spend(), tokens_of(row)
    # A root with no metered row may have spent more than its close says.
    is_whole = node.spend_source is not None
    known: dict[Floor, object] = {
        "tokens": spend.tokens_known and tokens.tokens_known and is_whole,
        "output": tokens.output_known,
        "cache": tokens.cache_breakdown_known,
        "dollars": spend.usd_known and spend.usd is not None and (is_whole or node.parent_id),
    }
    return [figure for figure, is_known in known.items() if not is_known]


def _tool(key: bytes, agent: ExportedSpan, row: ToolUse) -> ExportedSpan:
    own = ToolAttributes(
        name=row.name,
        target=excerpt(row.target),
        call_id=row.id,
        chars=row.chars,
        wait=row.wait,
        digest=row.digest,
        edited=list(map(mask, row.edited)),
        does=list(row.does),
        refused=row.refused,
        error_digest=row.error_digest,
        failures=excerpt(row.failures),
        claim=excerpt(row.claim),
        no_result=row.status is None,
        internal=row.internal,
    )
    span = new_span(key, agent, TOOL, row.name, instant(row.at), instant(row.until), own)
    if row.status == "error":
        span.error = error_excerpt(row.error) or ""
    return span
