"""A scan's result as bytes that may be saved: with no secret, and no text much longer than an excerpt.

Steps are nearly all of it, and go as MessagePack, which takes a fraction of pickle's time.
"""

import io
import pickle
from itertools import count
from typing import Any, get_args

from msgspec import Raw, msgpack

from supervise.base.secrets import secret_spans
from supervise.readers.kit.agents import Item, ModelCall
from supervise.record.steps import ToolUse

_LONGEST_TEXT = 1000
_STEPS = frozenset(get_args(Item))


class _Packer(pickle.Pickler):
    """Sets the steps aside, and notes every text."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.steps: list[Item] = []
        self.texts: set[str] = set()
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> int | slice | None:
        kind = type(value)
        if kind is str:
            self.texts.add(value)
        elif kind in _STEPS:
            return self._places[id(value)] if id(value) in self._places else self._set_aside([value]).start
        elif kind in (bytes, bytearray, Raw):
            self.texts.add(bytes(value).decode(errors="replace"))
        elif kind is list and value and _STEPS.issuperset(map(type, value)):
            return self._set_aside(value) if self._places.keys().isdisjoint(map(id, value)) else None
        return None

    def _set_aside(self, steps: list[Item]) -> slice:
        start = len(self.steps)
        self._places.update(zip(map(id, steps), count(start)))
        self.steps += steps
        return slice(start, len(self.steps))


def pack(found: object) -> bytes | None:
    """None if it must not or cannot be saved."""
    packer = _Packer(rest := io.BytesIO())
    packer.dump(found)
    if any(step.said for step in packer.steps):
        return None
    # A tool call's target and error were masked as they were cut to excerpts.
    texts = packer.texts | {path for step in packer.steps if type(step) is ToolUse for path in step.edited}
    texts |= {step.error for step in packer.steps if type(step) is ModelCall and step.error}
    if max(map(len, texts), default=0) > _LONGEST_TEXT or secret_spans("\n\0\n".join(texts)):
        return None
    try:
        return msgpack.encode((packer.steps, rest.getvalue()))
    except (OverflowError, UnicodeEncodeError):
        return None


def unpack(packed: bytes) -> Any:
    steps, rest = msgpack.decode(packed, type=tuple[list[Item], bytes])
    unpickler = _Unpacker(io.BytesIO(rest))
    unpickler.steps = steps
    return unpickler.load()


class _Unpacker(pickle.Unpickler):
    steps: list[Item]

    def persistent_load(self, place: int | slice) -> Item | list[Item]:
        return self.steps[place]
