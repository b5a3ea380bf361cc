"""Shares the results' totals between the root and the workers.

Lines have a call's input, but only the output of its first moment. The results have the whole run's tokens by model,
and the root's in one sum. The root gets what its total has beyond its lines, and the run's rest is the workers'.
"""

from collections import defaultdict
from typing import TypeAlias

from msgspec import Struct

from supervise.base.prices import plain_model
from supervise.readers.kit.agents import Agent, ModelCall, Rest
from supervise.readers.sources.claude_stream.results import Results, added, beyond, holds
from supervise.record.journal import Tokens

_ByModel: TypeAlias = dict[str | None, Tokens]

_SOME_TURNS = "the stream's results leave out some of the supervisor's turns"


class Doubts(Struct):
    """Why figures are floors."""

    # All of them, and the recorded dollars too.
    whole: str | None = None
    # The total is whole, but nothing says how much of it was the root's.
    split: str | None = None
    workers_output: str | None = None


def rests(results: Results, agents: list[Agent], doubts: Doubts, *, has_workers: bool) -> list[Rest]:
    root = agents[0]
    own = [call for agent in agents if agent is root or agent.is_internal for call in agent.calls]
    theirs = [call for agent in agents[1:] if not agent.is_internal for call in agent.calls]
    names = {plain_model(call.model): call.model for call in (*theirs, *own) if call.model}
    spent: _ByModel = defaultdict(Tokens)
    for model, spend in results.models.items():
        name = names.get(plain_model(model), model)
        spent[name] = added([spent[name], spend.tokens])
    total, on_lines = added(spent.values()), added(call.tokens for call in (*own, *theirs))
    doubt = doubts.whole
    if results.lacks_models or not holds(total, on_lines):
        doubt = doubt or "the stream's results have no usable total by model"
    elif not has_workers:
        return _rest(root.id, spent, own, doubt) + (_rest(None, {}, [], doubt) if doubt else [])

    # The results' `usage` has the root's replies, and not the calls made on its behalf.
    replies = added(call.tokens for call in root.calls if not call.is_internal)
    stated, aside = results.root or Tokens(), beyond(added(call.tokens for call in own), replies)
    brain = added([stated, beyond(replies, stated), aside])
    lacks_turns = (replies.input or 0) > (stated.input or 0)
    split = doubts.split or ("a result's usage is unreadable" if results.lacks_usage else None)
    models = {call.model for call in own} or {name for name, tokens in spent.items() if holds(tokens, brain)}
    brains: _ByModel = {models.pop() if len(models) == 1 else None: brain}
    if split:
        return _rest(root.id, brains, own, doubt or split) + _rest(None, {}, theirs, doubt or split)

    if not all(holds(spent.get(name, Tokens()), tokens) for name, tokens in brains.items()):
        workers: _ByModel = {None: beyond(total, brain)}
    else:
        workers = {name: beyond(tokens, brains.get(name, Tokens())) for name, tokens in spent.items()}
    if not has_workers:
        workers = {}
    for tokens in workers.values() if lacks_turns else ():
        # What is left of the output may be the root's.
        tokens.output = 0
    some = _SOME_TURNS if lacks_turns else None
    return _rest(root.id, brains, own, doubt, some) + _rest(None, workers, theirs, doubt, some or doubts.workers_output)


def _rest(
    agent: str | None,
    totals: _ByModel,
    calls: list[ModelCall],
    doubt: str | None,
    output_doubt: str | None = None,
) -> list[Rest]:
    by_model: dict[str | None, list[Tokens | None]] = defaultdict(list)
    for call in calls:
        by_model[call.model].append(call.tokens)
    seen = {name: added(parts) for name, parts in by_model.items()}
    if not all((totals.get(name, Tokens()).input or 0) >= (tokens.input or 0) for name, tokens in seen.items()):
        # The totals and the lines disagree about the models.
        totals, seen = {None: added(totals.values())}, {None: added(seen.values())}
    found = []
    for name, total in (totals or {None: Tokens()}).items():
        rest = beyond(total, seen.get(name, Tokens()))
        rest.tokens_known, rest.output_known = not doubt, not output_doubt
        found.append(Rest(agent, None, name, rest, doubt or output_doubt))
    return found
