"""How the arms behaved differently, and how runs with each finding fared, as finished cells."""

from collections.abc import Callable

from supervise.base.findings import KINDS, is_shown
from supervise.base.measured import Measured, Unavailable, or_none
from supervise.documents.base import Unit, metrics_of
from supervise.documents.comparison import Arm, Association, Behaviour, Comparison, Contrast, Successes
from supervise.render.kit.values import FORMATS, TextCell, TextTable, cell, percent, points
from supervise.render.round.names import short_name

NOT_CAUSE = "This is association, not cause: a hard instance can bring both the finding and the failure."
_ABOUT_WORKERS = ("workers", "steers", "idle_pct")
_AMOUNTS: dict[Unit, Callable[[float], str]] = {
    "ratio": lambda mean: f"{mean:,.2f}" if mean >= 0.01 or not mean else f"{mean:.1g}",
    "percent": FORMATS["percent"],
    "usd": FORMATS["usd"],
}


def behaviour_tables(arms: dict[str, Arm], comparisons: list[Comparison]) -> list[TextTable]:
    """One for each candidate whose runs can be set against the baseline's."""
    tables = []
    for one in comparisons:
        if behaviour := or_none(one.behaviour):
            is_estimate = any(arms[name].estimated_usd > 0 for name in (one.baseline, one.candidate))
            workers = or_none(behaviour.workers)
            is_solo = workers is not None and not (workers.baseline or workers.candidate)
            rows = [
                [
                    TextCell(label),
                    *_contrast_cells(getattr(behaviour, name), unit, "~" * (is_estimate and unit == "usd")),
                ]
                for name, (label, unit, _) in metrics_of(Behaviour).items()
                if not (is_solo and name in _ABOUT_WORKERS)
            ]
            names = [short_name(name, 40) for name in (one.baseline, one.candidate)]
            if not all(row[1].is_unknown for row in rows):
                tables.append(TextTable(["Per run", *names, "Difference", "Instances"], rows))
    return tables


def _contrast_cells(contrast: Measured[Contrast], unit: Unit, mark: str) -> list[TextCell]:
    if isinstance(contrast, Unavailable):
        return [*[TextCell("?", reason=contrast.unavailable)] * 3, cell(0, "count")]
    amount, delta, count = _AMOUNTS[unit], contrast.delta, contrast.instances
    sign = "+" if delta > 0 else "−" if delta else ""
    return [
        *(TextCell(mark + amount(mean), mean) for mean in (contrast.baseline, contrast.candidate)),
        TextCell(f"{points(delta / 100)} points" if unit == "percent" else sign + mark + amount(abs(delta)), delta),
        TextCell(f"{count:,} of {count + contrast.left_out:,}" if contrast.left_out else f"{count:,}", count),
    ]


def associations_table(by_finding: Measured[dict[str, Association]]) -> TextTable:
    rows = [
        [TextCell(code), _successes_cell(one.present), _successes_cell(one.absent)]
        for code, one in (or_none(by_finding) or {}).items()
        if is_shown(code)
    ]
    return TextTable(["Finding", "Success with it", "Success without"], rows)


def _successes_cell(runs: Successes) -> TextCell:
    rate = runs.success_rate
    if isinstance(rate, Unavailable):
        return cell(rate, "share")
    return TextCell(f"{percent(rate)} ({runs.successes:,} of {runs.graded:,})", rate)


def meanings(findings: TextTable) -> dict[str, str]:
    """When each finding of a table is raised. A stored document may have one that this version does not know."""
    return {row[0].text: KINDS[row[0].text].when.replace("`", "") for row in findings.rows if row[0].text in KINDS}
