"""`supervise search`"""

from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import replace

from supervise.base.times import zone_named
from supervise.cli import options as shared
from supervise.cli.streams import emit, on_terminal, terminal, warn, without_controls
from supervise.commands.kit.queries import KINDS, Query
from supervise.commands.search import Search

_HITS_ON_A_TERMINAL = 20


@click.command(
    "search",
    epilog=shared.examples(
        "search 'connection refused'", "search migration --in prompt --since 30d", "search KeyError results"
    ),
)
@click.argument("text", metavar="QUERY")
@click.argument("source", required=False)
@click.option(
    "--in", "kinds", multiple=True, type=click.Choice(KINDS), help="Only in entries of this kind. Repeatable."
)
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Stop after N hits. Default: {_HITS_ON_A_TERMINAL} on a terminal, else all.",
)
@click.option(
    "--since",
    metavar="WHEN",
    callback=shared.moment,
    help="Only what was said since then: a date (2026-07-01, today), a time (2026-07-01T18:30) or an age (12h, 7d).",
)
@click.option(
    "--until",
    metavar="WHEN",
    callback=shared.moment,
    help="Only what was said up to then. A date includes its whole day.",
)
@shared.harness
@click.option("--cwd", metavar="DIR", help="Only the sessions that ran in this folder or below it.")
@click.option(
    "--timezone",
    metavar="ZONE",
    is_eager=True,
    help="The time zone of days and times, such as UTC or Asia/Tokyo. Default: this machine's.",
)
@click.option("--keep-secrets", is_flag=True, help="Do not mask secrets, so that they are searched and shown too.")
@shared.together(shared.format_option("text", "json"), shared.jobs, shared.reader, shared.source_flags)
def command(source: str | None, limit: int | None, kind: str | None, timezone: str | None, **options: Any) -> None:
    """Find text in conversations.

    QUERY is plain text, in any letter case. It is looked for in prompts, replies, reasoning, and tools' inputs and
    results. The newest run comes first, and each hit has the `supervise show` command that opens it.

    This searches this machine's agent sessions. Give SOURCE, which is anything that `supervise round` takes, to search
    the runs there instead.
    """
    query, zone = Query(*map(options.pop, Query.__struct_fields__)), zone_named(timezone)
    shared.repeat_in_show_commands(options)
    keep_secrets = options.pop("keep_secrets")
    settings = replace(shared.settings_from(options), masks_transcripts=not keep_secrets)
    search = Search(query, source, settings, limit or (_HITS_ON_A_TERMINAL if on_terminal() else None))
    if not search.runs:
        from supervise.commands.sessions import no_session_words

        warn(no_session_words(is_filtered=False))
    pieces: Iterator[str]
    if kind == "json":
        from supervise.export.search import search_json

        pieces = (without_controls(piece, kind) for piece in search_json(search, search.end))
    else:
        from supervise.render.conversation.hits import hits_text

        pieces = hits_text(search, search.end, terminal() if on_terminal() else None, zone)
    for piece in pieces:
        if not emit(piece, kind):
            return
