"""The shortest names that are sure to open this machine's sessions."""

import os
from collections import Counter

from supervise.commands.kit.logbook import gone_sessions
from supervise.commands.kit.settings import Settings
from supervise.readers.find.discovery import local_sessions
from supervise.readers.find.recognition import SHORTEST_ID
from supervise.readers.source import built_in
from supervise.readers.stores.disk import DISK
from supervise.render.usage.names import id_starts


def short_ids(settings: Settings) -> dict[str, str]:
    """By path and by whole id. There is none where two sessions share an id, or a file here has that name."""
    present = local_sessions(settings.reading)
    ids = {run.ref(DISK): built_in(run.source).session_id(run) for run in present}
    uses = Counter(ids.values())
    starts = id_starts([*uses, *gone_sessions(settings, present)])
    sure = {key: start for key, start in starts.items() if uses[key] <= 1 and _is_taken_for_an_id(start)}
    return sure | {path: sure[key] for path, key in ids.items() if key in sure}


def _is_taken_for_an_id(name: str) -> bool:
    return (
        len(name) >= SHORTEST_ID and name[0].isalnum() and name == os.path.basename(name) and not os.path.exists(name)
    )
