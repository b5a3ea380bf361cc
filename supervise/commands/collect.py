"""Traces received into a file, and the report on them."""

import signal
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause
from supervise.base.measured import floored, known_part
from supervise.base.text import counted, encodable
from supervise.commands.kit.settings import Settings
from supervise.server.intake.environment import notes_on, pointed_at
from supervise.server.intake.keeping import Intake
from supervise.server.intake.server import receiving
from supervise.server.listening import listen
from supervise.server.waiting import run_command, wait_for_signal
from supervise.storage.trace_file import TraceFile

if TYPE_CHECKING:
    from supervise.documents.report import Report
    from supervise.documents.rollup import Rollup

Warn = Callable[[str], None]

# Exit codes as shells give them.
_NOT_RUNNABLE, _NOT_FOUND, _KILLED = 126, 127, 128
_LACKING = "the file lacks some of the spans that were sent"
_MANUAL = "docs/guide/tracing.md has the lines for each framework."


class CannotRunError(SuperviseError):
    def __init__(self, program: str, error: OSError) -> None:
        is_missing = isinstance(error, FileNotFoundError)
        super().__init__(
            f"Cannot run {encodable(program)}: {'there is no such command' if is_missing else cause(error)}"
        )
        self.exit_code = _NOT_FOUND if is_missing else _NOT_RUNNABLE


@contextmanager
def _receiving(path: str, port: int, warn: Warn) -> Iterator[tuple[str, Intake]]:
    # The port comes first, so that one in use leaves no file behind.
    with listen(port) as listener, receiving(listener, intake := Intake(TraceFile(path), warn)):
        yield listener.url, intake


def collect_until_stopped(path: str, port: int, warn: Warn) -> Intake:
    with _receiving(path, port, warn) as (url, intake):
        wait_for_signal(lambda: warn(f"Listening on {url} until Ctrl-C. Spans go to {encodable(path)}."))
    return intake


def collect_from(
    command: Sequence[str], environment: Mapping[str, str], path: str, port: int, warn: Warn
) -> tuple[Intake, int]:
    """What came, and the command's exit code."""
    with _receiving(path, port, warn) as (url, intake):
        for note in notes_on(environment):
            warn(f"Note: {note}")
        try:
            code = run_command(command, pointed_at(url, environment))
        except OSError as error:
            raise CannotRunError(command[0], error) from None
    if code < 0:
        warn(
            f"The command was ended by signal {-code} ({signal.strsignal(-code)}). Spans that it had not sent are lost."
        )
    return intake, code if code >= 0 else _KILLED - code


def report_on(intake: Intake, path: str, settings: Settings, warn: Warn) -> "Report | Rollup | None":
    """Of the runs that came just now, whatever else the file holds. If none came, it warns of the likely cause."""
    if lost := intake.refused + len(intake.unwritten):
        warn(f"Warning: {counted(lost, 'request')} could not be kept, so the figures are floors.")
    if intake.unrecorded_loss:
        warn(f"Warning: {encodable(path)} could not be marked as lacking spans.")
    if intake.was_moved:
        warn(f"Warning: {encodable(path)} was moved or emptied, so it lacks the earlier spans.")
    if intake.unrecorded_loss or intake.is_file_gone:
        return None
    if not intake.spans:
        if not lost:
            warn(
                "No span came. The program probably has no tracer provider with an OTLP exporter for HTTP, "
                f"or its framework's tracing is off, or it ended before it flushed. {_MANUAL}"
            )
        return None
    from supervise.readers.find.discovery import find_runs

    store, root, found = find_runs(path, replace(settings.reading, with_loose_spend=True))
    held = [run for run in found if not run.is_loose_spend]
    runs = [run for run in held if run.session in intake.trace_ids]
    if not runs:
        warn(
            f"{counted(intake.spans, 'span')} came, but no agent among them, and no trace of several model calls. "
            f"The framework's instrumentation is probably off. {_MANUAL}"
            + (" `supervise usage` counts its lone calls." if len(found) > len(held) and not lost else "")
        )
        return None
    if others := len(held) - len(runs):
        warn(f"Note: {encodable(path)} also holds {counted(others, 'other run')}. `supervise round` reports on all.")
    if len(runs) == 1:
        from supervise.commands.kit.analysis import analyse
        from supervise.commands.kit.loading import read_tree

        return analyse(read_tree(store, runs[0], settings.reading), settings)
    from supervise.commands.kit.jobs import Job
    from supervise.commands.kit.loose_spend import without_loose_spend
    from supervise.commands.kit.results import cells_of
    from supervise.stats.instances import with_places

    cells = with_places(cells_of(Job(store, root, settings), runs)[0], store.ref(root))
    from supervise.stats.rollups import roll_up_cells

    # Lone calls are not told apart by when they came, so they count only where the summary is of the whole file.
    loose = [] if others else without_loose_spend(Job(store, root, settings), found)[1]
    rollup = roll_up_cells(cells, None, None, loose=loose)
    if intake.was_moved or lost:
        floor = floored(known_part(rollup.all_in_usd_total), [_LACKING])
        return rollup.model_copy(update={"all_in_usd_total": floor})
    return rollup
