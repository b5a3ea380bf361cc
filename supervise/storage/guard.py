"""Keeps outputs off what must not be lost: inputs, databases and the folders of harnesses."""

import os
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from supervise.base.errors import SuperviseError
from supervise.base.text import encodable
from supervise.readers.source import ReadOptions, harnesses
from supervise.readers.stores import is_url
from supervise.readers.stores.base import is_sqlite
from supervise.readers.stores.disk import DISK

EXPORT_APPLICATION_ID = 0x53505658


class RefusedOutputError(SuperviseError):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"Cannot write {encodable(path)}: {why}")


def refuse_place(path: str, *, is_folder: bool = False) -> None:
    """For anything that is to be written on this machine, whether or not it exists."""
    if is_url(path):
        raise RefusedOutputError(f"{path.partition('://')[0]}:// URLs here", "name a local file")
    real = Path(os.path.realpath(path))
    folder = real if is_folder else real.parent
    for source in harnesses():
        for home in map(Path, source.homes()):
            # The folder above holds its settings too, unless the user has pointed it at a folder of their own.
            is_own = home.parent.name.startswith(".") or home.parent.name == source.name
            is_beside = is_own and folder == Path(os.path.realpath(home.parent))
            is_in_a_copy = is_own and f"/{home.parent.name}/{home.name}/" in f"{real.as_posix()}/"
            if is_beside or is_in_a_copy or real.is_relative_to(os.path.realpath(home)):
                raise RefusedOutputError(
                    path, f"it is in a folder of {source.name}, which is only ever read. Name another place"
                )


def refuse_output(path: str) -> None:
    """For a file that the user named. Whatever the command reads, it is no session and no database of another's."""
    refuse_place(path)
    with suppress(OSError):
        if is_sqlite(DISK, path.removesuffix("-wal")):
            if not _is_export(path):
                raise RefusedOutputError(
                    path, "it is a history, or a database that supervise did not write. Name another file"
                )
        elif os.path.isfile(path):
            for source in harnesses():
                if source.recognise(DISK, os.path.abspath(path), ReadOptions()):
                    raise RefusedOutputError(path, f"it is {source.description}. Name another file")


def _is_export(path: str) -> bool:
    import sqlite3

    uri = f"{Path(path).absolute().as_uri()}?immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as connection:
        return bool(connection.execute("pragma application_id").fetchone()[0] == EXPORT_APPLICATION_ID)
    return False


def refuse_inputs(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """An input may go on inside a file: `out.zip/runs/a/SUP`, or `store.db#session`."""
    files = {file for name in inputs for file in (name, name.rpartition("#")[0], *map(str, Path(name).parents))}
    for output in outputs:
        if any(is_same_file(output, file) for file in files if file):
            raise RefusedOutputError(output, "this command reads it. Name another file")


def is_same_file(one: str, other: str) -> bool:
    """Links count, and so do two names of a file that is yet to be made. Folders and devices do not."""
    if os.path.exists(one):
        return os.path.isfile(one) and os.path.exists(other) and os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
