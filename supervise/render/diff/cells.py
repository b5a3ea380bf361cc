"""The finished cells of a diff, shared by its text, Markdown and page."""

from collections.abc import Callable
from typing import NamedTuple

from supervise.base.command_lines import report_command, show_command
from supervise.base.findings import is_shown
from supervise.base.measured import NEVER_HAS, Unavailable, is_not_applicable, or_none
from supervise.base.text import listed, shorten
from supervise.documents.base import Unit
from supervise.documents.diff import Change, Diff, FindingPair, WorkerPair
from supervise.documents.report import Report
from supervise.documents.rows import Finding, WorkerRow
from supervise.render.diff.sentence import MAIN_FIGURES, is_estimate, larger_side
from supervise.render.kit.findings import step_command
from supervise.render.kit.legend import FIGURES_LEGEND
from supervise.render.kit.sentences import run_name, run_sentence, run_title
from supervise.render.kit.values import TextCell, TextTable, cell, figure
from supervise.render.run import cells as run_view
from supervise.stats.diff import change, figures, proven_delta

CHANGES = "A change is B less A."
UNDER = "x › y is worker y of worker x"
LEGEND = f"{CHANGES} {FIGURES_LEGEND} In names, {UNDER}."
_CHANGED = {True: "changed", False: "no", None: "?"}
_NEXT_FIGURES = (
    "outcome.judgePassed",
    "diagnosis.cacheHitRate",
    "economics.brain.allInUsd",
    "economics.workers.allInUsd",
)
_BRAIN_ONLY = ("economics.totalUsd", "economics.costPerAcceptedPatchUsd")


class Side(NamedTuple):
    letter: str
    name: str
    sentence: str
    reason: str | None
    context: list[str]
    ref: str
    show_command: str
    report_command: str


def reports(diff: Diff) -> tuple[tuple[str, Report], ...]:
    return ("A", diff.a), ("B", diff.b)


def are_solo(diff: Diff) -> bool:
    return run_view.is_solo(diff.a) and run_view.is_solo(diff.b)


def sides(diff: Diff) -> list[Side]:
    return [
        Side(
            letter,
            run_title(report) if diff.a.harness == diff.b.harness else run_name(report),
            run_sentence(report),
            or_none(report.diagnosis.failure_reason),
            run_view.context(report),
            report.run_ref,
            show_command(report.run_ref),
            report_command(report.run_ref),
        )
        for letter, report in reports(diff)
    ]


def _delta_cell(one: Change, unit: Unit, *, estimated: bool = False) -> TextCell:
    delta = one.delta
    if isinstance(delta, Unavailable):
        return TextCell("?", reason=delta.unavailable.removeprefix(NEVER_HAS))
    if not delta or unit == "flag":
        return TextCell("" if delta else "same", delta)
    size = figure(abs(delta), unit).replace("%", " points")
    return TextCell(f"{'~ ' * estimated}{'+' if delta > 0 else '−'}{size}", delta)


def differing(diff: Diff) -> list[str]:
    """The main figures, then the rest in the report's order. Last come those that may or may not differ."""
    paths = [path for path in dict.fromkeys([*MAIN_FIGURES, *_NEXT_FIGURES, *figures()]) if _is_shown(diff, path)]
    return sorted(paths, key=lambda path: path not in MAIN_FIGURES and proven_delta(diff.metrics[path]) is None)


def _is_shown(diff: Diff, path: str) -> bool:
    # The mark on an amount already says that it is an estimate.
    if path not in diff.metrics or path.endswith(".estimatedUsd"):
        return False
    # Without workers, the supervisor's cost is the all-in cost.
    if are_solo(diff) and (run_view.is_about_workers(path) or path == "economics.brain.allInUsd"):
        return False
    one = diff.metrics[path]
    if not isinstance(one.delta, Unavailable):
        return one.delta != 0
    return not is_not_applicable(one.delta) and (larger_side(one) > 0 or one.a is False or one.b is False)


def figure_cells(diff: Diff, path: str) -> list[TextCell]:
    one, (_, label, unit) = diff.metrics[path], figures()[path]
    estimates = [is_estimate(report, path) for report in (diff.a, diff.b)]
    a, b = cell(one.a, unit, estimated=estimates[0]), cell(one.b, unit, estimated=estimates[1])
    if path in _BRAIN_ONLY and (letters := [name for name, run in reports(diff) if run.economics.is_brain_only]):
        label += f" (without workers in {' and '.join(letters)})"
    return [TextCell(label), a, b, _delta_cell(one, unit, estimated=any(estimates))]


def figures_table(diff: Diff, limit: int) -> TextTable:
    paths = differing(diff)
    rows = [figure_cells(diff, path) for path in paths[:limit]]
    return TextTable(["Figure", "A", "B", "Change"], rows, 1, len(paths) - len(rows))


def _cost(row: WorkerRow | None) -> object:
    return None if row is None or row.cost_is_floor else row.all_in_usd


