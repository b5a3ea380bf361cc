"""`supervise profile`"""

import sys
from typing import Any

import click

from supervise.base.command_lines import on_same_source
from supervise.cli import options as shared
from supervise.cli.showing import open_page
from supervise.cli.streams import emit, on_terminal, terminal
from supervise.cli.typed import prefer_short_names
from supervise.commands.kit.usage_filter import UsageFilter
from supervise.commands.profile import changes_from, profile


@click.command(
    "profile",
    epilog=shared.examples(
        "profile --since 7d",
        "profile --last --compact-at 100000",
        "profile results --reprice workers=claude-haiku-4-5",
    ),
)
@click.argument("source", required=False)
@shared.last
@click.option(
    "--compact-at",
    metavar="TOKENS",
    type=int,
    multiple=True,
    help="Work out the cost if a context had been compacted at this size. You can repeat it.",
)
@click.option(
    "--reprice",
    metavar="WHO=MODEL",
    multiple=True,
    help="Work out the cost of the same tokens on another model. WHO is supervisor, workers or an agent type. "
    "You can repeat it.",
)
@shared.spend_filters
@shared.no_write
@shared.together(
    shared.format_option("text", "markdown", "json", "html"), shared.opening, shared.execution, shared.round_reading
)
def command(
    source: str | None,
    last: bool,
    compact_at: tuple[int, ...],
    reprice: tuple[str, ...],
    timezone: str | None,
    kind: str | None,
    opens: bool,
    **options: Any,
) -> None:
    """Show what the money bought, and what would save it.

    Every model call pays again for all that is in its agent's context. This prices each tool result, reply and prompt
    over its life there, for this machine's agent sessions. Give SOURCE, which is a run or a round, to profile that
    instead.
    """
    changes = changes_from(compact_at, reprice)
    wanted = UsageFilter(*map(options.pop, UsageFilter.__struct_fields__))
    settings = shared.settings_from(options)
    source = shared.source_or_last(source, last, settings)
    found = profile(source, settings, wanted, changes, timezone)
    prefer_short_names(kind)
    again = on_same_source("profile")
    if kind == "json":
        emit(found.to_json().decode(), kind)
    elif kind == "markdown":
        from supervise.render.profile.markdown import profile_markdown

        emit(profile_markdown(found, again), kind)
    elif kind != "html":
        from supervise.render.profile.terminal import profile_summary

        # A pipe has no last line.
        screen = terminal() if on_terminal() else terminal()._replace(height=sys.maxsize)
        emit(profile_summary(found, again, screen))
    if kind == "html" or opens:
        from supervise.render.profile.page import render_profile_page
        from supervise.storage.pages import save_page

        page = render_profile_page(found, again)
        if kind == "html":
            emit(page, kind)
        if opens:
            open_page(save_page("profile", page))
