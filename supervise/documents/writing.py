"""Writes a report or a cell without pydantic's serializer, which takes a seventh of a small report's time to build.

That gives the same JSON for a document whose fields are all written as they are, under their camelCase names.
"""

from functools import cache
from operator import itemgetter
from typing import Any

from msgspec import json

from supervise.base.measured import Unavailable
from supervise.documents.base import Document, camel

# Left alone, msgspec would write every attribute of an `Unavailable`, in a field or in a field's dict.
_NOT_PLAIN = {Unavailable, dict}


def compact_json(document: Document) -> bytes:
    return json.encode(document, enc_hook=_as_object)


def indented_json(document: Document) -> bytes:
    return json.format(compact_json(document), indent=2) + b"\n"


def _as_object(document: Document) -> dict[str, Any]:
    keys, values_in = _fields(type(document))
    values = [_plain(value) if type(value) in _NOT_PLAIN else value for value in values_in(vars(document))]
    return dict(zip(keys, values, strict=True))


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if not isinstance(value, Unavailable):
        return value
    reason = {"unavailable": value.unavailable}
    return reason if value.at_least is None else reason | {"atLeast": value.at_least}


@cache
def _fields(model: type[Document]) -> tuple[list[str], "itemgetter[Any]"]:
    return list(map(camel, model.model_fields)), itemgetter(*model.model_fields)
