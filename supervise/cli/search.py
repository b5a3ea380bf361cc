"""`supervise search`"""

from collections.abc import Iterator
from typing import Any

import click

from supervise.base.times import zone_named
from supervise.cli import options as shared
from supervise.cli.streams import emit, on_terminal, terminal, warn, without_controls
from supervise.cli.typed import prefer_short_names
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
@shared.last
@click.option(
    "--in", "kinds", multiple=True, type=click.Choice(KINDS), help="Only in entries of this kind. Repeatable."
)
@shared.limit("hits", f"{_HITS_ON_A_TERMINAL} on a terminal, else all")
@shared.together(shared.since("what was said"), shared.until("what was said"), shared.harness, shared.cwd)
@shared.together(shared.timezone, shared.keep_secrets, shared.no_write)
@shared.together(shared.format_option("text", "json"), shared.jobs, shared.reader, shared.source_flags)
def command(
    source: str | None, last: bool, limit: int | None, kind: str | None, timezone: str | None, **options: Any
) -> None:
    """Find text in conversations.

    QUERY is plain text, in any letter case. It is looked for in prompts, replies, reasoning, and tools' inputs and
    results. The newest run comes first, and each hit has the `supervise show` command that opens it.

    This searches this machine's agent sessions. Give SOURCE, which is a run, a session's id or a round,
    to search that instead.
    """
    query, zone = Query(*map(options.pop, Query.__struct_fields__)), zone_named(timezone)
    settings = shared.settings_from(options)
    source = shared.source_or_last(source, last, settings)
    search = Search(query, source, settings, limit or (_HITS_ON_A_TERMINAL if on_terminal() else None))
    if not search.runs:
        from supervise.commands.sessions import no_session_words

        warn(no_session_words(is_filtered=False))
    prefer_short_names(kind)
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
