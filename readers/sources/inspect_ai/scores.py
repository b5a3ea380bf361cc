"""A sample's verdict."""

from contextlib import suppress
from typing import NamedTuple

from supervise.base import limits
from supervise.readers.sources.inspect_ai.records import Header, Headline, Sample

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


class Verdict(NamedTuple):
    scorer: str | None
    score: float | None
    why_ungraded: str | None = None


def verdict_of(sample: Sample, header: Header) -> Verdict:
    scores, headline = sample.scores or {}, _headline(header)
    scorer = headline.scorer or next(iter(scores), None)
    if sample.invalidation is not None:
        return Verdict(scorer, None, "the sample was invalidated")
    if scorer not in scores:
        why = "the sample raised an error before it had a score" if sample.error else "the sample has no score"
        return Verdict(scorer, None, why)
    value = scores[scorer].value
    if isinstance(value, dict):
        is_named = headline.score in value or headline.score not in (None, scorer)
        value = value.get(headline.score) if is_named else next(iter(value.values()), None)
    score = _number(value)
    return Verdict(scorer, score, "the scorer gave no valid score" if score is None else None)


def _headline(header: Header) -> Headline:
    """One scorer for the whole log, so that no sample is graded by another when that one failed."""
    if (results := header.results) and results.headline and results.headline.scorer:
        return results.headline
    if results and results.scores:
        return Headline(results.scores[0].scorer or results.scores[0].name, results.scores[0].name)
    return Headline(header.eval.scorers[0].name if header.eval and header.eval.scorers else None)


def _number(value: object) -> float | None:
    """Inspect counts what it cannot read as 0. Here that is no score, and nor is NaN."""
    if isinstance(value, str):
        value = _GRADES.get(value, _WORDS.get(value.lower(), value))
    if isinstance(value, str | int | float):
        with suppress(ValueError, OverflowError):
            return number if abs(number := float(value)) <= limits.DOLLARS else None
    return None
