"""Prints a document in the form that was asked for, and opens pages."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import supervise
from supervise.cli.streams import emit, on_terminal, terminal, warn
from supervise.cli.typed import prefer_short_names
from supervise.cli.waiting import NOTICE

if TYPE_CHECKING:
    from supervise.documents.base import Document
    from supervise.documents.comparison import Comparisons
    from supervise.documents.diff import Diff
    from supervise.documents.report import Report
    from supervise.documents.rollup import Rollup
    from supervise.record.detail import RunDetail
    from supervise.render.kit.values import TextTable

NO_PAGE = "No page was written, since nothing is ever written into this kind of input. Use --report-dir or --open."


def print_document(
    document: "Report | Rollup | Comparisons | Diff",
    kind: str | None,
    failed_gates: Sequence[str] = (),
    detail: "Callable[[], RunDetail] | None" = None,
) -> None:
    if kind == "json":
        text = document.to_json().decode()
    elif kind == "markdown":
        from supervise.render.kit.markdown_text import render_failed_gates
        from supervise.render.markdown import render_markdown

        text = render_failed_gates(failed_gates) + render_markdown(document)
    elif kind == "html" and detail and document.schema_id == "tangle.supervisor-run@1":
        from supervise.render.html import render_run

        text = render_run(document, detail())
    elif kind == "html":
        text = supervise.render_html(document)
    elif kind == "text" or (kind is None and on_terminal()):
        prefer_short_names(kind)
        text = _summary(document)
    elif document.schema_id == "tangle.supervisor-run@1":
        from supervise.render.run.headline import run_headline

        text = run_headline(document)
    else:
        text = supervise.render_headline(document)
    emit(text, kind)


def _summary(document: "Report | Rollup | Comparisons | Diff") -> str:
    if document.schema_id == "tangle.supervisor-run@1":
        from supervise.render.run.terminal import run_summary

        return run_summary(document, terminal())
    if document.schema_id == "supervise.diff@1":
        from supervise.render.diff.terminal import diff_summary

        return diff_summary(document, terminal())
    from supervise.render.round.terminal import comparison_summary, round_summary

    if document.schema_id == "tangle.supervisor-run-rollup@1":
        return round_summary(document, terminal())
    return comparison_summary(document, terminal())


def print_table(table: "TextTable", *, flexible: int, if_wide: tuple[str, ...], note: str, lead: list[str]) -> None:
    from supervise.render.kit.screen import Screen

    screen = Screen(terminal())
    for sentence in lead:
        screen.say(sentence, "bold")
    screen.say()
    screen.table(table, flexible=flexible, if_wide=if_wide, keeps_whole=True)
    screen.say(note, "dim")
    screen.legend()
    emit(str(screen))


def print_json_list(rows: "Sequence[Document]") -> None:
    from pydantic_core import to_json

    emit(to_json([row.model_dump(mode="json") for row in rows], indent=2).decode() + "\n", "json")


def open_page(path: str) -> None:
    import webbrowser

    # A browser may take over the terminal.
    NOTICE.stop()
    if not webbrowser.open(Path(path).absolute().as_uri()):
        warn(f"No browser could be opened. The page is {path}")
