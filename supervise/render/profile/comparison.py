"""Where two arms' money went differently."""

from supervise.base.measured import or_none, reasons_of
from supervise.base.money import usd
from supervise.base.text import counted, shorten
from supervise.documents.comparison import Arm, CauseContrast, Comparison
from supervise.render.kit.values import TextCell, TextTable, cell
from supervise.render.profile.causes import CAUSES


def cause_tables(arms: dict[str, Arm], comparisons: list[Comparison]) -> list[tuple[TextTable, str]]:
    """One for each candidate whose runs have steps, as the baseline's do, with a note on what it covers."""
    tables = []
    for one in comparisons:
        if (costs := or_none(one.cost_by_cause)) and costs.causes:
            names = (one.baseline, one.candidate)
            estimates = [arms[name].estimated_usd > 0 for name in names]
            header = ["Cost per attempt", *(shorten(name, 40) for name in names), "Difference"]
            note = f"On {counted(costs.instances, 'instance')} that both arms ran"
            note += f", leaving out {costs.left_out:,} with no steps or no price." if costs.left_out else "."
            if reasons_of(costs.causes[0].baseline, costs.causes[0].candidate):
                note += " A difference is that of the known parts."
            tables.append((TextTable(header, [_row(cause, estimates) for cause in costs.causes]), note))
    return tables


def _row(one: CauseContrast, estimates: list[bool]) -> list[TextCell]:
    sign = "+" if one.delta > 0 else "−" if one.delta else ""
    return [
        TextCell(CAUSES[one.cause].name),
        cell(one.baseline, "usd", estimated=estimates[0]),
        cell(one.candidate, "usd", estimated=estimates[1]),
        TextCell(sign + "~" * any(estimates) + usd(abs(one.delta)), one.delta),
    ]
