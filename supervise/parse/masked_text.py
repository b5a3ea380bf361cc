"""Masks a run's text as it enters, so that all that is made from it is masked too."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain
from operator import attrgetter
from types import NoneType
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from supervise.base.findings import Note
from supervise.base.lines import as_utf8
from supervise.base.measured import Unavailable
from supervise.base.secrets import MASK, mask, mask_path, secret_spans
from supervise.base.text import file_safe, listed
from supervise.record.bundle import Bundle
from supervise.record.journal import Event
from supervise.record.steps import ToolUse
from supervise.record.text_fields import HOLDERS, TEXT
from supervise.record.tree import Node, WorkerFiles

# An agent's id, the stem of a worker's files, or None for the run as a whole.
Owner = str | tuple[str] | None


class Secrets:
    """Masks rows in place, and remembers whose text held a secret, masked before or not."""

    def __init__(self) -> None:
        self._kinds: dict[Owner, set[str]] = defaultdict(set)
        self._stems: dict[str, str] = {}

    def mask(self, rows: Sequence[Any], owner_of: Callable[[Any], Owner], key: str = "") -> None:
        # One look at all of it settles nearly every run.
        if MASK in (text := "\n".join(_texts(rows))) or secret_spans(text):
            for row in rows:
                self._masked(row, key, owner_of(row))

    def mask_own(self, owner: Owner, rows: Sequence[Any], key: str = "") -> None:
        self.mask(rows, lambda _: owner, key)

    def _masked(self, value: Any, key: str, owner: Owner) -> Any:
        if isinstance(value, Struct):
            for name, inner in _fields(type(value)):
                # An error's message counts as the error.
                setattr(value, name, self._masked(getattr(value, name), key if key in TEXT else inner, owner))
        elif isinstance(value, dict):
            return {name: self._masked(inner, key, owner) for name, inner in value.items()}
        elif isinstance(value, list | tuple):
            return type(value)(self._masked(inner, key, owner) for inner in value)
        elif isinstance(value, str) and key in TEXT and MASK in (masked := mask(value)):
            self._kinds[owner].add(TEXT[key])
            if key == "label":
                self._stems[file_safe(value)] = file_safe(masked)
            return masked
        return value

    def stem(self, stem: str) -> str:
        """A file that is named after a label must still match it."""
        return self._stems.get(stem) or mask(stem)

    def findings(self, nodes: Iterable[Node], unmatched: Sequence[WorkerFiles] = ()) -> Iterator[Note]:
        """One for the run, and one for each agent."""
        if not self._kinds:
            return
        yield from self._finding("the run", None, [(files.stem,) for files in unmatched])
        for node in nodes:
            whose = f'"{node.label}"' if node.depth else "the supervisor"
            yield from self._finding(whose, node.id, [(node.files.stem,)] if node.files else [])

    def _finding(self, whose: str, node_id: str | None, stems: list[tuple[str]]) -> Iterator[Note]:
        if found := set[str]().union(*(self._kinds[owner] for owner in (node_id, *stems))):
            kinds = [kind for kind in dict.fromkeys(TEXT.values()) if kind in found]
            yield Note("secret-seen", f"A secret was masked in the {listed(kinds)} of {whose}", node_id)


@cache
def _fields(shape: type[Struct]) -> list[tuple[str, str]]:
    """Those that hold text, or objects with text. Each has its name in Python and in JSON."""
    names = zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True)
    return [(name, key) for name, key in names if key in TEXT or key in HOLDERS]


_STEP_TEXTS: dict[type, Callable[[Any], tuple[Any, ...]]] = {
    shape: attrgetter(*dict(_fields(shape))) for shape in (Event, ToolUse)
}


def _texts(values: Sequence[Any]) -> Iterator[str]:
    """All alike rows together, which is several times faster than a row at a time."""
    for shape in (shapes := set(map(type, values))) - {NoneType}:
        alike: Sequence[Any] = values if len(shapes) == 1 else [value for value in values if type(value) is shape]
        if issubclass(shape, str):
            yield from set(alike)
        elif shape in _STEP_TEXTS:
            # Nearly all of a step's fields are empty.
            yield from _texts(list(filter(None, chain.from_iterable(map(_STEP_TEXTS[shape], alike)))))
        elif issubclass(shape, Struct):
            yield from _texts([getattr(row, name) for name, _ in _fields(shape) for row in alike])
        elif shape in (list, tuple, dict):
            yield from _texts([inner for value in alike for inner in (value.values() if shape is dict else value)])


def admit(bundle: Bundle) -> Bundle:
    """With its files in UTF-8, and what is said of them masked. Transcripts' places have yet to be read, and stay."""
    return replace(bundle, **{name: _admitted(value, name) for name, value in asdict(bundle).items()})


def _admitted(value: Any, field: str = "") -> Any:
    match value:
        case bytes():
            return as_utf8(value)
        case Unavailable() if _has_secret(value.unavailable):
            parts = tuple(map(mask, value.parts))
            return Unavailable(mask(value.unavailable), value.at_least, kind=value.kind, parts=parts)
        case str() if field != "root_id":
            return mask_path(value)
        case dict():
            # Workers' files are renamed later, along with the labels that they must match.
            rename = mask_path if field == "steer_files" else str
            return {rename(name): _admitted(file) for name, file in value.items()}
        case _ if field == "notes":
            return tuple(replace(it, message=mask(it.message), where=it.where and mask(it.where)) for it in value)
    return value


# Most runs give the same few reasons.
_has_secret = lru_cache(maxsize=256)(secret_spans)
