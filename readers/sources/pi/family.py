"""The `pi-subagents` extension keeps each worker's session in a folder that is named for its parent's file."""

import re
from collections.abc import Collection, Iterable
from posixpath import dirname

from supervise.readers.kit.artifacts import files_under
from supervise.readers.kit.compression import TRANSCRIPT_ENDINGS, plain_name
from supervise.readers.stores.base import Store


def own_folder(path: str) -> str:
    return plain_name(path).removesuffix(".jsonl")


def file_name(path: str) -> str:
    """The same on any machine, and whether the file is packed or not."""
    return plain_name(path).replace("\\", "/").rpartition("/")[2]


def path_end(path: str) -> tuple[str, ...]:
    """Enough to tell a worker's file, even after its folders were moved."""
    return tuple(own_folder(path.replace("\\", "/")).split("/")[-3:])


def is_in_run_folder(path: str) -> bool:
    """As a worker's file is, wherever the extension was told to put it."""
    return re.search(r"/run-\d+/[^/]+$", path.replace("\\", "/")) is not None


def lies_in(path: str, folders: Collection[str]) -> bool:
    while path != (path := dirname(path)):
        if path in folders:
            return True
    return False


def files_below(store: Store, copies: Iterable[str]) -> list[str]:
    """The files that may be the sessions of a session's workers, and of theirs."""
    folders = {own_folder(path) for path in copies if path.endswith(TRANSCRIPT_ENDINGS)}
    found = (path for folder in folders for path in files_under(store, folder))
    return sorted(path for path in found if path.endswith(TRANSCRIPT_ENDINGS))
