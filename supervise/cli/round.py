"""`supervise round`"""

from typing import TYPE_CHECKING, Any

import click

from supervise.cli import options as shared
from supervise.cli.gating import Gates
from supervise.cli.showing import NO_PAGE, open_page, print_document
from supervise.cli.streams import on_terminal, warn

if TYPE_CHECKING:
    from supervise.documents.rollup import Rollup


@click.command(
    "round",
    epilog=shared.examples(
        "round results --open",
        "round results --baseline solo --fail-on-regression",
        "round results --record --dim prompt=v2",
    ),
)
@click.argument("out", metavar="FOLDER")
@click.option("--title", help="A heading for the summary.")
@shared.together(shared.baseline, shared.document_format, shared.opening, shared.writing, shared.quiet)
@click.option("--record", is_flag=True, help="Add the results to the history, which `supervise history` lists.")
@click.option(
    "--dim",
    multiple=True,
    metavar="KEY=VALUE",
    callback=shared.key_values,
    help="With --record: a setting to note beside the results, such as prompt=v2. Repeatable.",
)
@shared.together(shared.history_file, shared.execution, shared.round_reading, shared.arm_gates)
def command(out: str, title: str | None, baseline: str | None, kind: str | None, quiet: bool, **options: Any) -> int:
    """Report on all the runs in a folder, and sum them up.

    A round is many runs that are read together, such as a benchmark's results or a folder of sessions. FOLDER may also
    be a bucket URL, an archive, or a file that holds many runs. The runs are grouped by arm: the setup that was tried,
    such as an agent with a model and a prompt.

    On disk, each run's folder gets its report, and FOLDER gets the summary (the rollup) as run-report-round.json and
    .md. The next time, only the runs that changed are read again.
    """
    record, dim, history = map(options.pop, ("record", "dim", "history"))
    if dim and not record:
        raise click.UsageError("--dim needs --record.")
    outputs, gates = shared.take_outputs(options), Gates(options, baseline)
    from supervise.commands.round import report_round

    settings = shared.settings_from(options, quiet=quiet, saves_results=outputs.writes)
    done = report_round(out, gates.protect(settings, [out, history]), outputs, title, baseline)
    failed_gates = gates.check(done.document)
    if not quiet:
        with done.noting_failure():
            print_document(_to_print(done.document, kind), kind, failed_gates)
        if done.written and on_terminal():
            ending = "html" if outputs.html or outputs.opens else "md"
            warn(f"Wrote {done.written}.{ending}, and a report for each run.")
        elif outputs.html and not done.written and not done.failures:
            warn(NO_PAGE)
    if record:
        from supervise.storage import history as sweeps

        with done.noting_failure():
            path = sweeps.history_path(history)
            sweep, is_new = sweeps.record(path, done.document, dim, settings.now())
            if not quiet:
                warn(f"{'Recorded as' if is_new else 'Already recorded as'} sweep {sweep} in {path}.")
    if done.page:
        open_page(done.page)
    return gates.finish(done)


def _to_print(rollup: "Rollup", kind: str | None) -> "Rollup":
    """Links to the runs' reports are relative to the round's folder, and would be dead anywhere else."""
    if kind not in ("html", "markdown"):
        return rollup
    runs = [run.model_copy(update={"report": None}) for run in rollup.per_cell]
    return rollup.model_copy(update={"per_cell": runs, "has_pages": False})
