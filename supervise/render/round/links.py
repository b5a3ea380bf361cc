"""The tables of a round's page that lead to its runs. A link is a filter of the list, as `round.js` reads it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from supervise.base.measured import known_part
from supervise.base.text import one_line
from supervise.documents.comparison import Comparison
from supervise.documents.rollup import GRADES, Cell, Rollup
from supervise.render.kit.values import TextCell, TextTable
from supervise.render.round import cells as view
from supervise.render.round.failures import Failures
from supervise.render.round.names import short_name
from supervise.stats.instances import tries_by_instance

CHANGES = ("fixed", "broken")
SIDE_BY_SIDE = "Side by side"
_ARM_FILTERS = {"Success rate": "&outcome=passed", "Attempts": "", "Ungraded": "&verdict=ungraded"}


class RunLinks(NamedTuple):
    """The addresses of a run and of two runs side by side, where a server shows them."""

    run: Callable[[Cell], str]
    pair: Callable[[Cell, Cell], str]


def link_arms(table: TextTable) -> None:
    for arm, row in enumerate(table.rows):
        for name, count in zip(table.header, row, strict=True):
            if name in _ARM_FILTERS and count.order and not count.reason:
                count.link = f"#arm={arm}{_ARM_FILTERS[name]}"


def link_flaky(table: TextTable) -> None:
    """`table` holds the repeats."""
    for arm, (*_, count) in enumerate(table.rows):
        count.link = f"#change=flaky-{arm}" if count.order else None


def link_totals(table: TextTable) -> None:
    for label, _, count in table.rows:
        if count.order and not count.reason:
            count.link = {"Runs": "#", "Resolved": "#outcome=passed"}.get(label.text)


def flaky_options(rollup: Rollup) -> list[tuple[str, str]]:
    return [
        (f"flaky-{number}", f"Flaky in {short_name(name, 60)}")
        for number, (name, arm) in enumerate(rollup.arms.items())
        if known_part(arm.flaky)
    ]


def link_findings(table: TextTable) -> None:
    for name, *counts in table.rows:
        _link_counts(name, counts, f"#finding={quote(name.text)}")


def link_failures(failures: Failures) -> None:
    for row in failures.rows:
        _link_counts(
            row.name,
            row.counts,
            f"#{failures.key}={row.code}" + f"&error={quote(one_line(row.error or ''))}" * bool(row.error),
        )


def _link_counts(name: TextCell, counts: list[TextCell], link: str) -> None:
    name.link = link
    for arm, count in enumerate(counts):
        count.link = f"{link}&arm={arm}" if count.order else None


def link_changes(table: TextTable, rest: str = "") -> None:
    """`table` holds the comparisons."""
    for number, row in enumerate(table.rows):
        for change in CHANGES:
            count = row[table.header.index(change.capitalize())]
            count.link = f"#change={change}-{number}{rest}" if count.order else None


def changes_by_run(comparisons: list[Comparison]) -> dict[tuple[str, str], list[str]]:
    """By instance and arm, the values of the filter `change` that it matches."""
    found = defaultdict(list)
    for number, one in enumerate(comparisons):
        for change in CHANGES:
            for instance in getattr(one, change):
                for arm in (one.baseline, one.candidate):
                    found[instance, arm].append(f"{change}-{number}")
    return dict(found)


def change_options(comparisons: list[Comparison]) -> list[tuple[str, str]]:
    return [
        (f"{change}-{number}", f"{change.capitalize()} by {short_name(one.candidate, 60)}")
        for number, one in enumerate(comparisons)
        for change in CHANGES
        if getattr(one, change)
    ]


def _grade(run: Cell) -> bool | None:
    return GRADES.get(run.failure_category or "")


def _kinds_by_instance(rollup: Rollup) -> dict[str, list[Cell]]:
    """Each instance's first two runs of each arm and grade, which are all that is needed to choose a counterpart."""
    kinds: dict[tuple[str, str, bool | None], list[Cell]] = defaultdict(list)
    for run in rollup.per_cell:
        kinds[run.instance_name, run.arm_name, _grade(run)].append(run)
    found: dict[str, list[Cell]] = defaultdict(list)
    for (instance, _, _), runs in kinds.items():
        found[instance] += runs[:2]
    return found


