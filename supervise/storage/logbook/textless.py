"""Takes the text out of a journal's rows. Equal texts get equal stand-ins, so findings that compare them still hold.

The title, the folders and the labels stay, unless there is to be no text at all.
"""

import re
from functools import lru_cache
from operator import attrgetter

from supervise.readers.sources.logbook.marks import digest
from supervise.record.journal import Event
from supervise.record.text_fields import NOT_TEXT, PATHS, TEXT

_NAMES = dict(zip(Event.__struct_fields__, Event.__struct_encode_fields__, strict=True))
_KEPT = ("title", "label", "cwd")
_REMOVED = [name for name, key in _NAMES.items() if key in TEXT and key not in NOT_TEXT and name not in _KEPT]
_texts_of = attrgetter(*_REMOVED)


def remove_text(rows: list[Event], *, keeps_names: bool) -> None:
    """In place."""
    named = [row for row in rows if row.kind in ("spawned", "run-summary")]
    folders = sorted({row.cwd for row in named if row.cwd}, key=len, reverse=True) if keeps_names else []
    for row in rows:
        if any(texts := _texts_of(row)):
            for name, text in zip(_REMOVED, texts, strict=True):
                # We wrote the reasons why rows are missing.
                if text and not (name == "reason" and row.kind in ("lost", "metered")):
                    setattr(row, name, _without(text, _NAMES[name] in PATHS, folders))
    for row in () if keeps_names else named:
        row.title, row.label, row.cwd = None, None, row.cwd and _path(row.cwd, [])


def _without(value: object, is_path: bool, folders: list[str]) -> object:
    if isinstance(value, str):
        return _path(value, folders) if is_path else stand_in(value)
    if isinstance(value, list):
        return [_without(inner, is_path, folders) for inner in value]
    return value


@lru_cache(maxsize=1024)
def stand_in(text: str) -> str:
    return f"text-{digest(text):010x}"


def _path(path: str, folders: list[str]) -> str:
    """Name by name, so that a file still lies inside or outside its agent's folder."""
    kept = next((folder for folder in folders if path.startswith(folder)), "")
    return kept + re.sub(r"(?!\.\.?[/\\]|\w:)(?<![^/\\])[^/\\]+", lambda name: stand_in(name[0]), path[len(kept) :])
