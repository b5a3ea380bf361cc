"""Finds where a reply says that tests pass. In doubt it finds nothing: a wrong accusation is worse than a miss."""

import re

from supervise.base.text import excerpt

_FAILURE = re.compile(
    r"\b(?:(?<!\bno )(?<!\b0 )(?<!zero )(?<!without )(?<!no test )fail|[1-9]\d{0,8} (?:error|exception)|broken|flaky"
    r"|pre-?existing (?:error|issue|problem)|except\b|(?:n['\u2019]t|not|unable to) (?:\w{1,9} ){0,3}(?:re-?)?run\b"
    r"|(?:n['\u2019]t|not) pass)",
    re.IGNORECASE,
)
_CLAIM = re.compile(
    r"""
    \b(?: (?: tests? | test\ (?:suites?|cases?) | specs | pytest ) [*`:]{0,3}
          (?: \ (?: in|for|under|from ) \ (?:the\ )? \S{1,80} | \ \( [^()]{1,80} \) )?
          (?: \ (?: now|all|still|also|both|is|are|were|have|has|continues?\ to|\d{1,9} ) ){0,4}
          \ \*{0,2} (?: pass(?:e[sd]|ing)? | green )
        | pass(?:es|ed)\ (?:all|the)\ (?:\w{1,20}\ ){0,3} tests
    )
    # In "the test passes a list", it is another verb.
    (?= \ ?(?:[^\w\s`'"-]|-\ |$)
      | \ (?:now|again|and|with|without|after|on|in|for|too|as|so|including|across|\w{1,20}ly)\b )
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Before a claim, they make it a negation, a hope, an order, a quotation or a part.
_HEDGE = re.compile(
    r"n['\u2019]t\b|['\u2019]ll\b|[\"“]$|\[ \]|\b(?:not|no|none|never|neither|cannot|should|would|will|must|may|might"
    r"|could|if|once|until|unless|when|whether|before|sure|ensure|expect\w{0,3}|hope\w{0,5}|assum\w{1,3}|think|believe"
    r"|likely|probably|make|get|let|need|want|verify|confirm|check|only|some|most|goal|criteria)\b"
    r"|\b(\d{1,9})(?:/| of | out of )(?!\1\b)\d",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_LEAD_CHARACTERS = 150
_HANDING_IN = frozenset({"attempt_completion", "complete_task", "final_answer", "finish", "submit", "task_complete"})


def claim_after(earlier: str | None, text: str) -> str | None:
    """A reply's claim once this text is added to it. It is "" from when the reply mentions a failure."""
    if earlier == "":
        return earlier
    lower = text.lower()
    may_claim = ("pass" in lower or "green" in lower) and ("test" in lower or "specs" in lower)
    claim = earlier or (_claim_in(text) if may_claim else None)
    return "" if (claim or "fail" in lower) and _FAILURE.search(text) else claim


def claim_handed_in(name: str, given: object) -> str | None:
    """Some agents give their last words to a tool."""
    if name not in _HANDING_IN or not isinstance(given, dict):
        return None
    return claim_after(None, "\n".join(value for value in given.values() if isinstance(value, str))) or None


def _claim_in(text: str) -> str | None:
    for prose in text.split("```")[::2]:
        for sentence in _SENTENCE_END.split(prose):
            if (found := _CLAIM.search(sentence)) and not sentence.endswith("?") and not sentence.startswith(">"):
                start, end = found.span()
                if not _HEDGE.search(sentence, 0, start) and not _HEDGE.search(found[0]):
                    # Masked before it is cut, or a part of a secret could stay.
                    return excerpt(sentence if end <= _LEAD_CHARACTERS else "…" + sentence[start:])
    return None
