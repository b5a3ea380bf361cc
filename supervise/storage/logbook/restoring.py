"""Gives a session back what its files have lost since an earlier look.

An agent whose files are whole is taken as it was read, so a new version can correct it. One whose files have lost
rows keeps the earlier ones, together with any that are new.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from heapq import merge
from typing import NamedTuple

from msgspec.structs import replace

from supervise.base.times import instant
from supervise.readers.sources.logbook.entries import Origin
from supervise.readers.sources.logbook.marks import holds_all, is_call, is_step, nameless_key, step_key
from supervise.record.journal import Event

_TURNS = ("settled", "cancelled", "follow-up")
_HISTORY = (*_TURNS, "steer", "away")


class Reading(NamedTuple):
    root: str
    rows: list[Event]
    origin: Origin


def may_have_lost(earlier: Origin, later: Origin) -> bool:
    """Tells nearly every session from its origins alone."""
    before, now = _all_sizes(earlier), _all_sizes(later)
    if earlier.restored or any(now.get(name, -1) < size for name, size in before.items()):
        return True
    return not holds_all(later.calls, earlier.calls) and _may_have_changed(before, now, earlier, later)


def _all_sizes(origin: Origin) -> dict[int, int]:
    return {name: size for files in origin.sizes.values() for name, size in files.items()}


def _may_have_changed(before: dict[int, int], now: dict[int, int], earlier: Origin, later: Origin) -> bool:
    """Whether calls that these files no longer give were taken out of them, and are no fault of an earlier version."""
    if not before or any(now.get(name, -1) < size for name, size in before.items()):
        return True
    return earlier.version == later.version and any(now[name] != size for name, size in before.items())


class _Agent:
    def __init__(self) -> None:
        self.steps: list[Event] = []
        self.others: list[Event] = []

    def of_kind(self, *kinds: str) -> list[Event]:
        return [row for row in self.others if row.kind in kinds]

    def last(self, *kinds: str) -> int:
        return max((instant(row.at) or 0 for row in self.of_kind(*kinds)), default=-1)

    def calls(self) -> set[Hashable]:
        return {step_key(row) for row in self.steps if is_call(row)}

    @property
    def spawn(self) -> Event:
        return next(iter(self.of_kind("spawned")), Event())

    @property
    def has_total(self) -> bool:
        return any(row.total or row.completes for row in self.others)

    @property
    def input_beyond_calls(self) -> int:
        rests = (row.spend.tokens for row in self.others if row.completes and row.spend)
        return sum(tokens.input or 0 for tokens in rests if tokens)


def _by_agent(rows: Iterable[Event]) -> dict[str | None, _Agent]:
    agents: dict[str | None, _Agent] = defaultdict(_Agent)
    for row in rows:
        (agents[row.id].steps if is_step(row) else agents[row.id].others).append(row)
    return dict(agents)


def restore(earlier: Reading, later: Reading) -> tuple[list[Event], list[str]]:
    """The session's rows, and the agents that got some back. With none of those, the rows are `later`'s."""
    before = _under_root(earlier, later.root)
    old, new = _by_agent(_with_ids(before, later.rows)), _by_agent(_with_ids(later.rows, before))
    had, has = ({call for agent in side.values() for call in agent.calls()} for side in (old, new))
    sizes, nobody = _all_sizes(later.origin), _Agent()

    def is_behind(key: str | None) -> bool:
        was, now, name = old[key], new.get(key, nobody), earlier.root if key == later.root else key or ""
        own = earlier.origin.sizes.get(name, {})
        has_lost_calls = not was.calls() <= has
        if has_lost_calls and any(row.internal and step_key(row) not in has for row in was.steps if is_call(row)):
            # Such calls come from files that are no agent's own.
            return True
        files = own | earlier.origin.sizes.get("", {})
        if not (
            name in earlier.origin.restored
            or _may_have_changed(files if own else {}, sizes, earlier.origin, later.origin)
        ):
            return False
        has_less = (was.has_total and not now.has_total) or was.input_beyond_calls > now.input_beyond_calls
        has_lost_total = has_less and has <= had
        return has_lost_calls or has_lost_total or was.last("activity") > now.last("activity")

    behind = [key for key in old if is_behind(key)]
    if not behind:
        return later.rows, []
    # Workers that only a lost file told of.
    behind += [key for key, was in old.items() if key not in new and key not in behind and was.spawn.parent in behind]
    # A worker without its file may go by the id of the call that started it.
    starts = {old[key].spawn.call_id for key in behind} - {None}
    doubles = {key for key, now in new.items() if key not in old and not now.steps and now.spawn.call_id in starts}
    rows: list[Event] = []
    for key in dict.fromkeys([later.root, *(key for key in new if key not in doubles), *behind]):
        was, now = old.get(key), new.get(key, nobody)
        if was is None:
            rows += now.others + now.steps
            continue
        has_news = not now.calls() <= had or now.last(*_TURNS) > was.last(*_TURNS)
        if key == later.root:
            has_news = not has <= had or now.last("activity") > was.last("activity")
        is_short = key in behind
        rows += _others(was, now, is_short=is_short, is_root=key == later.root) if has_news else was.others
        rows += _steps(was, now, has) if is_short else now.steps
    return rows, [key for key in behind if key]


def _with_ids(rows: list[Event], others: list[Event]) -> list[Event]:
    """A call without an id takes the one that another reading has for it."""
    ids = {nameless_key(row): row.call_id for row in others if is_call(row) and row.call_id}
    return [
        replace(row, call_id=ids.get(nameless_key(row))) if is_call(row) and not row.call_id else row for row in rows
    ]


def _under_root(reading: Reading, root: str) -> list[Event]:
    if reading.root == root:
        return reading.rows
    names: dict[str | None, str] = {reading.root: root}
    return [
        replace(row, id=names.get(row.id, row.id), parent=names.get(row.parent, row.parent)) for row in reading.rows
    ]


def _steps(was: _Agent, now: _Agent, has: set[Hashable]) -> list[Event]:
    """A call that both have is taken from the reading in which more of it had been written."""
    earlier = {step_key(row): row for row in was.steps}
    keys = has | set(map(step_key, now.steps))
    fuller = [max(row, earlier.get(step_key(row), row), key=_fullness) for row in now.steps]
    return list(merge([row for row in was.steps if step_key(row) not in keys], fuller, key=_time))


def _fullness(row: Event) -> tuple[int, bool]:
    tokens = row.spend and row.spend.tokens
    return (tokens.output or 0) if tokens else -1, row.status is not None


def _time(row: Event) -> int:
    return instant(row.at) or 0


def _others(was: _Agent, now: _Agent, *, is_short: bool, is_root: bool) -> list[Event]:
    """For an agent that has gone on. What a total has beyond the files' calls may be calls that were given back."""
    rows = [row for row in now.others if not row.completes] + [row for row in was.others if row.completes]
    if any(row.completes for row in now.others):
        rows.append(Event("lost", now.spawn.id, reason="a part of the transcript was deleted", hides=["spend"]))
    if not is_short:
        return rows
    known = {(row.kind, row.at) for row in rows}
    history = [row for row in was.of_kind(*_HISTORY) if (row.kind, row.at) not in known]
    rows = was.of_kind("spawned") + history + [row for row in rows if row.kind != "spawned"]
    summaries = was.of_kind("run-summary") if is_root else []
    return [_summary(summaries[0], row) if summaries and row.kind == "run-summary" else row for row in rows]


def _summary(was: Event, now: Event) -> Event:
    """The total of a transcript that has lost lines may not cover them."""
    return replace(now, at=was.at or now.at, title=was.title or now.title, cwd=was.cwd or now.cwd, total=None)
