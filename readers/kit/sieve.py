"""Tells from a file's bytes that it cannot hold some text, which is far quicker than reading it. In doubt, it may.

It looks only for the text's words, since a reader joins, spaces and quotes what lies between them in its own way.
Letter case is folded as `str.casefold` does it, and JSON's escapes are undone, also in JSON inside a string.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from stringzilla import find, translate  # type: ignore[import-not-found]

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
_TEXT_PART = re.compile(rb'"text"\s*+:\s*+"((?:[^"\\\n]++|\\.)*+)"')
# Programs do not escape these. Where one has, even the keys and the escapes of inner JSON may be disguised.
_ESCAPED_LETTER = re.compile(rb"\\u00(?:3\d|[4-7])")
_STARTS_OF_ASCII_ESCAPES = [b"\\u00%d" % digit for digit in range(3, 8)]
_LOWER_CASE = bytes(range(256)).lower()
_MOST_WORDS, _LONG_WORD, _DEEPEST_JSON = 3, 5, 4
_BLOCK_BYTES = 96 * 1024


def telling_words(text: str) -> list[str]:
    """The longest words that a file must have, if a reader is to find this text in it. There may be none."""
    folded = text.casefold()
    words = _WORD.findall(_QUOTED_ESCAPE.sub(" ", folded) if "\\" in folded else folded)
    telling = [word for word in dict.fromkeys(words) if word not in _READERS_WORDS and not _NUMBER.fullmatch(word)]
    # A word in ASCII is far quicker to look for.
    telling = [word for word in telling if word.isascii() and len(word) >= _LONG_WORD] or telling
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
    # StringZilla is several times as fast as Python's own `lower` and `in`.
    lower = translate(block, _LOWER_CASE)

    def has(parts: Iterable[bytes]) -> bool:
        return any(find(lower, part) >= 0 for part in parts)

    if not (words := [word for word in words if not has([word.encode()])]):
        return []
    if has(_STARTS_OF_ASCII_ESCAPES) and _ESCAPED_LETTER.search(lower):
        return []
    return _not_in_unescaped(block, words) if has(_disguises("".join(words))) else words


@lru_cache
def _disguises(letters: str) -> set[bytes]:
    """The characters outside ASCII that may stand for one of these letters, as ß does for s, and their escapes."""
    others = {one for one, folded in _foldings().items() if not set(folded).isdisjoint(letters)}
    others.update(letter for letter in letters if not letter.isascii())
    return {spelling for one in others for spelling in (one.encode(), b"\\u%04x" % ord(one))}


@cache
def _foldings() -> dict[str, str]:
    return {one: folded for one in map(chr, range(0x80, 0x10000)) if (folded := one.casefold()) != one}


def _not_in_unescaped(block: bytes, words: list[str]) -> list[str]:
    text = block.decode(errors="replace")
    for _ in range(_DEEPEST_JSON):
        folded = text.casefold()
        words = [word for word in words if word not in folded]
        if not words or "\\u" not in text:
            break
        # This codec undoes `\uXXXX` as JSON does, and leaves other escapes alone.
        text = text.encode("raw_unicode_escape").decode("raw_unicode_escape", "replace").replace("\\\\", "\\")
    return words
