"""`supervise sessions`"""

from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from supervise.base.command_lines import command_line
from supervise.base.text import counted
from supervise.cli import options as shared
from supervise.cli.showing import print_json_list
from supervise.cli.streams import emit, on_terminal, terminal, warn
from supervise.cli.typed import is_for_a_person, prefer_short_names

if TYPE_CHECKING:
    from supervise.record.usage import RunUsage

_ON_A_TERMINAL = 20


@click.command("sessions", epilog=shared.examples("sessions --since 7d --cwd ."))
@shared.session_filters
@shared.together(shared.limit("sessions", f"{_ON_A_TERMINAL} on a terminal, else all", least=0), shared.no_write)
@shared.together(shared.format_option("table", "json"), shared.jobs, shared.force, shared.prices, shared.no_text)
def command(limit: int | None, kind: str | None, **options: Any) -> None:
    """List this machine's agent sessions, newest first.

    A session is one conversation with a program such as Claude Code or Codex, with its subagents. They are looked for
    where each program keeps them. Give a session's id to `supervise report` to see more.
    """
    from supervise.commands.sessions import SessionFilter, find_sessions, no_session_words, session_rows

    wanted = SessionFilter(*map(options.pop, SessionFilter.__struct_fields__))
    found = find_sessions(shared.settings_from(options), wanted)
    if kind == "json":
        print_json_list(session_rows(found[:limit]))
    elif not found:
        warn(no_session_words(is_filtered=wanted != SessionFilter()))
    else:
        rows = [session.usage for session in found]
        prefer_short_names(kind)
        _print_listing(rows, _ON_A_TERMINAL if limit is None and on_terminal() else limit, kind)


def _print_listing(rows: "list[RunUsage]", limit: int | None, kind: str | None) -> None:
    from supervise.render.kit.screen import Screen
    from supervise.render.usage.sessions_list import cost_of, leftovers_sentence, listing_table
    from supervise.stats.sessions import is_leftover

    screen, listed = Screen(terminal()), [row for row in rows if not is_leftover(row.overview, row.title)]
    table = listing_table(listed, limit, screen.width)
    screen.table(table, flexible=3, if_wide=("Harness", "Workers"))
    if more := len(listed) - len(table.rows):
        screen.say(f"and {more:,} more: --limit {len(listed)} shows them all", "dim")
    if leftovers := [row.overview for row in rows if is_leftover(row.overview, row.title)]:
        screen.say(leftovers_sentence(leftovers), "dim")
    if gone := sum(row.files == "gone" for row in rows):
        words = f"The files of {counted(gone, 'session')} are gone, and only the figures are left."
        screen.say(f"{words} `supervise keep` would have saved the text.", "dim")
    cost = cost_of([row.overview for row in rows])
    screen.say(f"Total: {counted(len(rows), 'session')}, costing {cost}.", "bold")
    screen.say(f"Times are on this machine's clock, now {datetime.now().astimezone():%Z (%z)}.", "dim")
    if on_terminal():
        screen.legend()
    if table.rows and is_for_a_person(kind):
        screen.command("The newest:", command_line("report", listed[0].session))
    emit(str(screen))
