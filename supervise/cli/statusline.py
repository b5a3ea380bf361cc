"""`supervise statusline`"""

import sys
from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause
from supervise.base.lines import as_utf8, decode_or
from supervise.base.secrets import mask
from supervise.cli import options as shared
from supervise.cli.streams import emit
from supervise.render.statusline import failure_part


@click.command(
    "statusline",
    epilog=shared.examples("statusline < status.json"),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@shared.no_write
@shared.together(shared.prices, shared.no_text)
def command(**options: Any) -> None:
    """Print one line on a session, for Claude Code's status line.

    It reads Claude Code's JSON from standard input, and prints the session's cost with all its workers, how many are
    live or failed, the worst finding and the plan's limits. It always exits 0. In ~/.claude/settings.json:

    \b
      "statusLine": {"type": "command", "command": "supervise statusline"}
    """
    from supervise.commands.statusline import status_line

    is_piped = sys.stdin is not None and not sys.stdin.isatty()
    payload = decode_or(as_utf8(sys.stdin.buffer.read() if is_piped else b""), dict[str, Any], {})
    settings = shared.settings_from(options, quiet=True)
    emit(status_line(payload, replace(settings, execution=replace(settings.execution, is_frequent=True))) + "\n")


def never_failing(arguments: list[str]) -> int:
    try:
        command.main(arguments, "supervise statusline", standalone_mode=False)
    except BaseException as error:
        why = error.format_message() if isinstance(error, click.ClickException) else cause(error)
        with suppress(SuperviseError):
            emit(failure_part(mask(why)) + "\n")
    return 0