def _rank(pair: WorkerPair) -> tuple[bool, float]:
    """First those that ended differently, then by the difference in cost."""
    a, b = (row.all_in_usd or 0 if row else 0 for row in (pair.a, pair.b))
    return not (pair.a and pair.b and run_view.fate(pair.a) != run_view.fate(pair.b)), -abs(b - a)


def notable_pairs(diff: Diff, limit: int) -> list[WorkerPair]:
    """All if they fit; else those that differ most, still in their order."""
    pairs = or_none(diff.workers) or []
    return [pairs[at] for at in sorted(sorted(range(len(pairs)), key=lambda at: _rank(pairs[at]))[:limit])]


def pair_name(pair: WorkerPair) -> str:
    labels = pair.path if len(pair.path) <= 3 else ["…", *pair.path[-2:]]
    return " › ".join([*(shorten(label, 24) for label in labels[:-1]), shorten(labels[-1], 90)])


def worker_cost(row: WorkerRow) -> TextCell:
    return run_view.own_spend(row, row.all_in_usd, "usd")


def cost_change(pair: WorkerPair) -> TextCell:
    if not (pair.a and pair.b):
        return TextCell("only in A" if pair.a else "only in B")
    estimated = bool(pair.a.estimated_usd or pair.b.estimated_usd)
    return _delta_cell(change(_cost(pair.a), _cost(pair.b)), "usd", estimated=estimated)


def workers_table(diff: Diff, limit: int) -> TextTable:
    def side(row: WorkerRow | None) -> TextCell:
        return TextCell(f"{run_view.fate(row)} {worker_cost(row).text.replace('—', '?')}" if row else "")

    pairs = notable_pairs(diff, limit)
    rows = [[TextCell(pair_name(pair)), side(pair.a), side(pair.b), cost_change(pair)] for pair in pairs]
    return TextTable(["Worker", "A", "B", "Change"], rows, 3, len(or_none(diff.workers) or []) - len(rows))


def workers_note(diff: Diff) -> str:
    if isinstance(diff.workers, Unavailable):
        return f"The workers cannot be paired: {diff.workers.unavailable.removeprefix(NEVER_HAS)}."
    only_a, only_b = sum(not pair.b for pair in diff.workers), sum(not pair.a for pair in diff.workers)
    counts = {"in both": len(diff.workers) - only_a - only_b, "only in A": only_a, "only in B": only_b}
    note = listed([f"{count:,} {where}" for where, count in counts.items() if count]) or "None in either run"
    partial = [name for name, run in reports(diff) if isinstance(run.orchestration.workers_spawned, Unavailable)]
    return f"{note}." + (f" Workers may be missing from {' and '.join(partial)}." if partial else "")


def tools_table(diff: Diff, limit: int) -> TextTable:
    tools = or_none(diff.tools) or []
    rows = [
        [
            TextCell(shorten(tool.name or "(unknown)", 90)),
            *(cell(calls, "count") for calls in (tool.calls.a, tool.calls.b)),
            _delta_cell(tool.calls, "count"),
            *(cell(errors, "count") for errors in (tool.errors.a, tool.errors.b)),
        ]
        for tool in tools[:limit]
    ]
    rows = [[row[0], *(TextCell("?", reason=one.reason) if one.is_unknown else one for one in row[1:])] for row in rows]
    return TextTable(["Tool", "Calls A", "Calls B", "Change", "Errors A", "Errors B"], rows, 1, len(tools) - len(rows))


def files_table(diff: Diff, limit: int) -> TextTable:
    rows = [
        [TextCell(text) for text in (shorten(file.path, 200), _CHANGED[file.a], _CHANGED[file.b])]
        for file in diff.files[:limit]
    ]
    return TextTable(["File", "A", "B"], rows, 1, len(diff.files) - len(rows))


def findings_table(diff: Diff, limit: int) -> TextTable:
    rows = [
        [
            TextCell(pair.code),
            TextCell((pair.a + pair.b)[0].severity),
            cell(len(pair.a), "count"),
            cell(len(pair.b), "count"),
        ]
        for pair in shown_pairs(diff)[:limit]
    ]
    return TextTable(["Finding", "Severity", "A", "B"], rows, 2, len(shown_pairs(diff)) - len(rows))


def step_commands(diff: Diff) -> Callable[[str, Finding], str | None]:
    """Of a finding, by the letter of its run."""
    return lambda letter, found: step_command(found, dict(reports(diff))[letter])


def shown_pairs(diff: Diff) -> list[FindingPair]:
    return [pair for pair in diff.findings if is_shown(pair.code)]


def tables(diff: Diff, limit: int) -> list[tuple[str, TextTable]]:
    """What follows the timelines, by heading. Empty tables are left out."""
    made = {
        "Workers": workers_table(diff, limit),
        "Tools": tools_table(diff, limit),
        "Files that workers changed": files_table(diff, limit),
        "Findings": findings_table(diff, limit),
    }
    return [(heading, table) for heading, table in made.items() if table.rows]
