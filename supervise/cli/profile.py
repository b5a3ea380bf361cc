"""`supervise profile`"""

from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.streams import emit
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
@click.option("--no-write", is_flag=True, help="Add nothing to the logbook or the cache.")
@shared.together(shared.format_option("json"), shared.execution, shared.round_reading)
def command(
    source: str | None,
    last: bool,
    compact_at: tuple[int, ...],
    reprice: tuple[str, ...],
    timezone: str | None,
    kind: str | None,
    no_write: bool,
    **options: Any,
) -> None:
    """Show what the money bought, and what would save it.

    Every model call pays again for all that is in its agent's context. This prices each tool result, reply and prompt
    over its life there, for this machine's agent sessions. Give SOURCE, which is a run or a round, to profile that
    instead.
    """
    if source is not None and last:
        raise click.UsageError("Give SOURCE or --last, not both.")
    changes = changes_from(compact_at, reprice)
    wanted = UsageFilter(*map(options.pop, UsageFilter.__struct_fields__))
    settings = shared.settings_from(options, saves_results=not no_write)
    if last:
        source = shared.latest_session(settings, quiet=False)
    found = profile(source, settings, wanted, changes, timezone)
    emit(found.to_json().decode(), "json")
