"""`supervise hook`"""

import os
import sys
from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause
from supervise.cli import options as shared
from supervise.cli.showing import print_document
from supervise.cli.streams import emit, warn
from supervise.commands.kit.settings import Settings
from supervise.readers.find.recognition import paths_in_payload
from supervise.storage.files import append_whole
from supervise.storage.folders import hook_log
from supervise.storage.guard import RefusedOutputError


@click.command(
    "hook",
    epilog=shared.examples("hook runs/task-1/baseline --log runs.log"),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.argument("run", required=False)
@click.option("--keep", "keeps", is_flag=True, help="Also copy the session's files, as `supervise keep` does.")
@shared.together(shared.document_format, shared.writing, shared.quiet, shared.run_reading)
def command(run: str | None, kind: str | None, quiet: bool, keeps: bool, **options: Any) -> None:
    """Report on a run from a script or a hook, and always exit 0.

    This is `supervise report` for the end of another program, which it must not fail. An error becomes one line that
    begins "RUN-REPORT failed for", which is printed and logged.

    Without RUN, it reads the JSON that Claude Code, Codex, Gemini CLI or Copilot CLI gives a hook, from standard input
    or the last argument. It then prints nothing, and appends to --log, or else to hook.log in $XDG_STATE_HOME/supervise
    (by default ~/.local/state/supervise).
    """
    from supervise.commands.report import report_run

    outputs, paths = shared.take_outputs(options), [run or ""]
    if _takes_payload(run):
        is_piped = sys.stdin is not None and not sys.stdin.isatty()
        paths = paths_in_payload(os.fsencode(run) if run else sys.stdin.buffer.read() if is_piped else b"")
        outputs = replace(outputs, log=outputs.log or (hook_log() if outputs.writes else None))
    settings = shared.settings_from(options, quiet=True, saves_results=outputs.writes)
    if keeps and (settings.reading.no_text or not outputs.writes):
        raise click.UsageError("--keep writes a session's whole text, so it cannot go with --no-text or --no-write.")
    for path in paths:
        # First, so that a session is kept even if it cannot be reported.
        failures = _keep(path, settings) if keeps else []
        done = report_run(path, settings, outputs, records=outputs.writes)
        done.failures += failures
        if not (quiet or _takes_payload(run)):
            print_document(done.document, kind or "headline", detail=done.detail)
        done.checked()


def _keep(path: str, settings: Settings) -> list[str]:
    from supervise.commands.keep import keep_session_at

    try:
        return keep_session_at(path, settings).failures
    except SuperviseError as error:
        return [str(error)]


def _takes_payload(run: str | None) -> bool:
    return run is None or run.startswith('{"')


def never_failing(arguments: list[str]) -> int:
    try:
        command.main(arguments, "supervise hook", standalone_mode=False)
    except BaseException as error:
        with suppress(BaseException):
            _log_failure(arguments, error)
    return 0


def _log_failure(arguments: list[str], error: BaseException) -> None:
    """Even when the arguments are what is wrong, as much of them as makes sense says where to log."""
    from supervise.render.run.headline import failure_line

    understood = command.make_context(
        "hook", list(arguments), resilient_parsing=True, ignore_unknown_options=True, allow_extra_args=True
    )
    words = [word for word in (understood.params.get("run"), *understood.args) if isinstance(word, str)]
    # What follows an unknown option may be its value, so the run is a word that names something, or else the last.
    words = [word for word in reversed(words) if not word.startswith("-")]
    run = next(filter(os.path.exists, words), words[0] if words else None)
    why = error.format_message() if isinstance(error, click.ClickException) else cause(error)
    line = failure_line("the hook's payload" if run is None or _takes_payload(run) else run, why)
    with suppress(SuperviseError):
        (warn if _takes_payload(run) else emit)(line)
    log = None if isinstance(error, RefusedOutputError) else understood.params.get("log")
    if log := log or (hook_log() if _takes_payload(run) else None):
        append_whole(log, line)
