"""`supervise history`"""

import io
from typing import TYPE_CHECKING, Any

import click

from supervise.base.command_lines import command_line
from supervise.base.measured import Unavailable, or_none
from supervise.cli import options as shared
from supervise.cli.showing import print_json_list, print_table
from supervise.cli.streams import emit, warn
from supervise.export.spreadsheet import write_csv

if TYPE_CHECKING:
    from supervise.documents.listings import HistoryRow


@click.command(
    "history", epilog=shared.examples("history --arm solo --since 30d", "history --format html > trend.html")
)
@click.option("--arm", metavar="NAME", help="Only this arm.")
@click.option("--suite", metavar="HASH", help="Only the sweeps whose suiteHash, as in the JSON, begins with this.")
@click.option(
    "--dim",
    multiple=True,
    metavar="KEY=VALUE",
    callback=shared.key_values,
    help="Only the sweeps with this setting, as given to `round --dim`. Repeatable.",
)
@shared.together(shared.since("the sweeps recorded"), shared.until("the sweeps recorded"))
@shared.together(shared.format_option("table", "json", "csv", "html"), shared.history_file)
def command(kind: str | None, **wanted: Any) -> None:
    """List the results of recorded rounds, oldest first.

    `supervise round FOLDER --record` adds a round to the history, where it is called a sweep. There is a row for each
    arm (a setup that was tried) in each sweep.

    A row shows how the success rate and the cost moved since that arm's last sweep of the same set of tasks (the
    suite). If exactly one setting changed between the two, the row is marked "controlled".
    """
    from supervise.commands.history import list_history

    rows = list_history(**wanted)
    if kind == "json":
        print_json_list(rows)
    elif kind == "csv":
        emit(_as_csv(rows), kind)
    elif kind == "html":
        from supervise.render.html import render_history

        emit(render_history(rows), kind)
    elif rows:
        from supervise.render.kit.screen import without_blank
        from supervise.render.round.history import HISTORY_TERMS, history_sentences, history_table

        lead, if_wide = history_sentences(rows), ("95% interval", "Date")
        table = history_table(rows)
        if is_first := all(row.sweep_id == rows[0].sweep_id and row.compared_with is None for row in rows):
            table = without_blank(table, "Changed", "Points", "Cost change")
        note = "Cost is per attempt." if is_first else HISTORY_TERMS
        flexible = 1 if is_first else 3
        print_table(without_blank(table, "Ungraded"), flexible=flexible, if_wide=if_wide, note=note, lead=lead)
        emit(f"More on the last sweep: {_compare_command(rows[-1])}\n")
    else:
        warn("No sweep matches. `supervise history` with no filter lists them all.")


def _compare_command(last: "HistoryRow") -> str:
    sweeps = [f"history:{sweep}" for sweep in (last.compared_with, last.sweep_id) if sweep is not None]
    return command_line("compare", None, *sweeps)


def _as_csv(rows: "list[HistoryRow]") -> str:
    keys = sorted({key for row in rows for key in row.dimensions})
    header = "sweepId recordedAt arm suiteHash attempts graded successRate interval95Low interval95High meanUsd"
    header += " meanUsdAtLeast estimatedUsd delta changed controlled comparedWith meanUsdDelta"
    cells = (
        [
            *(row.sweep_id, row.recorded_at, row.arm, row.suite_hash, row.attempts, row.graded),
            *(or_none(row.success_rate), *(or_none(row.interval95) or (None, None)), or_none(row.mean_usd)),
            row.mean_usd.at_least if isinstance(row.mean_usd, Unavailable) else None,
            *(row.estimated_usd, or_none(row.delta), " ".join(row.changed), row.controlled),
            *(row.compared_with, or_none(row.mean_usd_delta)),
            *map(row.dimensions.get, keys),
        ]
        for row in rows
    )
    text = io.StringIO()
    write_csv(text, [*header.split(), *(f"dimensions.{key}" for key in keys)], cells)
    return text.getvalue()
