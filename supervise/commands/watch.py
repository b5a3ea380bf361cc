"""Looks at a run or a round again and again, and says when a limit is passed."""

import time
from collections.abc import Iterator

from msgspec import Struct

from supervise.base.errors import SuperviseError, UsageError
from supervise.base.measured import Unavailable
from supervise.base.money import usd
from supervise.base.text import listed
from supervise.base.times import instant, iso
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.watched import WatchedRound, WatchedRun
from supervise.documents.live import RoundSnapshot, RunSnapshot, WatchedAgent
from supervise.documents.report import Report
from supervise.readers.find.discovery import runs_of_file, why_no_run
from supervise.readers.stores import locate_file, open_if_archive
from supervise.readers.stores.base import STDIN
from supervise.render.watch.words import elapsed, silence_sentence

_PAUSE_SECONDS = 0.25


class WatchOptions(Struct, frozen=True):
    until_done: bool = False
    max_usd: float | None = None
    max_silence_ms: int | None = None
    baseline: str | None = None


class Look(Struct):
    snapshot: RunSnapshot | RoundSnapshot
    # None for a round.
    report: Report | None
    # False when only the clock has moved.
    is_new: bool


def looks(source: str, settings: Settings, options: WatchOptions) -> Iterator[Look]:
    """A look after each change, and one a second between changes. The last is the one with an alarm, or the end."""
    if source == STDIN:
        raise UsageError("watch cannot follow standard input. Save it with `tee`, and watch that file.")
    watched = _open(source, settings, options)
    seen: RunSnapshot | RoundSnapshot | None = None
    second, changed_at = None, settings.now()
    while True:
        if isinstance(watched, WatchedRound) and seen is not None and watched.is_empty_folder:
            # It may yet turn out to be one run.
            watched = _as_run(source, settings) or watched
        before, seen = seen, watched.look()
        if isinstance(watched, WatchedRound) and watched.is_file_of_one_run:
            watched = _as_run(source, settings) or watched
            seen = watched.look()
        if isinstance(watched, WatchedRun) and watched.is_one_of_many:
            # A file of traces is a round from its second run on.
            watched = WatchedRound(source, settings, options.baseline)
            seen = watched.look()
        is_new = seen is not before and seen != before
        changed_at = changed_at if seen is before else settings.now()
        if is_new or second != int(time.monotonic()):
            second, snapshot = int(time.monotonic()), _at(seen, settings.now(), changed_at, options)
            yield Look(snapshot, watched.report, is_new or bool(snapshot.alarms))
            if snapshot.alarms or (options.until_done and snapshot.ended):
                return
        time.sleep(_PAUSE_SECONDS)


def _open(source: str, settings: Settings, options: WatchOptions) -> WatchedRun | WatchedRound:
    try:
        return WatchedRun(source, settings)
    except SuperviseError:
        if settings.reading.session or not _is_round(source, settings):
            raise
    return WatchedRound(source, settings, options.baseline)


def _is_round(source: str, settings: Settings) -> bool:
    store, path = locate_file(source)
    if runs_of_file(store, path, settings.reading):
        return True
    store, path = open_if_archive(store, path)
    if store.list(path) is not None:
        return True
    # A file to which traces are sent holds no run at first.
    is_empty = store.stamp(path) is not None and not store.read(path, 1)
    return is_empty or why_no_run(store, path, settings.reading) is not None


def _as_run(source: str, settings: Settings) -> WatchedRun | None:
    try:
        return WatchedRun(source, settings)
    except SuperviseError:
        return None


def _at(
    seen: RunSnapshot | RoundSnapshot, now: int, changed_at: int, options: WatchOptions
) -> RunSnapshot | RoundSnapshot:
    """With the figures that follow from the clock."""
    live = [_agent_at(agent, now) for agent in seen.live]
    alarms = [] if options.max_usd is None else _cost_alarms(seen, options.max_usd)
    if (limit := options.max_silence_ms) is not None:
        # One that waits for workers is silent only when they are, and they are the ones to name.
        alarms += [
            f"{silence_sentence(agent, agent.silent_ms or 0)}, which is over the limit of {elapsed(limit)}"
            + (f": {agent.run_ref}" if isinstance(seen, RoundSnapshot) else ".")
            for agent in live
            if (agent.silent_ms or 0) > limit and not agent.waits_for
        ]
        # Where a run records no times, only its files can show that it is still at work.
        is_untimed = isinstance(seen, RunSnapshot) and not seen.ended and all(one.silent_ms is None for one in live)
        if is_untimed and (quiet := now - changed_at) > limit:
            alarms.append(
                f"The run has written nothing for {elapsed(quiet)}, which is over the limit of {elapsed(limit)}."
            )
    return seen.model_copy(update={"at": iso(now), "live": live, "alarms": alarms})


def _cost_alarms(seen: RunSnapshot | RoundSnapshot, limit: float) -> list[str]:
    if seen.known_usd > limit:
        return [f"The known cost, {usd(seen.known_usd)}, is over the limit of {usd(limit)}."]
    unchecked = f"The limit of {usd(limit)} cannot be checked"
    if seen.unpriced_models:
        return [f"{unchecked}: no price is known for {listed(seen.unpriced_models)}. Give one with --prices."]
    if seen.ended and isinstance(seen.all_in_usd, Unavailable) and not seen.known_usd:
        return [f"{unchecked}: the cost is unknown ({seen.all_in_usd.unavailable})."]
    return []


def _agent_at(agent: WatchedAgent, now: int) -> WatchedAgent:
    def since(stamp: str | None) -> int | None:
        return None if (at := instant(stamp)) is None else max(0, now - at)

    silent = 0 if agent.waits_for == "person" else since(agent.last_seen_at)
    return agent.model_copy(update={"tool_ms": since(agent.tool_since), "silent_ms": silent})
