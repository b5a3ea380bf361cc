"""`supervise history`"""

import io
from typing import TYPE_CHECKING, Any

import click

from supervise.base.measured import Unavailable, or_none
from supervise.base.money import left_out_words
from supervise.cli import options as shared
from supervise.cli.showing import print_json_list, print_table
from supervise.cli.streams import emit, warn
from supervise.export.spreadsheet import write_csv

if TYPE_CHECKING:
    from supervise.models.listings import HistoryRow


@click.command("history")
@click.option("--arm", metavar="NAME", help="Of this arm only.")
@click.option("--suite", metavar="HASH", help="Of the suite whose hash begins so.")
@click.option("--dim", multiple=True, metavar="KEY=VALUE", callback=shared.key_values, help="With this dimension.")
@click.option(
    "--since", metavar="WHEN", callback=shared.moment, help="Recorded since a date, a time, or 12h or 7d ago."
)
@shared.together(shared.format_option("table", "json", "csv", "html"), shared.history_file)
def command(kind: str | None, **wanted: Any) -> None:
    """List recorded sweeps, a row for each arm, oldest first.

    Each row is set against that arm's sweep before, unless the suite differs. With exactly one dimension changed, the
    pair is controlled. `supervise round OUT --record` adds a sweep.
    """
    from supervise.pipeline.history import list_history

    rows = list_history(**wanted)
    if kind == "json":
        print_json_list(rows)
    elif kind == "csv":
        emit(_as_csv(rows), kind)
    elif kind == "html":
        from supervise.render.html import render_history

        emit(render_history(rows), kind)
    elif rows:
        from supervise.render.round_view import history_table

        print_table(history_table(rows), flexible=3)
        if left_out := left_out_words(row.unrecorded_calls for row in rows):
            emit(left_out.strip() + "\n")
    else:
        warn("No sweep matches.")


def _as_csv(rows: "list[HistoryRow]") -> str:
    keys = sorted({key for row in rows for key in row.dimensions})
    header = "sweepId recordedAt arm suiteHash attempts graded successRate interval95Low interval95High meanUsd"
    header += " meanUsdAtLeast estimatedUsd delta changed controlled"
    cells = (
        [
            *(row.sweep_id, row.recorded_at, row.arm, row.suite_hash, row.attempts, row.graded),
            *(or_none(row.success_rate), *(or_none(row.interval95) or (None, None)), or_none(row.mean_usd)),
            row.mean_usd.at_least if isinstance(row.mean_usd, Unavailable) else None,
            *(row.estimated_usd, or_none(row.delta), " ".join(row.changed), row.controlled),
            *map(row.dimensions.get, keys),
        ]
        for row in rows
    )
    text = io.StringIO()
    write_csv(text, [*header.split(), *(f"dimensions.{key}" for key in keys)], cells)
    return text.getvalue()
