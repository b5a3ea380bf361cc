"""A run and its workers as Markdown. It uses no template: importing Jinja takes a tenth of a small report's time."""

from collections.abc import Iterable
from typing import Any

from supervise.base.command_lines import show_command
from supervise.documents.report import Report
from supervise.documents.rows import Finding
from supervise.render.kit.findings import shown_findings, step_command
from supervise.render.kit.gaps import gap_lines
from supervise.render.kit.legend import FIGURES_LEGEND, WHOLE_TEXT
from supervise.render.kit.markdown_text import code_span, escape, markdown_pairs, markdown_table
from supervise.render.kit.values import TextTable
from supervise.render.run import cells as run_view

_WORKERS_SHOWN = 50
_LEGEND = escape(FIGURES_LEGEND)


def run_markdown(report: Report) -> str:
    return runs_markdown([report])[0]


def runs_markdown(reports: list[Report]) -> list[str]:
    sections = run_view.run_sections(reports, _WORKERS_SHOWN)
    return ["\n\n".join(filter(None, paragraphs)) + "\n" for paragraphs in map(_paragraphs, reports, sections)]


def _paragraphs(report: Report, section: dict[str, Any]) -> list[str]:
    """Those that are empty are left out."""
    return [
        f"# {escape(section['title'])}",
        f"**{escape(section['sentence'])}**",
        escape(run_view.time_and_money(report)),
        escape(" · ".join(section["context"])),
        _under(
            "## Findings",
            "\n".join([_placed_finding(found, report) for found in shown_findings(report)]),
        ),
        _under("## What happened", _list("1.", report.diagnosis.story)),
        _under("## Workers", _table(section["workers"])),
        "## Spend",
        _table(section["spend"]),
        _table(section["by_model"]),
        _table(section["by_agent_type"]),
        _LEGEND,
        _under("Estimates use these rates, in dollars per million tokens:", _table(section["prices"])),
        _under("## Tools", _table(section["tools"])),
        _under("## Gaps", _list("-", gap_lines(report))),
        "<details><summary>All figures</summary>",
        *[_pairs(heading, rows) for heading, rows in section["blocks"] if rows],
        f"Read from {escape(report.run_ref)}",
        "</details>",
        _whole_text(show_command(report.run_ref)),
    ]


def _under(heading: str, body: str) -> str:
    return body and f"{heading}\n\n{body}"


def _list(mark: str, items: Iterable[str]) -> str:
    return "\n".join([f"{mark} {escape(item)}" for item in items])


def _table(table: TextTable) -> str:
    return markdown_table(table) if table.rows else ""


def _pairs(heading: str, rows: list[tuple[str, str]]) -> str:
    return f"| {escape(heading)} | |\n| --- | --- |\n{markdown_pairs(rows)}"


def _finding(found: Finding, report: Report) -> str:
    line = f"- **{found.severity}, {escape(found.code)}:** {escape(found.message)}"
    return f"{line} {code_span(command)}" if (command := step_command(found, report)) else line


def _placed_finding(found: Finding, report: Report) -> str:
    line = _finding(found, report) + (f" ({escape(found.where)})" if found.where else "")
    if found.node_id and found.step is None and "…" in found.message:
        return f"{line} {_whole_text(show_command(report.run_ref, found.node_id))}"
    return line


def _whole_text(command: str) -> str:
    return f"{WHOLE_TEXT} {code_span(command)}"


def render_worker(
    report: Report,
    name: str,
    details: list[tuple[str, str]],
    findings: list[Finding],
    steps: TextTable,
    why_no_steps: str | None,
    command: str,
) -> str:
    parts = [
        _pairs(name, details),
        "\n".join([_finding(found, report) for found in findings]),
        _table(steps),
        escape(why_no_steps or ""),
        f"{_LEGEND} 3× is a step that was made three times in a row.",
        _whole_text(command),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
