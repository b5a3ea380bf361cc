"""`supervise runs`"""

from typing import Any

import click

from supervise.base.command_lines import run_report_command
from supervise.cli import options as shared
from supervise.cli.showing import print_json_list
from supervise.cli.streams import emit, on_terminal, terminal, warn
from supervise.cli.typed import is_for_a_person, prefer_short_names


@click.command(
    "runs", epilog=shared.examples("runs results --failure any --sort cost", "runs results --finding stuck-loop")
)
@click.argument("out", metavar="FOLDER")
@click.option("--arm", metavar="NAME", help="Only the runs of this arm (the setup that was tried).")
@click.option("--instance", metavar="ID", help="Only the runs on this instance (a benchmark's task).")
@click.option(
    "--failure",
    metavar="CATEGORY",
    help="Only the runs that did not pass: `any`, or one way of failing, such as rubric_miss (judged, and not "
    "resolved) or agent_runtime (broke off).",
)
@click.option(
    "--cause", metavar="CODE", help="Only the runs that failed for this cause, such as timeout or none_fixed."
)
@click.option("--finding", metavar="CODE", help="Only the runs with this finding, such as stuck-loop.")
@click.option(
    "--sort", metavar="COLUMN", help="Sort by cost, time, workers or any field of the JSON, the largest first."
)
@shared.together(shared.limit("runs", "all"), shared.no_write)
@shared.together(shared.format_option("table", "json"), shared.execution, shared.round_reading)
def command(out: str, sort: str | None, limit: int | None, kind: str | None, **options: Any) -> None:
    """List a round's runs, to find the ones worth opening.

    FOLDER is anything that `supervise round` takes. No report is written. Give a run's path to `supervise report` or
    `supervise diff` to see more.
    """
    from supervise.commands.runs import RunFilter, runs_with_verdict_files, sort_field

    wanted = RunFilter(*map(options.pop, RunFilter.__struct_fields__))
    cells, verdict_files = runs_with_verdict_files(out, shared.settings_from(options), wanted, sort)
    cells = cells[:limit]
    if kind == "json":
        print_json_list(cells)
    elif cells:
        from supervise.render.round.runs_list import runs_list

        # A script that reads the rows would take a legend for one.
        emit(runs_list(cells, sort and sort_field(sort), terminal(), with_legend=on_terminal()))
        if is_for_a_person(kind):
            prefer_short_names(kind)
            first = cells[0].run_ref
            emit(f"The first: {run_report_command(first, verdict_files.get(first))}\n")
    else:
        warn(f"No run in {out} matches every filter that was given.")
