"""`supervise usage`"""

from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.showing import open_page
from supervise.cli.streams import emit, terminal, warn
from supervise.cli.typed import prefer_short_names
from supervise.commands.kit.usage_filter import UsageFilter
from supervise.commands.sessions import no_session_words
from supervise.commands.usage import GROUPINGS, spend_of_runs, usage_keys
from supervise.stats.usage import usage_document, usage_table


@click.command(
    "usage",
    epilog=shared.examples("usage --since 7d", "usage --by month --by project", "usage results --by model --open"),
)
@click.argument("source", required=False)
@shared.last
@click.option(
    "--by",
    multiple=True,
    type=click.Choice(GROUPINGS),
    help="Give a row to each of these. Repeat it to combine them. Default: day.",
)
@shared.spend_filters
@click.option("--why", is_flag=True, help="List every reason why a figure is not fully known.")
@shared.no_write
@shared.together(
    shared.format_option("table", "json", "csv", "html"), shared.opening, shared.execution, shared.round_reading
)
def command(
    source: str | None,
    by: tuple[str, ...],
    timezone: str | None,
    kind: str | None,
    opens: bool,
    why: bool,
    last: bool,
    **options: Any,
) -> None:
    """Show where the money went, by day, project, model and more.

    This adds up this machine's agent sessions. Give SOURCE, which is a run, a session's id or a round,
    to add up that instead.
    """
    wanted = UsageFilter(*map(options.pop, UsageFilter.__struct_fields__))
    settings = shared.settings_from(options)
    source = shared.source_or_last(source, last, settings)
    runs = spend_of_runs(source, settings, wanted, timezone)
    found = usage_table(runs, usage_keys(by), timezone)

    def page() -> str:
        from supervise.render.usage.page import render_usage_page
        from supervise.stats.usage_outline import usage_outline

        return render_usage_page(usage_document(found, folded=True), usage_outline(runs, wanted.period, timezone))

    if kind == "json":
        emit(usage_document(found).to_json().decode(), kind)
    elif kind == "csv":
        from supervise.export.usage import usage_csv

        emit(usage_csv(usage_document(found)), kind)
    elif kind == "html":
        emit(page(), kind)
    elif found.total.sessions:
        from supervise.render.usage.terminal import usage_summary

        prefer_short_names(kind)
        emit(usage_summary(found, terminal(), says_why=why))
    else:
        warn(no_session_words(is_filtered=wanted != UsageFilter()))
    if opens:
        from supervise.storage.pages import save_page

        open_page(save_page("usage", page()))
