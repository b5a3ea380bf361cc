"""`supervise keep`"""

from typing import Any

import click

from supervise.base.command_lines import command_line
from supervise.base.errors import SuperviseError
from supervise.base.text import counted, listed
from supervise.cli import options as shared
from supervise.cli.streams import emit, warn


@click.command("keep", epilog=shared.examples("keep", "keep --since 7d --cwd ."))
@click.argument("ids", metavar="[ID]...", nargs=-1)
@shared.together(shared.session_filters, shared.quiet)
def command(ids: tuple[str, ...], quiet: bool, **wanted: Any) -> None:
    """Copy sessions' files into the logbook, to outlive the originals.

    This keeps the whole text of this machine's sessions, or of those with these ids: compressed, with any secrets in
    it, and for your eyes only. Run it again to add what has changed. `supervise forget` removes a session.
    """
    from supervise.commands.keep import keep_sessions, to_keep
    from supervise.commands.kit.local_sessions import SessionFilter

    found = to_keep(ids, SessionFilter(**wanted), shared.settings_from({}, quiet=quiet))
    if not found:
        if not quiet:
            warn("No session with files was found, so nothing was kept.")
        return
    kept = keep_sessions(found)
    if kept.sessions and not quiet:
        news = f"Copied {counted(kept.files_copied, 'file')} of {counted(kept.changed, 'session')}."
        emit(f"Kept {counted(kept.sessions, 'session')} in {kept.folder}\n")
        emit(f"{news}\n" if kept.changed else "Nothing has changed since the last time.\n")
        emit(f"They stay listed when their files go: {command_line('sessions', None)}\n")
    if kept.files_shorter:
        warn(f"Not copied: {counted(kept.files_shorter, 'file')} that became shorter. The longer copies stay.")
    if kept.failures:
        raise SuperviseError(f"Not everything was kept. {listed(kept.failures)}")
