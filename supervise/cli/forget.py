"""`supervise forget`"""

import sys
from typing import TYPE_CHECKING

import click

from supervise.base.text import counted, one_line, shorten
from supervise.cli import options as shared
from supervise.cli.streams import emit, show_waiting, warn

if TYPE_CHECKING:
    from supervise.commands.forget import Known

_LISTED = 20


@click.command("forget", epilog=shared.examples("forget 5e551011", "forget --until 90d --yes"))
@click.argument("ids", metavar="[ID]...", nargs=-1)
@shared.together(shared.until("the sessions last active"), shared.harness, shared.cwd)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(ids: tuple[str, ...], until: int | None, harness: str | None, cwd: str | None, yes: bool) -> None:
    """Remove sessions from the logbook, for good.

    Their figures, their kept text and their entries in the hook's default log go, and the cache is emptied. A
    harness's own files are never touched. A session must meet all that you give.
    """
    from supervise.commands.forget import forget, to_forget

    if not (yes or (sys.stdin is not None and sys.stdin.isatty())) and (ids or harness or cwd or until is not None):
        raise click.UsageError("There is no terminal to ask on. Give --yes to forget without being asked.")
    sessions = to_forget(ids, until, harness, cwd, shared.settings_from({}))
    if not sessions:
        warn("No session matches, so nothing was removed.")
        return
    many = counted(len(sessions), "session")
    emit(f"This removes the figures, any kept text and the hook's log entries of {many}:\n")
    _list([" ".join(filter(None, (one.id, one.harness, one.cwd, _title(one)))) for one in sessions])
    if not (yes or _agrees()):
        emit("Nothing was removed.\n")
        return
    show_waiting()
    forget(sessions)
    emit(f"Forgot {many}.\n")
    if places := [one.still_at for one in sessions if one.still_at]:
        emit(f"The harness still has {counted(len(places), 'session')}, which a later look will record again:\n")
        _list(places)


def _title(session: "Known") -> str | None:
    return session.title and f'"{shorten(session.title, 60)}"'


def _list(lines: list[str]) -> None:
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    emit("".join(f"  {one_line(line)}\n" for line in (*lines[:_LISTED], *more)))


def _agrees() -> bool:
    try:
        return click.confirm("They cannot be had back. Go on?", err=True)
    except click.Abort:
        return False
