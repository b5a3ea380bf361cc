"""`supervise usage`"""

from typing import Any

import click

from supervise.base.money import left_out_words
from supervise.cli import options as shared
from supervise.cli.showing import open_page
from supervise.cli.streams import emit, terminal, warn
from supervise.pipeline.usage import GROUPINGS, UsageFilter, usage, write_page
from supervise.stats.usage import usage_document


@click.command("usage")
@click.argument("source", required=False)
@click.option("--by", multiple=True, type=click.Choice(GROUPINGS), help="What a row is. Repeatable. Default: day.")
@click.option("--since", metavar="WHEN", callback=shared.moment, help="Calls from a date, a time, today, or 7d ago.")
@click.option("--until", metavar="WHEN", callback=shared.moment, help="Calls up to then.")
@click.option("--harness", type=click.Choice(shared.HARNESS_NAMES), help="Of this program only.")
@click.option("--cwd", metavar="DIR", help="In this folder or below it.")
@click.option("--timezone", metavar="ZONE", is_eager=True, help="Such as UTC or Asia/Tokyo. Default: this machine's.")
@shared.together(
    shared.format_option("table", "json", "csv", "html"), shared.opening, shared.execution, shared.round_reading
)
def command(
    source: str | None, by: tuple[str, ...], timezone: str | None, kind: str | None, opens: bool, **options: Any
) -> None:
    """Show where the money went, by day, project, model and more.

    SOURCE is whatever `round` takes. Without it, this machine's agent sessions are counted.
    """
    wanted = UsageFilter(*map(options.pop, UsageFilter.__struct_fields__))
    found = usage(source, shared.settings_from(options), wanted, by, timezone)
    if kind == "json":
        emit(usage_document(found).to_json().decode(), kind)
    elif kind == "csv":
        from supervise.export.usage import usage_csv

        emit(usage_csv(usage_document(found)), kind)
        if left_out := left_out_words([found.unrecorded_calls]):
            warn(left_out.strip())
    elif kind == "html":
        from supervise.render.usage_page import render_usage_page

        emit(render_usage_page(usage_document(found)), kind)
    elif found.total.sessions:
        from supervise.render.usage_summary import usage_summary

        emit(usage_summary(found, terminal()))
    else:
        warn("No session was found.")
    if opens:
        open_page(write_page(usage_document(found)))
