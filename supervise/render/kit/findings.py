"""The findings that people are shown, and the way to the step that each is about."""

from supervise.base.command_lines import show_command
from supervise.base.findings import is_shown
from supervise.documents.report import Report
from supervise.documents.rows import Finding


def shown_findings(report: Report) -> list[Finding]:
    return [found for found in report.findings if is_shown(found.code)]


def step_command(found: Finding, report: Report) -> str | None:
    if found.step is None:
        return None
    return show_command(report.run_ref, None if found.node_id == report.supervisor_id else found.node_id, found.step)
