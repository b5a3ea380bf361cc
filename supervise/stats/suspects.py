"""Passes whose steps show a looked-up answer or a changed grader."""

from math import fsum

from supervise.base.measured import Measured, floored, missing
from supervise.stats.bounds import six
from supervise.stats.totals import ArmTotals


def suspect_passes(totals: ArmTotals) -> Measured[int]:
    if not totals.sums["checked"]:
        return missing("no attempt has steps that could be checked")
    passes = sum(group.counts.successes * group.size for group in totals.groups)
    suspects = sum(group.suspects for group in totals.groups)
    unchecked = passes - suspects - sum(group.cleared for group in totals.groups)
    return floored(suspects, [f"{unchecked:,} of {passes:,} passes could not be checked"] if unchecked else [])


def rate_without_suspects(totals: ArmTotals) -> float:
    """For an arm with a graded attempt, and with every pass checked."""
    graded = [group for group in totals.groups if group.counts.graded]
    return six(fsum(group.cleared / group.counts.graded for group in graded) / sum(group.size for group in graded))
