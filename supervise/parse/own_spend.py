"""Gives every token to the one node that spent it.

A node's own spend is its `metered` rows, plus what its closes `spent` beyond its children's closes.
Only a worker with no tokens in the journal is looked up in a harness store; the two are never added.
"""

from bisect import bisect_right
from collections import defaultdict
from itertools import chain, filterfalse
from operator import attrgetter

from msgspec import UNSET
from msgspec.structs import replace

from supervise.base.lines import read_lines
from supervise.base.secrets import mask
from supervise.parse.masked_text import Secrets
from supervise.parse.steps import add_activity, add_steps, drop_repeated_edits
from supervise.record.bundle import StoredSession
from supervise.record.journal import STEP_KINDS, Event, Spend, Tokens, step_in
from supervise.record.run_files import State
from supervise.record.tree import Journal, Node, Period

JOURNAL = "journal"
STORE = "opencode store"

_COUNTS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "reasoning")


def assign_journal_spend(journal: Journal, state: State) -> None:
    # What each node's closes hold, its descendants included, as a parent's close would count it.
    rolled_up: dict[str, list[Spend]] = {}
    if any(worker.metered_copies for worker in journal.workers):
        _add_copied_spend(journal)
    for node in (*sorted(journal.workers, key=attrgetter("depth"), reverse=True), journal.root):
        is_root = node is journal.root
        spent: list[Spend] = []
        has_tokens, at = False, None
        for close in node.closes:
            if close.spent:
                spent.append(close.spent)
                tokens, at = close.spent.tokens, close.at
                has_tokens = has_tokens or bool(tokens and (tokens.input or tokens.output))
        if has_tokens and not node.records and len(spent) < len(node.closes):
            node.records.append(
                Event("metered", node.id, reason="a worker ended once without saying what it spent", marker=True)
            )
        if node.records or (has_tokens and not is_root):
            node.spend_source = JOURNAL
        node.model = node.model or _named_model(node) or (state.driver_model if is_root else state.worker_model)
        rolled_up[node.id] = spent if has_tokens else []
        if node.children and (spent or not is_root):
            below = [spend for child in node.children for spend in rolled_up.pop(child.id)]
            if below and not has_tokens:
                rolled_up[node.id] = [_sum(below)]
            if below and spent:
                spent = [_without(_sum(spent), _sum(below))]
        if spent and (doubt := _why_indivisible(node, journal)):
            spent = []
            node.records.append(Event("metered", node.id, reason=doubt, marker=True))
        for spend in spent:
            node.records.append(Event("metered", node.id, at, spend=spend))


def mark_short_spend(journal: Journal) -> None:
    """Makes each node's own spend a floor, when a lost row may be any node's."""
    if journal.lost_anywhere:
        for node in journal.nodes.values():
            if node.spend_source:
                node.records.append(Event("metered", node.id, reason=journal.lost_anywhere, marker=True))


def _add_copied_spend(journal: Journal) -> None:
    """The parent tree's copy of a manager's total stands in for rows that the manager's own tree has lost."""
    metered: dict[str, list[Spend]] = {}
    for node in sorted(journal.workers, key=attrgetter("depth"), reverse=True):
        spends = [record.spend for record in node.records if record.spend]
        spends += [spend for child in node.children for spend in metered.pop(child.id)]
        if node.metered_copies and not journal.lost_workers and not any(map(_is_garbled, spends)):
            rest = _without(_sum(node.metered_copies), _sum(spends))
            if rest.tokens and (rest.tokens.input or rest.tokens.output):
                node.records.append(Event("metered", node.id, spend=rest))
                spends.append(rest)
        metered[node.id] = spends


def _why_indivisible(node: Node, journal: Journal) -> str | None:
    """Why a close's `spent` may hold a share of its children's that cannot be taken off."""
    if not (node.children or node.spawn.owned_tree_root or node is journal.root):
        return None
    if journal.lost_anywhere and (journal.lost_workers or not all(child.outcome for child in node.children)):
        return journal.lost_anywhere
    if any(close.spent and _is_garbled(close.spent) for child in node.children for close in child.closes):
        return "a worker's spend is unreadable, so its parent's own share is unknown"
    return None


def _is_garbled(spend: Spend) -> bool:
    return spend.usd is None or bool(spend.tokens and None in (spend.tokens.input, spend.tokens.output))


