"""Masks the secrets in a bundle's artifacts. JSON stays JSON, and a patch keeps its lines."""

import json
import re
from typing import Any

from msgspec.structs import replace

from supervise.base.lines import as_utf8
from supervise.base.secrets import MASK, is_secret, mask, secret_spans
from supervise.parse.rewriting import NOT_TEXT, Rewriter
from supervise.record.bundle import Bundle


class Masker(Rewriter):
    def bundle(self) -> Bundle:
        notes = tuple(replace(note, message=mask(note.message)) for note in self.tree.bundle.notes)
        return replace(super().bundle(), notes=notes)

    def json_value(self, value: Any) -> Any:
        return _masked(value, "", NOT_TEXT)

    def damaged(self, text: str) -> str:
        return _mask_lines(text)

    def label(self, label: str) -> str:
        return mask(label)

    def path(self, path: str) -> str:
        return mask(path)

    def patch(self, data: bytes, *, is_delivered: bool) -> bytes:
        return mask_file(data)

    def driver_log(self, data: bytes) -> bytes:
        return mask_file(data)


def mask_file(data: bytes) -> bytes:
    """A patch or a log."""
    text = as_utf8(data).decode(errors="surrogateescape")
    return data if (masked := _mask_lines(text)) == text else masked.encode(errors="surrogateescape")


def _mask_lines(text: str) -> str:
    """A secret of several lines leaves each line, with the sign that it has in a patch."""
    pieces, at = list[str](), 0
    for start, end in secret_spans(text):
        pieces += text[at:start], MASK, *re.findall(r"\n[-+ ]?", text[start:end])
        at = end
    return "".join([*pieces, text[at:]])


def mask_json(text: str) -> str:
    """Text that is likely to be JSON, such as a tool call's arguments."""
    try:
        value = json.loads(text)
        return text if (masked := _masked(value, "", frozenset())) == value else json.dumps(masked)
    except (ValueError, RecursionError):
        return mask(text)


def _masked(value: Any, key: str, kept: frozenset[str]) -> Any:
    """Fields are `kept` only while they hold a single word, as an id does."""
    if isinstance(value, dict):
        return {mask(name): _masked(inner, name, kept) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, key, kept) for inner in value]
    if not isinstance(value, str) or (key in kept and " " not in value):
        return value
    return MASK if is_secret(key, value, ":", quoted=True) else mask(value)
