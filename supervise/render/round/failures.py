"""What a round and a comparison open with: why runs did not pass, and which passes to doubt."""

from collections import Counter
from typing import NamedTuple

from supervise.base.command_lines import runs_commands
from supervise.base.measured import Measured, Unavailable, is_not_applicable, known_part, or_none
from supervise.base.text import shorten
from supervise.documents.comparison import Arm, FailureCount
from supervise.documents.rollup import SUSPECT_FINDINGS
from supervise.render.kit.sentences import BARE_CAUSES, CAUSES, OUTCOMES
from supervise.render.kit.values import TextCell, TextTable, cell, percent
from supervise.render.round.names import short_name

_ERRORS_SHOWN = 3
_ARMS_WITH_COMMANDS = 4
_SUSPECT_DEEDS = dict(zip(SUSPECT_FINDINGS, ("looked up the answer", "changed the grader's files"), strict=True))


class FailureRow(NamedTuple):
    """A cause, or one recorded error under it."""

    name: TextCell
    code: str
    error: str | None
    counts: list[TextCell]
    examples: list[str]


class Failures(NamedTuple):
    arms: list[str]
    rows: list[FailureRow]
    commands: list[str]
    # What `runs` and a page's list filter these codes by.
    key: str

    @property
    def table(self) -> TextTable:
        rows = [
            [TextCell("└ " * bool(row.error) + row.name.text), TextCell("" if row.error else row.code), *row.counts]
            for row in self.rows
        ]
        return TextTable(["Did not pass", "Code", *(short_name(name, 40) for name in self.arms)], rows, 2)


class Suspects(NamedTuple):
    arm: str
    sentence: str
    # The findings behind them, and the commands that list their runs.
    codes: list[str]
    commands: list[str]


def failures(arms: dict[str, Arm]) -> Failures:
    """The commonest first."""
    if all(isinstance(arm.failure_causes, Unavailable) for arm in arms.values()):
        return _by_category(arms)
    found = {name: arm.failure_causes for name, arm in arms.items() if not is_not_applicable(arm.failure_causes)}
    totals = Counter[str]()
    for causes in found.values():
        totals.update({one.cause: one.runs for one in or_none(causes) or []})
    if totals.keys() <= set(BARE_CAUSES) and all(is_not_applicable(arm.failures) for arm in arms.values()):
        # Bare verdicts from a table would only repeat the success rate.
        totals.clear()
    rows = [row for cause, _ in totals.most_common() for row in _cause_rows(cause, list(found.values()))]
    commonest = [
        (name, max(causes, key=lambda one: (one.runs, totals[one.cause])).cause)
        for name, causes in found.items()
        if isinstance(causes, list) and causes
    ]
    commands = [
        command
        for name, cause in commonest[:_ARMS_WITH_COMMANDS]
        for command in runs_commands(name, "--cause", cause, is_only_arm=len(arms) == 1)
    ]
    return Failures(list(found), rows, commands, "cause")


def _by_category(arms: dict[str, Arm]) -> Failures:
    """A rollup that was stored without causes still has categories."""
    found = {name: counts for name, arm in arms.items() if (counts := or_none(arm.failures)) is not None}
    rows = [
        FailureRow(
            TextCell(OUTCOMES.get(code, code)),
            code,
            None,
            [cell(own.get(code, 0), "count") for own in found.values()],
            [],
        )
        for code, _ in sum(map(Counter, found.values()), Counter[str]()).most_common()
    ]
    return Failures(list(found), rows, [], "outcome")


def _cause_rows(cause: str, by_arm: list[Measured[list[FailureCount]]]) -> list[FailureRow]:
    counts: list[Measured[FailureCount | None]] = [
        causes if isinstance(causes, Unavailable) else next((one for one in causes if one.cause == cause), None)
        for causes in by_arm
    ]
    known = [one for one in counts if isinstance(one, FailureCount)]
    errors = Counter[str]()
    for one in known:
        errors.update({error.error: error.runs for error in one.errors})

    def row(error: str | None) -> FailureRow:
        groups = [group for one in known for group in one.errors if group.error == error]
        examples = dict.fromkeys(example for group in groups or known for example in group.examples)
        name = TextCell(shorten(error, 60) if error else CAUSES[cause])
        cells = [_count_cell(one, error) for one in counts]
        return FailureRow(name, cause, error, cells, [short_name(example, 60) for example in examples][:3])

    return [row(None), *(row(error) for error, _ in errors.most_common(_ERRORS_SHOWN))]


def _count_cell(count: Measured[FailureCount | None], error: str | None) -> TextCell:
    if not isinstance(count, FailureCount):
        return cell(0 if count is None else count, "count")
    if error is None:
        return cell(count.runs, "count")
    listed = {one.error: one.runs for one in count.errors}
    if error not in listed and 0 < sum(listed.values()) < count.runs:
        return TextCell("?", reason="only an arm's commonest errors are counted")
    return cell(listed.get(error, 0), "count")


def suspects(arms: dict[str, Arm]) -> list[Suspects]:
    """Nothing is said of an arm with none, since that proves nothing."""
    found = []
    for name, arm in arms.items():
        if not (count := int(known_part(arm.suspect_passes))):
            continue
        codes = [code for code in SUSPECT_FINDINGS if code in (or_none(arm.findings) or {})]
        least = "at least " * isinstance(arm.suspect_passes, Unavailable)
        sentence = (
            f"{short_name(name, 60)} has {least}{count:,} suspect pass{'es' * (count > 1)} of {arm.successes:,}, "
            f"where the agent seems to have {' or '.join(_SUSPECT_DEEDS[code] for code in codes)}."
        )
        if (rate := or_none(arm.success_rate_without_suspects)) is not None:
            sentence += f" With those as failures, its {percent(known_part(arm.success_rate))} is {percent(rate)}."
        commands = [one for code in codes for one in runs_commands(name, "--finding", code, is_only_arm=len(arms) == 1)]
        found.append(Suspects(name, sentence, codes, commands))
    return found