def _named_model(node: Node) -> str | None:
    """Its own calls say more than side calls do, and those more than its closes."""
    for event in chain(filterfalse(attrgetter("internal"), node.records), node.records, node.closes):
        if event.model:
            return event.model
        if event.provider_model and event.provider_model.models:
            return event.provider_model.models[0]
    return None


def _sum(spends: list[Spend]) -> Spend:
    if len(spends) == 1:
        return spends[0]
    parts = [spend.tokens for spend in spends if spend.tokens]
    tokens = Tokens(tokens_known=all(part.tokens_known for part in parts))
    for name in _COUNTS:
        counts = [count for part in parts if (count := getattr(part, name)) is not None]
        setattr(tokens, name, sum(counts) if counts else None)
    return Spend(
        tokens,
        usd=sum(spend.usd or 0.0 for spend in spends) if any(spend.usd is not UNSET for spend in spends) else UNSET,
        usd_estimated=sum(spend.usd_estimated or 0.0 for spend in spends) or None,
        tokens_known=all(spend.tokens_known for spend in spends),
        usd_known=all(spend.usd_known for spend in spends),
    )


def _without(whole: Spend, children: Spend) -> Spend:
    """A parent's `spent` less its children's, never below zero."""
    tokens, below = replace(whole.tokens or Tokens()), children.tokens or Tokens()
    for name in _COUNTS:
        if (count := getattr(tokens, name)) is not None:
            setattr(tokens, name, max(0, count - (getattr(below, name) or 0)))
    own = replace(whole, tokens=tokens)
    if whole.usd:
        own.usd = max(0.0, round(whole.usd - (children.usd or 0), 12))
    if whole.usd_estimated:
        own.usd_estimated = max(0.0, round(whole.usd_estimated - (children.usd_estimated or 0), 12)) or None
    if not (tokens.input or tokens.output or own.usd):
        # Nothing is left, so a doubt that the children share is theirs alone.
        own.usd_known = whole.usd_known or not children.usd_known
        own.tokens_known = whole.tokens_known or not children.tokens_known
        tokens.tokens_known = tokens.tokens_known or not below.tokens_known
    return own


def same_folder(path: str) -> str:
    """A key under which two spellings of one directory agree."""
    return path.replace("\\", "/").rstrip("/")


def assign_stored_sessions(workers: list[Node], sessions: list[StoredSession], secrets: Secrets) -> None:
    """A session is the last-started worker's among those live in its directory when it began."""
    by_folder: dict[str, list[Node]] = defaultdict(list)
    for worker in workers:
        if worker.cwd and worker.periods:
            by_folder[same_folder(worker.cwd)].append(worker)
    for candidates in by_folder.values():
        candidates.sort(key=_spawn_time)
    for session in sessions:
        candidates = by_folder.get(same_folder(mask(session.directory)), [])
        started = bisect_right(candidates, session.created_at, key=_spawn_time)
        latest_first = (candidates[index] for index in reversed(range(started)))
        if owner := next((worker for worker in latest_first if is_within(session.created_at, worker.periods)), None):
            _take_session(owner, session, secrets)


def _spawn_time(worker: Node) -> int:
    return worker.spawned_at or 0


def is_within(at: int, periods: list[Period] | None) -> bool:
    return any(start <= at and (end is None or at <= end) for start, end in periods or [])


def _take_session(worker: Node, session: StoredSession, secrets: Secrets) -> None:
    worker.transcripts += [session.transcript] if session.transcript else []
    events = read_lines(session.journal, session.transcript, Event).rows
    secrets.mask_own(worker.id, events)
    calls = [event for event in events if event.kind == "metered"]
    takes_calls = bool(calls) and worker.spend_source != JOURNAL
    if takes_calls and worker.spend_source is None:
        worker.records, worker.spend_source = [], STORE
        worker.model = next((call.model for call in calls if call.model and not call.internal), worker.model)
    for number, event in enumerate(events, 1):
        event.line = number
        if event.kind == "metered" and takes_calls:
            add_steps(worker, [event])
        elif event.kind in STEP_KINDS:
            add_steps(worker, [step_in(event)])
        elif event.kind == "activity":
            add_activity(worker, event)
        elif event.kind == "session":
            worker.has_steps |= "steps" in (event.records or ())
        worker.task = worker.task or event.task
        worker.result = event.result or worker.result
    drop_repeated_edits(worker)
