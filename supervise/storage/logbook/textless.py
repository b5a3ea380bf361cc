"""Takes the text out of a journal's rows. The title, the folders and the labels stay, unless there is to be no text.

Texts are numbered within the session. So findings that compare them still hold, and nothing confirms a guess at one.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import compress, count
from operator import attrgetter

from supervise.record.journal import Event, JournalRows
from supervise.record.text_fields import NOT_TEXT, PATHS, TEXT

_NAMES = dict(zip(Event.__struct_fields__, Event.__struct_encode_fields__, strict=True))
_NAMED = ("spawned", "run-summary")
_KEPT = ("title", "label", "cwd")
_REMOVED = [name for name, key in _NAMES.items() if key in TEXT and key not in NOT_TEXT and name not in _KEPT]
# A digest of a tool's input or error would confirm a guess as well.
_REMOVED += ["digest", "error_digest"]
_texts_of = attrgetter(*_REMOVED)
_PATH_NAME = re.compile(r"(?!\.\.?[/\\]|\w:)(?<![^/\\])[^/\\]+")
_STAND_IN = re.compile(r"text-[0-9a-f]{10}")


def _numbering(start: int = 0) -> dict[str, str]:
    return defaultdict(map("text-{:010x}".format, count(start)).__next__)


def textless_rows(journal: JournalRows, *, keeps_names: bool) -> Iterator[Event]:
    """One at a time, since holding them all takes longer than making them."""
    named = [row for row in (*journal.opening, *journal.last_rows) if row.kind in _NAMED]
    folders = sorted({row.cwd for row in named if row.cwd}, key=len, reverse=True) if keeps_names else []
    stand_ins, paths = _numbering(), dict[str, str]()

    def path(text: str) -> str:
        """Name by name, so that a file still lies inside or outside its agent's folder."""
        if text not in paths:
            kept = next((folder for folder in folders if text.startswith(folder)), "")
            paths[text] = kept + _PATH_NAME.sub(lambda name: stand_ins[name[0]], text[len(kept) :])
        return paths[text]

    rewrite = _rewriter(stand_ins.__getitem__, path)
    for row in journal.rows(numbers_steps=False):
        rewrite(row)
        if not keeps_names and row.kind in _NAMED:
            # The session's own folder is left unknown: numbers would make one project of all that lie equally deep.
            row.title, row.label, row.cwd = None, None, path(row.cwd) if row.cwd and row.kind == "spawned" else None
        yield row


def renumber(earlier: list[Event], later: list[Event]) -> None:
    """Gives an earlier look's texts the numbers of a later one's, in place, by the rows that both have."""
    taken = [int(one.removeprefix("text-"), 16) for row in later for one in _stand_ins((row.cwd, _texts_of(row)))]
    stand_ins, used = _numbering(max(taken, default=0) + 1), set()
    for old, new in _pairs(earlier, later):
        if old not in stand_ins and new not in used:
            stand_ins[old] = new
            used.add(new)

    def renumbered(text: str) -> str:
        return _STAND_IN.sub(lambda old: stand_ins[old[0]], text)

    rewrite = _rewriter(renumbered, renumbered)
    for row in earlier:
        rewrite(row)
        row.cwd = row.cwd and renumbered(row.cwd)


def _pairs(earlier: list[Event], later: list[Event]) -> Iterator[tuple[str, str]]:
    twins = _told_apart(later)
    for key, was in _told_apart(earlier).items():
        if now := twins.get(key):
            for before, after in zip((was.cwd, *_texts_of(was)), (now.cwd, *_texts_of(now)), strict=True):
                if before and len(old := _stand_ins(before)) == len(new := _stand_ins(after)):
                    yield from zip(old, new, strict=True)


def _told_apart(rows: list[Event]) -> dict[Hashable, Event]:
    keys = list(map(attrgetter("kind", "id", "at", "call_id", "name"), rows))
    counts = Counter(keys)
    return {key: row for key, row in zip(keys, rows, strict=True) if counts[key] == 1}


def _stand_ins(value: object) -> list[str]:
    return _STAND_IN.findall(str(value))


def _rewriter(text: Callable[[str], str], path: Callable[[str], str]) -> Callable[[Event], None]:
    fields = [(name, path if _NAMES[name] in PATHS else text) for name in _REMOVED]

    def rewrite(row: Event) -> None:
        for name, change in compress(fields, _texts_of(row)):
            # We wrote the reasons why rows are missing.
            if name == "reason" and row.kind in ("lost", "metered"):
                continue
            if isinstance(value := getattr(row, name), str):
                setattr(row, name, change(value))
            elif isinstance(value, list):
                setattr(row, name, list(map(change, value)))

    return rewrite
