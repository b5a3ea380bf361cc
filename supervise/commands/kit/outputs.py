"""What a command is to write, and how that went."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.commands.kit.settings import Settings
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.watched import Inputs
from supervise.record.detail import RunDetail
from supervise.storage.guard import RefusedOutputError, is_same_file, refuse_inputs, refuse_output

T = TypeVar("T")


class Outputs(Struct, frozen=True, kw_only=True):
    writes: bool = True
    # None means each run's own folder.
    report_dir: str | None = None
    html: bool = False
    log: str | None = None
    # Whether a page is wanted on this machine, even if nothing else is written.
    opens: bool = False


class Finished(Struct, Generic[T]):
    """A failed write must fail the command, but only once the document has been shown."""

    document: T
    # The document's files less their ending; None if nothing was written.
    written: str | None = None
    page: str | None = None
    failures: list[str] = []
    # Gives a run's steps, which are worked out at the first call.
    detail: Callable[[], RunDetail] | None = None

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SuperviseError as error:
            self.failures.append(str(error))

    def checked(self) -> T:
        if self.failures:
            raise SuperviseError("; ".join(self.failures))
        return self.document


def protect(settings: Settings, outputs: Iterable[str | None], inputs: Iterable[object]) -> Settings:
    """Refuses an output that is a named input, or another output. The files of runs are checked as they are read."""
    paths = list(settings.execution.outputs)
    for path in filter(None, outputs):
        refuse_output(path)
        if any(is_same_file(path, other) for other in paths):
            raise RefusedOutputError(path, "it is named for two outputs. Give each its own file")
        paths.append(path)
    named = [os.fspath(name) for name in (*inputs, settings.reading.patch) if isinstance(name, str | os.PathLike)]
    refuse_inputs(paths, [*named, *settings.named_files])
    if workspace := settings.reading.ws:
        refuse_inputs(paths, map(str, Path(workspace).glob(".*/supervisor/**/*") if paths else ()))
    return replace(settings, execution=replace(settings.execution, outputs=tuple(paths)))


def existing_outputs(settings: Settings) -> dict[str | None, str]:
    """By stamp, which shows cheaply that an input is none of them, whatever links lie between."""
    return {stamp: path for path in settings.execution.outputs if (stamp := DISK.stamp(path))}


def refuse_files_read(outputs: dict[str | None, str], inputs: Inputs) -> None:
    for path, stamp in inputs.files.items():
        if stamp in outputs:
            refuse_inputs([outputs[stamp]], [path])
