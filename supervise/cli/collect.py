"""`supervise collect`"""

import os
from collections.abc import Mapping

import click

from supervise.base.errors import SuperviseError
from supervise.cli import options as shared
from supervise.cli.showing import print_document
from supervise.cli.streams import warn

_OTLP_PORT = 4318


@click.command(
    "collect",
    epilog=shared.examples("collect -o traces.jsonl -- python agent.py"),
    context_settings={"allow_interspersed_args": False},
)
@click.argument("program", nargs=-1, metavar="[-- COMMAND...]")
@click.option("-o", "--output", required=True, metavar="FILE", help="Append the traces to this file.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"The port to listen on, at 127.0.0.1. Default: a free one with COMMAND, else {_OTLP_PORT}.",
)
@click.pass_obj
def command(environment: Mapping[str, str] | None, program: tuple[str, ...], output: str, port: int | None) -> int:
    """Receive a program's OpenTelemetry traces, and report on them.

    This runs COMMAND with the OTEL_EXPORTER_OTLP_* variables set so that its traces come here, and exits with COMMAND's
    exit code. Without COMMAND it listens until Ctrl-C. Give FILE to `supervise report` afterwards, or to `supervise
    watch` meanwhile.
    """
    from supervise.commands.collect import CannotRunError, collect_from, collect_until_stopped, report_on

    # In one process: the runs are all in one file, and the server's threads rule out a fork.
    settings = shared.settings_from({"jobs": 1}, quiet=True, saves_results=False)
    try:
        if program:
            intake, code = collect_from(
                program, os.environ if environment is None else environment, output, port or 0, warn
            )
        else:
            intake, code = collect_until_stopped(output, _OTLP_PORT if port is None else port, warn), 0
    except CannotRunError as error:
        warn(f"Error: {error}")
        return error.exit_code
    try:
        if document := report_on(intake, output, settings, warn):
            print_document(document, None)
    except SuperviseError as error:
        warn(f"Error: {error}")
        return code or 1
    return code or int(bool(intake.unwritten))
