"""How a file was changed on its way here, for the error that says no source knows it."""

import re

from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.kit.printed import COLOUR
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.stores.base import Store
from supervise.readers.stores.packing import PACKED_STARTS

_SIGNS = {
    rb"\A(?=[^{]*\{)[^\0]*?" + COLOUR: "It has colour codes: save it without them.",
    rb"\A[^\n]*\}\r\{": "Its lines end in a carriage return alone: save it with line feeds.",
    rb"\A\{\r?\n[^\0]*?\n\}\r?\n\{": "It has indented JSON objects: `jq -c .` puts each back on one line.",
    rb"\A\s*\[\s*\{": "It is a JSON array: if it was made from JSON Lines, `jq -c '.[]'` undoes that.",
    rb'(?m)^(?:\w|\[\d)[^\n{"]*\{(?:\r?\n[^\n"]*)?"\w+":': (
        "It has other text before its JSON, as a CI log has: take that away, or save the output straight to a file."
    ),
}


def how_altered(store: Store, path: str) -> str | None:
    """The likely cause and its remedy, as a sentence."""
    if store.stamp(path) is None:
        return None
    start = read_utf8(store, path, FIRST_LOOK)
    if start.startswith(PACKED_STARTS):
        return "It is compressed, and some formats are read only unpacked."
    return None if b"\0" in start else next((words for sign, words in _SIGNS.items() if re.search(sign, start)), None)
