"""The two lists a reader should see before trusting a report: its findings and its gaps."""

import shlex

from pydantic import BaseModel

from supervise.base.findings import KINDS, Kind, Note, rank_of
from supervise.base.measured import Unavailable
from supervise.base.text import listed, shorten
from supervise.documents.base import camel
from supervise.documents.report import Gap
from supervise.documents.rows import Finding

_SHOWN_PER_CODE = 10
_MESSAGE_CHARACTERS = 500
# For a code that an outside reader made up.
_OTHER = Kind("warning", "")


def findings(notes: list[Note]) -> list[Finding]:
    """The most serious first, each with what to try; a long run of one code ends in a count."""
    by_code: dict[str, list[Note]] = {}
    for note in notes:
        by_code.setdefault(note.code, []).append(note)
    found = []
    for code in sorted(by_code, key=rank_of):
        same, (severity, _, advice, _) = by_code[code], KINDS.get(code, _OTHER)
        for note in same[:_SHOWN_PER_CODE]:
            message = f"{shorten(note.message, _MESSAGE_CHARACTERS).rstrip('. ')}. {advice}".rstrip()
            found.append(
                Finding(
                    code=code,
                    severity=severity,
                    message=message,
                    node_id=note.node_id,
                    where=note.where,
                    step=note.step,
                )
            )
        if len(same) > _SHOWN_PER_CODE:
            message = _the_rest(same[_SHOWN_PER_CODE:])
            found.append(Finding(code=code, severity=severity, message=message, node_id=None, where=None))
    return found


def _the_rest(notes: list[Note]) -> str:
    count = f"And {len(notes):,} more like these"
    if places := [*dict.fromkeys(filter(None, map(_place, notes)))]:
        how = " Add one to `supervise show RUN`." * any(note.node_id for note in notes)
        return f"{count}, at: {listed(places, _SHOWN_PER_CODE)}.{how}"
    return f"{count}. A report keeps {_SHOWN_PER_CODE} of each kind."


def _place(note: Note) -> str | None:
    if note.node_id is None:
        return note.where
    return f"--worker {shlex.quote(note.node_id)}" + ("" if note.step is None else f" --step {note.step}")


def gaps(blocks: list[tuple[str, BaseModel]], notes: list[Note]) -> list[Gap]:
    """Each distinct reason once, under the first metric it spoils. `blocks` pairs each with its prefix."""
    reasons = [
        (prefix + camel(name), value.parts or (value.unavailable,))
        for prefix, block in blocks
        for name, value in vars(block).items()
        if type(value) is Unavailable and value.kind != "n/a"
    ]
    reasons += [("input", (note.message,)) for note in notes if KINDS.get(note.code, _OTHER).is_gap][:_SHOWN_PER_CODE]
    said: set[str] = set()
    found = []
    for metric, parts in reasons:
        # A sum joins the reasons of its parts, which have mostly been listed already.
        if not said.issuperset(parts):
            found.append(Gap(metric, "; ".join(part for part in parts if part not in said)))
            said.update(parts)
    return found
