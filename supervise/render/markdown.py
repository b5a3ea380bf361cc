"""Markdown that reads well on GitHub. Whatever a template prints is escaped, unless a filter here has made it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from jinja2 import Environment

from supervise.render.environments import environment
from supervise.render.sentences import round_sentence, run_name, run_sentence, verdict_sentence
from supervise.render.values import Table
from supervise.text import one_line

if TYPE_CHECKING:
    from supervise.models.comparison import Comparisons
    from supervise.models.report import Report
    from supervise.models.rollup import Rollup
    from supervise.models.rows import WorkerRow

_WORKERS_SHOWN = 50
_RUNS_SHOWN = 100
_CHANGES_SHOWN = 30
# An underscore inside a word, and a dollar or tilde before an amount, mean nothing to Markdown.
_SUSPECT = re.compile(r"[\\`*\[\]<>|&#@_~]|://|www\.|\$(?!\d)|^[-+]|^\d+[.)] ")
_SPECIAL = r"[\\`*\[\]|#@]|(?<![^\W_])_+|_+(?![^\W_])|~(?!\$\d)|\$(?!\d)|:(?=//)|(?<=www)\.|^[-+]"


class _Finished(str):
    """Markdown already."""


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    text = one_line(text)
    if not _SUSPECT.search(text):
        return text
    text = re.sub(r"(?<=[^\W_])_{2,}(?=[^\W_])", lambda run: "\0" * len(run[0]), text)
    text = re.sub(_SPECIAL, lambda found: "".join(f"\\{mark}" for mark in found[0]), text).replace("\0", "_")
    text = re.sub(r"^(\d+)([.)] )", r"\1\\\2", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _printed(value: object) -> str:
    return value if type(value) is _Finished else escape(str(value))


def _table(table: Table) -> _Finished:
    rules = ["---" if at < table.first_number else "--:" for at in range(len(table.header))]
    rows = [
        [f"[{escape(cell.text)}]({cell.link})" if cell.link else escape(cell.text) for cell in row]
        for row in table.rows
    ]
    lines = [f"| {' | '.join(row)} |" for row in (map(escape, table.header), rules, *rows)]
    return _Finished("\n".join(lines) + (f"\n\nAnd {table.more:,} more." if table.more else ""))


def _pairs(rows: list[tuple[str, str]]) -> _Finished:
    return _Finished("\n".join([f"| {label} | {escape(text)} |" for label, text in rows]))


@cache
def _environment() -> Environment:
    jinja = environment(finalize=_printed)
    jinja.filters |= {"table": _table, "pairs": _pairs}
    return jinja


def render_markdown(document: "Report | Rollup | Comparisons") -> str:
    """Leads with the outcome and the cost, and keeps the full list of figures for last."""
    match document.schema_id:
        case "tangle.supervisor-run@1":
            return _run(document)
        case "tangle.supervisor-run-rollup@1":
            return _round(document)
        case _:
            return _comparison(document)


def _run(report: "Report") -> str:
    from supervise.render import run_view as view

    return (
        _environment()
        .get_template("run.md.jinja")
        .render(
            name=run_name(report),
            sentence=run_sentence(report),
            context=" · ".join(view.context(report)),
            diagnosis=" ".join(view.time_and_money(report)),
            findings=report.findings,
            story=report.diagnosis.story,
            workers=view.workers_table(report, _WORKERS_SHOWN),
            spend=view.spend_table(report),
            prices=view.prices_table(report) if report.economics.prices else None,
            gaps=report.gaps,
            blocks=[(block.title(), view.metric_rows(report, block)) for block in view.BLOCKS],
            run_ref=report.run_ref,
        )
    )


def render_worker(row: "WorkerRow") -> str:
    from supervise.render import run_view as view

    return f"| {escape(view.worker_name(row))} | |\n| --- | --- |\n{_pairs(view.worker_details(row))}\n"


def _round(rollup: "Rollup") -> str:
    from supervise.render import round_view as view

    return (
        _environment()
        .get_template("round.md.jinja")
        .render(
            view.arms_section(rollup.arms, rollup.comparisons),
            title=rollup.title or "Round report",
            sentence=round_sentence(rollup),
            verdict=verdict_sentence(rollup.arms, rollup.comparisons) if rollup.comparisons else None,
            totals=view.totals_table(rollup),
            runs=view.runs_table(rollup, _RUNS_SHOWN),
        )
    )


def _comparison(result: "Comparisons") -> str:
    from supervise.render import round_view as view

    return (
        _environment()
        .get_template("compare.md.jinja")
        .render(
            view.arms_section(result.arms, result.comparisons),
            sentence=result.summary,
            changes=view.changes_table(result, _CHANGES_SHOWN),
            notes=result.notes,
        )
    )
