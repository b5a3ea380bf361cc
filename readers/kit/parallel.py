"""Scans a large session's files in other processes, while this one imports what the report will need."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from msgspec import Struct, ValidationError, msgpack

from supervise.base import limits
from supervise.readers.kit.agents import Agent, Item
from supervise.readers.kit.saved_scans import bytes_to_scan
from supervise.readers.source import ReadOptions
from supervise.readers.stores.base import Store

# Below this size, starting processes costs more than it saves.
_WORTH_A_POOL = 32 * limits.MIB


class _HasAgents(Protocol):
    @property
    def agents(self) -> list[Agent]: ...


Found = TypeVar("Found", bound=_HasAgents)


class Scan(Struct, Generic[Found]):
    # In the order in which `scan` is given them.
    paths: Sequence[str]
    # It must be fit for pickling, and give agents that nothing else holds.
    run: Callable[[], Found]


def scan_all(store: Store, scans: list[Scan[Found]], options: ReadOptions) -> list[Found]:
    has_use = options.jobs > 1 and store.on_disk
    sizes = [bytes_to_scan(store, scan.paths) for scan in scans] if has_use else []
    if sum(sizes) <= _WORTH_A_POOL:
        return [scan.run() for scan in scans]
    from supervise.base.processes import ProcessPool

    # What other processes ask of a watched store never reaches this one's.
    for path in (path for scan in scans for path in scan.paths):
        with suppress(OSError):
            store.stamp(path)
    with ProcessPool(min(options.jobs - 1, len(scans))) as pool:
        # The largest first, so that no process is left alone with it at the end.
        order = sorted(range(len(scans)), key=sizes.__getitem__, reverse=True)
        answers = {index: pool.submit(_packed, scans[index].run) for index in order if sizes[index]}
        # The report needs it next, and the other processes go on while it loads.
        import supervise.metrics.report  # noqa: F401

        found = {index: scans[index].run() for index in order if not sizes[index] or answers[index].cancel()}
        found |= {index: _unpacked(scans[index], *answers.pop(index).result()) for index in order if index not in found}
    return [found[index] for index in range(len(scans))]


def _packed(run: Callable[[], Found]) -> tuple[Found, bytes]:
    """Steps are nearly all that is sent back, and MessagePack takes a fraction of pickle's time."""
    found = run()
    packed = msgpack.encode([agent.steps for agent in found.agents])
    for agent in found.agents:
        agent.steps = []
    return found, packed


def _unpacked(scan: Scan[Found], found: Found, packed: bytes) -> Found:
    try:
        steps = msgpack.decode(packed, type=list[list[Item]])
    except ValidationError:
        # A call's input may be a sum, and so too large to be decoded as a count.
        return scan.run()
    for agent, own in zip(found.agents, steps, strict=True):
        agent.steps = own
    return found
