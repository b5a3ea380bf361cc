"""What the sources share when they give a transcript as chat turns."""

import json
from collections.abc import Iterator
from typing import TypeVar

from supervise.base.errors import SuperviseError
from supervise.base.lines import Damage
from supervise.readers.kit.streaming import stream_rows
from supervise.readers.stores.base import Store
from supervise.record.chat import ChatToolCall

T = TypeVar("T")


def every_row(store: Store, path: str, shape: type[T], *, has_stderr: bool = False) -> Iterator[T]:
    """Fails after the last row if a line was unreadable, so that a transcript with a gap never passes for whole."""
    damage = Damage(store.ref(path))
    yield from stream_rows(store, path, shape, damage, has_stderr=has_stderr)
    if damage.reason:
        raise SuperviseError(damage.reason)


def chat_call(key: str | None, name: str | None, arguments: object) -> ChatToolCall:
    return ChatToolCall(key or "", name or "", json.dumps(arguments or {}, ensure_ascii=False))
