"""An attempt at a benchmark's task: a session, with what its runner knows of it."""

from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervise.base import limits
from supervise.base.failures import error_name
from supervise.base.measured import Unavailable, is_broken, missing
from supervise.base.text import error_excerpt
from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import Agent, ModelCall, Session
from supervise.readers.kit.conduct import ReadText, with_conduct
from supervise.readers.kit.journal import summary_of, with_rows, with_summary
from supervise.readers.kit.ledger import find_verdict
from supervise.readers.kit.places import Place
from supervise.readers.kit.steps import step_rows
from supervise.readers.source import ReadOptions
from supervise.record.bundle import Artifact, Bundle
from supervise.record.journal import Event
from supervise.record.run_files import Judge, error_text

_encoder = msgspec.json.Encoder()


class Attempt(Struct, kw_only=True):
    instance_id: str | None = None
    arm: str | None = None
    rep: int | None = None
    # None keeps the session's own.
    status: Literal["completed", "failed", "running"] | None = None
    # The error, or the limit that stopped it.
    reason: str | None = None
    # The runner's own wall, in epoch milliseconds.
    started_at: int | None = None
    ended_at: int | None = None
    score: float | None = None
    why_ungraded: str | None = None
    # The grader ran, and gave no valid score.
    grader_failed: bool = False
    # The counts and names of the grader's tests.
    tests: Judge | None = None
    # A verdict that was found beside the run, as a judge.json. It stands in for the score.
    verdict: Artifact | None = None
    judge_source: str | None = None
    # A grader's calls, which are no part of the run's spend.
    judge_calls: list[ModelCall] = []
    patch: bytes | None = None
    # Why the run may have spent more than its calls show.
    losses: list[str] = []
    read_text: ReadText | None = None
    is_in_harbor: bool = False


def graded(bundle: Bundle, attempt: Attempt, options: ReadOptions) -> Bundle:
    """A session's bundle as an attempt, which only a score grades. With none, `--ledger` is asked."""
    summary, notes = _summary(bundle, attempt), list(bundle.notes)
    rep = bundle.rep if attempt.rep is None else attempt.rep
    place = Place(attempt.instance_id or bundle.instance_id, attempt.arm or bundle.arm, rep, bundle.tag)
    judge, source = _score(attempt), attempt.judge_source or "the runner's score"
    if options.ledger and isinstance(judge, Unavailable):
        judge, row = find_verdict(bundle.run_ref, place, judge, options, notes, is_solo=False)
        source = row or source
    if isinstance(judge, Unavailable):
        # A run that has ended keeps the reason as a judge's note, where it is masked like any text.
        note = error_excerpt(judge.unavailable)
        lack = Judge(note=note, has_failed=attempt.grader_failed, is_unreadable=is_broken(judge))
        judge = missing("the run has no score yet") if summary.status == "running" else _encoder.encode(lack)
    bundle = with_conduct(bundle, attempt.read_text, attempt.patch, is_in_harbor=attempt.is_in_harbor)
    bundle, reasons = with_summary(bundle, summary), dict.fromkeys(attempt.losses)
    return replace(
        with_rows(bundle, [Event("metered", bundle.supervisor_id, reason=reason, marker=True) for reason in reasons]),
        instance_id=place.instance_id,
        arm=place.arm,
        rep=place.rep,
        needs_score=True,
        judge=judge,
        judge_source=source,
        judge_calls=_rows_of(attempt.judge_calls) if attempt.judge_calls else bundle.judge_calls,
        patch=bundle.patch if attempt.patch is None else attempt.patch,
        notes=tuple(notes),
    )


def _summary(bundle: Bundle, attempt: Attempt) -> Event:
    row = summary_of(bundle)
    if attempt.status and attempt.status != row.status:
        row.status, row.error = attempt.status, None
    row.error = error_excerpt(attempt.reason) if attempt.reason else row.error
    row.error_name = error_name(error_text(row.error) or "")
    row.at = iso_or_none(attempt.started_at) or row.at
    row.until = None if row.status == "running" else iso_or_none(attempt.ended_at) or row.until
    # A harness's total may stop where its calls do.
    if attempt.losses and row.total:
        row.total = replace(row.total, is_floor=True)
    return row


def _rows_of(calls: list[ModelCall]) -> bytes:
    return step_rows(Session("judge", [Agent("judge", steps=list(calls))])).encoded()


def _score(attempt: Attempt) -> Artifact:
    if attempt.verdict is not None:
        return attempt.verdict
    score = attempt.score
    if score is None:
        return missing(attempt.why_ungraded or "the runner recorded no score")
    if not abs(score) <= limits.DOLLARS:
        return missing("the runner's score is no usable number")
    resolved = bool(score) if score in (0, 1) else None
    return _encoder.encode(replace(attempt.tests or Judge(), resolved=resolved, score=float(score)))
