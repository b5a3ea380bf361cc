"""Text from a run, made safe to keep and to print."""

import re
from collections.abc import Sequence

from supervise.base.secrets import MASK, mask, secret_spans

EXCERPT_CHARACTERS = 300
# How much of a text may go into an excerpt, where masks take the place of long secrets.
_MASKED_CHARACTERS = 16_000
_LONGEST_PATH = 4096
# One word with two slashes, or with one and a file's ending. An absolute path may have spaces in its names.
_PATH = r"""(?x)
    [^\s/\\]*+ [/\\] (?: [^\s/\\]*+ [/\\] \S*+ | \S*\.\w{1,8} )
    | (?:~|[A-Za-z]:)? (?: [/\\] [^\s/\\]++ (?: [ ] [^\s/\\-] [^\s/\\]*+ ){0,4}+ ){3,}+
"""

# A pattern's ranges of all that can move a cursor or reorder a line, but for tabs and line breaks.
CONTROLS = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069"
# Controls, line separators, direction overrides and surrogates: all that can move a cursor or reorder a line.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+"
_UNSAFE_IN_FILE_NAMES = re.compile(r"[^A-Za-z0-9._-]")


def one_line(text: str) -> str:
    if text.isprintable():
        return text
    # Mostly it only has line breaks, which need no pattern.
    joined = " ".join(filter(None, text.split("\n")))
    return (joined if joined.isprintable() else re.sub(_UNSAFE, " ", text)).strip()


def printable_lines(text: str) -> str:
    """Keeps line breaks and indents."""
    return text if text.isprintable() else "\n".join(re.sub(_UNSAFE, " ", line) for line in text.split("\n"))


def shorten(text: str, limit: int) -> str:
    """Cuts off the end, or the middle if the text ends in a path: a path's end tells the most."""
    if len(text) <= limit:
        return text
    is_path = _is_path(text)
    if not is_path and not _is_path(text.rpartition(" ")[2]):
        return text[: limit - 1] + "…"
    name, most = len(text) - max(text.rfind("/"), text.rfind("\\")), limit * 2 // 3
    end = min(max(name, most), limit - 1) if is_path else min(name, most)
    return f"{text[: limit - 1 - end]}…{text[len(text) - end :]}"


def path_end(text: str) -> str:
    """A path without its folders, as `…/name`. Other text stays as it is."""
    at = max(text.rfind("/"), text.rfind("\\"))
    return f"…{text[at:]}" if 1 < at < len(text) - 1 and _is_path(text) else text


def _is_path(text: str) -> bool:
    return len(text) <= _LONGEST_PATH and text.isprintable() and text[-1:] != "…" and bool(re.fullmatch(_PATH, text))


def excerpt(text: str | None) -> str | None:
    """The start of a text with its secrets masked, or None for a blank one."""
    if not text or not (text := text.strip()):
        return None
    if len(text) <= EXCERPT_CHARACTERS and not secret_spans(text):
        return text
    if _is_path(text):
        return shorten(mask(text), EXCERPT_CHARACTERS)
    start = mask(text, EXCERPT_CHARACTERS + 1)
    if MASK in start:
        start = mask(text, _MASKED_CHARACTERS)
    return start if len(start) <= EXCERPT_CHARACTERS else start[: EXCERPT_CHARACTERS - 1] + "…"


def error_excerpt(text: str | None) -> str | None:
    """An excerpt that keeps the end too, since an error's last line is usually its cause."""
    if not text:
        return None
    whole, start = text.strip(), EXCERPT_CHARACTERS // 3
    # Only a private key spans lines, so without one the lines between the two ends need not be read.
    first, last = whole.find("\n", EXCERPT_CHARACTERS), whole.rfind("\n", 0, -EXCERPT_CHARACTERS)
    if 0 < first < last and "-----BEGIN" not in whole:
        whole = f"{whole[:first]}\n…{whole[last:]}"
    whole = mask(whole)
    if len(whole) <= EXCERPT_CHARACTERS:
        return whole or None
    return f"{whole[:start]}…{whole[start + 1 - EXCERPT_CHARACTERS :]}"


def encodable(path: str) -> str:
    """A path whose bytes are not UTF-8, with those bytes spelled out."""
    return path if path.isascii() else path.encode(errors="surrogateescape").decode(errors="backslashreplace")


def paragraphs(*texts: str | None) -> str | None:
    return "\n\n".join(filter(None, texts)) or None


def file_safe(name: str) -> str:
    return _UNSAFE_IN_FILE_NAMES.sub("_", name)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(items: Sequence[object], limit: int = 5, how_to_see: str = "") -> str:
    """The first few items, how many more there are, and how to see those."""
    shown = ", ".join(map(str, items[:limit]))
    if len(items) <= limit:
        return shown
    return f"{shown} and {len(items) - limit:,} more" + (how_to_see and f" ({how_to_see})")


def tool_words(name: str | None, target: str | None) -> str:
    """A tool call as a sentence names it: `Bash (make test)`."""
    name = shorten(one_line(name or "a tool"), 40)
    return f"{name} ({shorten(one_line(target), 70)})" if target else name


def duration(ms: float) -> str:
    if ms < 1000:
        return f"{ms:.0f}ms"
    return _in_tenths(int(ms + 50) // 100, "s") if ms < 120_000 else _in_tenths(int(ms + 3000) // 6000, "min")


def _in_tenths(tenths: int, unit: str) -> str:
    return f"{tenths // 10}.{tenths % 10}{unit}" if tenths % 10 else f"{tenths // 10}{unit}"
