"""The tables of a round's page that lead to its runs. A link is a filter of the list, as `round.js` reads it."""

from collections import defaultdict
from typing import Any
from urllib.parse import quote

from supervise.base.text import one_line, shorten
from supervise.documents.comparison import Comparison
from supervise.documents.rollup import Cell, Rollup
from supervise.render.kit.values import TextCell, TextTable
from supervise.render.round import cells as view
from supervise.render.round.failures import Failures
from supervise.stats.instances import tries_by_instance

CHANGES = ("fixed", "broken")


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
        (f"{change}-{number}", f"{change.capitalize()} by {shorten(one.candidate, 60)}")
        for number, one in enumerate(comparisons)
        for change in CHANGES
        if getattr(one, change)
    ]


def run_rows(rollup: Rollup) -> list[tuple[dict[str, Any], list[TextCell]]]:
    """What the filters know of each run, and its cells. A name is repeated only where its cell does not hold it all."""
    arm_numbers = {name: number for number, name in enumerate(rollup.arms)}
    changes = changes_by_run(rollup.comparisons)

    def row(run: Cell) -> tuple[dict[str, Any], list[TextCell]]:
        cells, instance = view.run_cells(run, ".html" if rollup.has_pages else None), run.instance_name
        facts = {
            "arm": arm_numbers[run.arm_name],
            "outcome": run.failure_category,
            "cause": run.cause,
            "error": one_line(run.failure_error or ""),
            "finding": " ".join(run.findings),
            "change": " ".join(changes.get((instance, run.arm_name), ())),
            "instance": None if instance == cells[0].text and instance.isprintable() else one_line(instance),
        }
        return {key: value for key, value in facts.items() if value not in (None, "")}, cells

    return list(map(row, rollup.per_cell))


def instance_matrix(rollup: Rollup, most_instances: int, most_arms: int) -> TextTable:
    """Instances on which the arms differ come first."""
    names = list(rollup.arms)[:most_arms]
    rows = []
    for instance, by_arm in tries_by_instance(rollup.per_cell).items():
        link = f"#instance={quote(one_line(instance))}"
        row = [TextCell(shorten(instance, 80), link=link)]
        for arm, tries in enumerate(map(by_arm.get, names)):
            row.append(view.tries_cell(tries))
            row[-1].link = f"{link}&arm={arm}" if tries and tries.graded else None
        rows.append(row)
    rows.sort(key=lambda row: len({cell.order for cell in row[1:]}) == 1)
    shown = rows[:most_instances] if any(arm.graded for arm in rollup.arms.values()) else []
    return TextTable(["Instance", *(shorten(name, 40) for name in names)], shown, more=len(rows) - len(shown))
