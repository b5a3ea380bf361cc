"""What each mark means. A terminal explains the marks that it shows; pages and Markdown explain them all."""

import re
from typing import NamedTuple

WHERE_ALL_ARE = "--format json lists them all"
BRAIN_ONLY = "the supervisor's spend alone, without its workers'"
# Goes before the command that shows it.
WHOLE_TEXT = "The whole text:"
WHAT_IT_BOUGHT = "What the money bought:"


class _Mark(NamedTuple):
    words: str
    pattern: str


_FIGURES = (
    _Mark("~ estimate", r"~(?:\$| [+−])"),
    _Mark("≥ at least", "≥"),
    _Mark("? unknown", r"\?(?<!\S\?)(?!\S)"),
    _Mark("— not recorded", r"—(?<!\S—)(?!\S)"),
    _Mark("n/a does not apply", r"n/a(?<!\Sn/a)(?!\S)"),
)
_TRIES = (
    _Mark("✓ all passed", "✓"),
    _Mark("◐ some passed", "◐"),
    _Mark("✗ none passed", "✗"),
    _Mark("2/3 two of three passed", r"[✓◐✗] \d"),
    _Mark("+1? one more has no verdict", r"\+\d+\?"),
)
_CUT = _Mark("… cut short", "…")

FIGURES_LEGEND = f"Marks: {', '.join(mark.words for mark in (*_FIGURES, _CUT))}."
TRIES_LEGEND = f"Of an instance's attempts: {', '.join(mark.words for mark in _TRIES)}."


def marks_in(text: str) -> list[str]:
    """Each mark that the text has, with its meaning."""
    return [mark.words for mark in (*_FIGURES, *_TRIES, _CUT) if re.search(mark.pattern, text)]
