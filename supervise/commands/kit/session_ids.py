"""Sessions by their ids, or by the start of them."""

from collections.abc import Collection, Iterable

from supervise.base.errors import SuperviseError
from supervise.base.text import listed
from supervise.commands.kit.settings import Settings
from supervise.readers.find.recognition import SHORTEST_ID
from supervise.readers.source import Run


def whole_ids(starts: Iterable[str], known: Collection[str], kind: str = "session") -> set[str]:
    found = set()
    for start in starts:
        matches = [key for key in known if key.startswith(start) and len(start) >= SHORTEST_ID]
        matches = [start] if start in known else matches
        if not matches:
            raise SuperviseError(f"No {kind} has an id that begins with {start}. `supervise sessions` lists them.")
        if len(matches) > 1:
            raise SuperviseError(
                f"{start} begins more than one session's id: {listed(sorted(matches))}. Give more of the id."
            )
        found.add(matches[0])
    return found


def gone_sessions(settings: Settings, present: list[Run]) -> dict[str, Run]:
    from supervise.commands.kit import logbook

    return logbook.gone_sessions(settings, present)
