"""The `supervise` command. Each subcommand parses, calls the library and prints; it imports only what it uses."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

import supervise
from supervise.base.errors import SuperviseError, UsageError, cause
from supervise.base.secrets import mask
from supervise.base.text import printable_lines
from supervise.cli.streams import warn
from supervise.cli.typed import remember

_GROUPS = {
    "See what happened": ("view", "report", "show", "watch", "diff"),
    "Spend less": ("usage", "profile", "statusline"),
    "Keep and find sessions": ("sessions", "search", "keep", "forget"),
    "Judge a benchmark": ("round", "runs", "compare", "history", "status"),
    "Get runs in and out": ("collect", "hook", "export", "bundle"),
}
_COMMANDS = [name for names in _GROUPS.values() for name in names]
_EXIT_CODES = """\b
Exit codes:
  0  done, even if some figures are unknown
  1  something could not be read or written
  2  wrong usage
  3  a check that you asked for failed, such as --require or --max-usd"""
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"supervise.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command:
            remember(ctx, command, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for heading, names in _GROUPS.items():
            found = [(name.ljust(width), self.get_command(ctx, name)) for name in names]
            with formatter.section(heading):
                formatter.write_dl([(name, one.get_short_help_str(limit=80)) for name, one in found if one])


@click.group(cls=_Commands, epilog=_EXIT_CODES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(supervise.__version__, message="supervise %(version)s")
def commands() -> None:
    """What a tree of agents did, what it cost, and whether it worked.

    A run is one supervisor agent and the workers (subagents) that it started. A session of Claude Code or Codex is one
    run, and so is an attempt at a benchmark's task. A round is many runs.

    Start with `supervise view`, or with `supervise report --last` for your latest session. `supervise COMMAND --help`
    has options and examples.
    """


def run(arguments: list[str], environment: dict[str, str] | None = None) -> int:
    """The one place where a failure becomes an exit code. `environment` is for a program that the command runs."""
    if arguments[:1] == ["hook"]:
        from supervise.cli.hook import never_failing

        return never_failing(arguments[1:])
    if arguments[:1] == ["statusline"]:
        from supervise.cli import statusline

        return statusline.never_failing(arguments[1:])
    try:
        return int(commands.main(arguments, "supervise", standalone_mode=False, obj=environment) or 0)
    except click.ClickException as error:
        # It may quote an argument.
        error.show(words := io.StringIO())
        click.echo(printable_lines(mask(words.getvalue())), err=True, nl=False)
        return error.exit_code
    except (click.Abort, KeyboardInterrupt):
        warn("Interrupted.")
        return _INTERRUPTED
    except (SuperviseError, OSError) as error:
        warn(f"Error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except MemoryError:
        warn("Error: there is not enough memory for this input")
        return 1
    except Exception as error:
        if os.environ.get("SUPERVISE_DEBUG"):
            raise
        warn(f"Error: a fault in supervise ({type(error).__name__}: {cause(error)}). SUPERVISE_DEBUG=1 shows where.")
        return 1


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise KeyboardInterrupt


def main() -> NoReturn:
    # Little that a command makes is cyclic garbage, and looking for it takes a tenth of the time.
    gc.set_threshold(200_000, 50, 50)
    environment = dict(os.environ)
    # Looking for plugins takes time, and one that is found may send what is validated elsewhere.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    # So that a job that is cancelled clears up its drafts and scratch folders too.
    signal.signal(signal.SIGTERM, _interrupt)
    # Spares the interpreter its last search for garbage, which takes 20 to 40 ms.
    atexit.register(gc.freeze)
    sys.exit(run(sys.argv[1:], environment))
