"""Tells from a file's bytes that it cannot hold some text, which is far quicker than reading it. In doubt, it may.

It looks only for the text's words, since a reader joins, spaces and quotes what lies between them in its own way.
Letter case is folded as `str.casefold` does it, and JSON's escapes are undone, also in JSON inside a string.
"""

import json
import re
from collections.abc import Iterator
from string import ascii_lowercase, digits

from supervise.base import limits
from supervise.base.lines import wide_encoding
from supervise.readers.kit.compression import plain_name
from supervise.readers.source import TextFiles
from supervise.readers.stores.base import Store
from supervise.readers.stores.packing import unpacking

# What readers write in place of a picture or another part that is no text. No file need have these words.
_READERS_WORDS = "binary data bytes image audio the definition of a tool"
# A reader may spell a number anew: 1e3 as 1000.0.
_NUMBER = re.compile(r"[\de]+")
# A letter past U+FFFF has two escapes, which would have to be paired.
_WORD = re.compile(r"[^\W\U00010000-\U0010ffff]+")
# A text with a backslash may quote escapes that the file spells otherwise, and may begin within one.
_QUOTED_ESCAPE = re.compile(r"^\w+|\\+(?:u\w{0,4}|.)")
_ESCAPE = re.compile(rb"\\u([0-9a-f]{4})")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\\\)++")
_TEXT_PART = re.compile(rb'"text"\s*+:\s*+"((?:[^"\\\n]++|\\.)*+)"')
# No program escapes these. In a file that does, even the keys and the escapes of inner JSON may be disguised.
_NEVER_ESCAPED = frozenset(f"\\{ascii_lowercase}{digits}".encode())
_ASCII = bytes(range(128))
_MOST_WORDS, _DEEPEST_JSON = 3, 4
_BLOCK_BYTES = 96 * 1024


def telling_words(text: str) -> list[str]:
    """The longest words that a file must have, if a reader is to find this text in it. There may be none."""
    folded = text.casefold()
    words = _WORD.findall(_QUOTED_ESCAPE.sub(" ", folded) if "\\" in folded else folded)
    telling = [word for word in dict.fromkeys(words) if word not in _READERS_WORDS and not _NUMBER.fullmatch(word)]
    return sorted(telling, key=len, reverse=True)[:_MOST_WORDS]


def may_hold(store: Store, files: TextFiles, words: list[str]) -> bool:
    """False only if the run has all its files, each was seen whole, and each lacks one of the words."""
    workers: set[bytes] = set()
    for path in files.paths:
        missing = words
        for block in _blocks(store, path):
            if block is None:
                return True
            missing = _not_in(block, missing)
            if files.joins_parts:
                missing = _not_in(b"".join(_TEXT_PART.findall(block)), missing)
            if not missing:
                return True
            if files.worker_ids and path == files.paths[0]:
                workers.update(re.findall(files.worker_ids, block))
    return _lacks_a_file({worker.decode() for worker in workers}, files.paths)


def _lacks_a_file(workers: set[str], paths: list[str]) -> bool:
    """A worker's transcript has its id at the end of its name."""
    names = [plain_name(path).removesuffix(".jsonl").rpartition("/")[2] for path in paths]
    return not workers <= {name[-size:] for size in set(map(len, workers)) for name in names}


def _blocks(store: Store, path: str) -> Iterator[bytes | None]:
    """Whole lines, so that no word or escape is cut. None where the file cannot be looked into."""
    with store.local_copy(path) as local, open(local, "rb") as packed, unpacking(packed) as file:
        done = 0
        while block := file.read(_BLOCK_BYTES):
            rest = file.readline(limits.LINE_BYTES)
            is_wide = not done and wide_encoding(block)
            done += len(block) + len(rest)
            yield None if is_wide or len(rest) == limits.LINE_BYTES or done > limits.UNPACKED_BYTES else block + rest


def _not_in(block: bytes, words: list[str]) -> list[str]:
    lower = block.lower()
    if not (words := [word for word in words if word.encode() not in lower]):
        return []
    # The pattern takes longer than all the rest, and most blocks have no such escape.
    escaped = {int(code, 16) for code in set(_ESCAPE.findall(lower))} if b"\\u" in lower else set()
    if not _NEVER_ESCAPED.isdisjoint(escaped):
        return []
    unusual = "".join(map(chr, escaped))
    if not lower.isascii():
        unusual += lower.translate(None, _ASCII).decode(errors="replace")
    # Unfolding is slow, and needed only if one of these may stand for a letter of the words, as ß does for s.
    folded = unusual.casefold()
    return _not_in_unescaped(block, words) if any(letter in folded for letter in set("".join(words))) else words


def _not_in_unescaped(block: bytes, words: list[str]) -> list[str]:
    text = block.decode(errors="replace")
    for _ in range(_DEEPEST_JSON):
        folded = text.casefold()
        words = [word for word in words if word not in folded]
        if not words or "\\u" not in text:
            break
        text = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return words
