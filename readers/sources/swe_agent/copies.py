"""Which trajectories are copies of others. They have no id, but their calls have ids and times."""

import re
from collections.abc import Hashable
from functools import partial

from supervise.base.errors import SuperviseError
from supervise.readers.kit.artifacts import for_each, read_utf8
from supervise.readers.kit.copies import Holding, find_copies, joined_batches, namesakes, nearest_first
from supervise.readers.kit.places import place_of
from supervise.readers.sources.swe_agent.layout import batch_of, stem_of
from supervise.readers.sources.swe_agent.records import load
from supervise.readers.stores.base import Store

# Enough for the settings and the task, which come before the first reply.
_OPENING_BYTES = 64 * 1024
_CLOCK = re.compile(rb'"(?:timestamp|created|execution_time)"\s*:\s*([\d.]*[1-9])')


def without_copied_runs(store: Store, batches: dict[str, list[str]]) -> dict[str, list[str]]:
    """Each batch's trajectories. A batch that is wholly a copy is left out."""
    paths = nearest_first(namesakes({path: stem_of(path) for paths in batches.values() for path in paths}))
    clocks = for_each(store, paths, partial(_first_clock, store))
    alike = namesakes({path: clock and (stem_of(path), clock) for path, clock in clocks.items()})
    copies = find_copies(for_each(store, alike, partial(_held_by, store)))
    clockless = [path for path in paths if not clocks[path]]
    contents = for_each(store, clockless, lambda path: hash(_content(store, path)))
    copies |= _copied_with_their_batch(contents, copies, batches)
    return joined_batches(batches, copies, stem_of)


def _content(store: Store, path: str, size: int | None = None) -> bytes:
    """Empty if it cannot be read, which its report will say."""
    try:
        return read_utf8(store, path, size or None)
    except OSError:
        return b""


def _first_clock(store: Store, path: str) -> bytes | None:
    opening = _content(store, path, _OPENING_BYTES)
    found = _CLOCK.search(opening) or (len(opening) >= _OPENING_BYTES and _CLOCK.search(_content(store, path)))
    return found[1] if found else None


def _held_by(store: Store, path: str) -> Holding:
    try:
        trajectory, fault = load(store, path)
    except (OSError, SuperviseError):
        return Holding(set())
    marks: list[Hashable] = [
        (reply.id, reply.model, message.at, message.text)
        for message in trajectory.messages or ()
        if (reply := message.reply)
    ]
    attempts = trajectory.attempts or [trajectory]
    marks += [(step.action, step.execution_time) for attempt in attempts for step in attempt.trajectory or ()]
    has_ended = bool(trajectory.info and trajectory.info.exit_status)
    return Holding({hash((stem_of(path), *mark)) for mark in enumerate(marks)}, (not fault, has_ended))


def _copied_with_their_batch(
    contents: dict[str, int], copies: dict[str, str], batches: dict[str, list[str]]
) -> dict[str, str]:
    """A repetition with no clock can be the same byte for byte, so the rest of its batch must show it to be a copy."""
    linked = {batch_of(copy): batch_of(kept) for copy, kept in copies.items()}
    whole: dict[str, Hashable] = {}
    for folder, paths in batches.items():
        if all(path in contents for path in paths):
            whole[folder] = hash((place_of(paths[0]).rep, *sorted(contents[path] for path in paths)))
    held = {}
    for path, content in contents.items():
        folder = batch_of(path)
        held[path] = Holding({(stem_of(path), content, whole.get(folder) or linked.get(folder, folder))})
    return find_copies(held)