def _contrast(a: Cell, b: Cell) -> tuple[bool, bool, bool]:
    """A pass beside a failure tells the most, and then two arms."""
    return {_grade(a), _grade(b)} == {True, False}, a.arm_name != b.arm_name, _grade(b) is not None


def _pair_cell(run: Cell, same_instance: list[Cell], links: RunLinks) -> TextCell:
    other = max((one for one in same_instance if one is not run), key=lambda one: _contrast(run, one), default=None)
    return TextCell("compare", link=links.pair(run, other)) if other else TextCell("")


def run_rows(rollup: Rollup, links: RunLinks | None) -> list[tuple[dict[str, Any], list[TextCell]]]:
    """What the filters know of each run, and its cells. A name is repeated only where its cell does not hold it all."""
    arm_numbers = {name: number for number, name in enumerate(rollup.arms)}
    changes, kinds = changes_by_run(rollup.comparisons), _kinds_by_instance(rollup)
    tries = tries_by_instance(rollup.per_cell)
    has_ungraded = any(arm.graded < arm.attempts for arm in rollup.arms.values())

    def row(run: Cell) -> tuple[dict[str, Any], list[TextCell]]:
        cells, instance = view.run_cells(run, ".html" if rollup.has_pages else None), run.instance_name
        if links:
            cells[0].link = links.run(run)
            cells.append(_pair_cell(run, kinds[instance], links))
        arm, own = arm_numbers[run.arm_name], tries[instance][run.arm_name]
        flaky = [f"flaky-{arm}"] if 0 < own.successes < own.graded else []
        facts = {
            "arm": arm,
            "outcome": run.failure_category,
            "cause": run.cause,
            "error": one_line(run.failure_error or ""),
            "finding": " ".join(run.findings),
            "change": " ".join([*changes.get((instance, run.arm_name), ()), *flaky]),
            "instance": None if instance == cells[0].text and instance.isprintable() else one_line(instance),
        }
        if has_ungraded:
            facts["verdict"] = "ungraded" if _grade(run) is None else "graded"
        return {key: value for key, value in facts.items() if value not in (None, "")}, cells

    return list(map(row, rollup.per_cell))


def instance_matrix(rollup: Rollup, most_instances: int, most_arms: int, links: RunLinks | None) -> TextTable:
    """Instances on which the arms differ come first, and then those that only some have a verdict on."""
    names, kinds = list(rollup.arms)[:most_arms], _kinds_by_instance(rollup)
    rows = []
    for instance, by_arm in tries_by_instance(rollup.per_cell).items():
        link = f"#instance={quote(one_line(instance))}"
        row = [TextCell(short_name(instance, 80), link=link)]
        for arm, tries in enumerate(map(by_arm.get, names)):
            row.append(view.tries_cell(tries))
            row[-1].link = f"{link}&arm={arm}" if tries and tries.graded else None
        rates = {cell.order for cell in row[1:]}
        if links:
            first = min(kinds[instance], key=lambda run: _grade(run) is None)
            row.append(_pair_cell(first, kinds[instance], links))
        rows.append(((len(rates - {None}) < 2, len(rates) < 2), row))
    rows.sort(key=lambda entry: entry[0])
    shown = [row for _, row in rows[:most_instances]] if any(arm.graded for arm in rollup.arms.values()) else []
    header = ["Instance", *(short_name(name, 40) for name in names), *([SIDE_BY_SIDE] if links else [])]
    return TextTable(header, shown, more=len(rows) - len(shown), how_to_see="the list of runs has them all")
