"""The `supervise` command. Each subcommand parses, calls the library and prints; it imports only what it uses."""

import gc
import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

import supervise
from supervise.base.errors import SuperviseError, UsageError, cause
from supervise.cli.streams import warn

_COMMANDS = (
    "report",
    "round",
    "runs",
    "sessions",
    "usage",
    "watch",
    "collect",
    "diff",
    "compare",
    "history",
    "status",
    "export",
    "bundle",
    "hook",
)
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"supervise.cli.{cmd_name}").command if cmd_name in _COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(supervise.__version__, message="supervise %(version)s")
def commands() -> None:
    """What a tree of agents did, what it cost, and whether it worked.

    Start with `supervise report --last` for your latest agent session.

    Exit codes: 0 done, gaps included; 1 could not read or write; 2 wrong usage; 3 a gate failed.
    """


def run(arguments: list[str], environment: dict[str, str] | None = None) -> int:
    """The one place where a failure becomes an exit code. `environment` is for a program that the command runs."""
    if arguments[:1] == ["hook"]:
        from supervise.cli.hook import never_failing

        return never_failing(arguments[1:])
    try:
        return int(commands.main(arguments, "supervise", standalone_mode=False, obj=environment) or 0)
    except click.ClickException as error:
        error.show()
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
    code = run(sys.argv[1:], environment)
    # Or the interpreter would search everything for garbage as it leaves, for a tenth of a small report's time.
    gc.freeze()
    sys.exit(code)
