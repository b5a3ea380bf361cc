"""`supervise report`"""

from typing import TYPE_CHECKING, Any

import click

from supervise.base.measured import missing
from supervise.cli import options as shared
from supervise.cli.gating import Gates
from supervise.cli.showing import NO_PAGE, open_page, print_document
from supervise.cli.streams import emit, on_terminal, terminal, warn
from supervise.cli.typed import prefer_short_names
from supervise.commands.kit.workers import WorkerNames, find_worker

if TYPE_CHECKING:
    from supervise.documents.report import Report
    from supervise.documents.rows import WorkerRow
    from supervise.record.detail import RunDetail


@click.command(
    "report",
    cls=shared.TakesRun,
    epilog=shared.examples(
        "report --last --open",
        "report runs/task-1/baseline --worker reviewer",
        "report traces.jsonl --require 'economics.allInUsd < 5'",
    ),
)
@click.argument("run", required=False)
@shared.last
@shared.worker
@shared.together(shared.document_format, shared.opening, shared.writing, shared.quiet, shared.run_reading, shared.gates)
def command(run: str | None, last: bool, worker: str | None, kind: str | None, quiet: bool, **options: Any) -> int:
    """Report on one run or session.

    A run is one supervisor agent and the workers (subagents) that it started. RUN is a file, a folder, a session's
    id, or - for standard input. It may be in a bucket (s3://, gs://, az://) or an archive.

    If RUN is a run's folder on disk, run-report.json and run-report.md are written into it. Any other RUN is left as it
    is: to keep its report, give --report-dir.
    """
    if worker and kind == "html":
        raise click.UsageError("--worker has no page of its own. Click the worker on the run's page.")
    outputs, gates = shared.take_outputs(options), Gates(options)
    settings = shared.settings_from(options, quiet=quiet, saves_results=outputs.writes)
    run = shared.one_run(run, last, settings, quiet=quiet)
    from supervise.commands.report import report_run

    done = report_run(run, gates.protect(settings, [run]), outputs)
    detail = done.detail() if worker and done.detail else None
    row = _find_worker(done.document, detail.supervisor, worker) if worker and detail else None
    failed_gates = gates.check(done.document)
    with done.noting_failure():
        if row and detail and not quiet:
            _print_worker(done.document, row, detail, kind)
        elif not quiet:
            print_document(done.document, kind, failed_gates, done.detail)
    if done.page:
        open_page(done.page)
    elif outputs.html and not (done.written or done.failures or quiet):
        warn(NO_PAGE)
    elif outputs.html and done.written and on_terminal() and not quiet:
        warn(f"Wrote {done.written}.html")
    return gates.finish(done)


def _find_worker(report: "Report", root: "WorkerRow | None", wanted: str) -> "WorkerRow":
    rows = report.economics.per_worker if isinstance(report.economics.per_worker, list) else []
    workers = {WorkerNames(row.worker_id, row.worker, row.label): row for row in rows}
    return find_worker(report.run_ref, (root.worker_id, root) if root else None, workers, wanted)


def _print_worker(report: "Report", row: "WorkerRow", detail: "RunDetail", kind: str | None) -> None:
    from supervise.render.run.agent import AgentView, agent_json, agent_markdown, agent_summary

    agent = AgentView(report, row, detail.steps.get(row.worker_id or "", missing("its log matches no worker")), detail)
    prefer_short_names(kind)
    if kind == "json":
        emit(agent_json(agent), kind)
    else:
        emit(agent_markdown(agent) if kind == "markdown" else agent_summary(agent, terminal()))
