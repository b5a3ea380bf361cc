"""A batch's files: `preds.json`, and `<instance>/<instance>.traj.json` beside it."""

import posixpath

from msgspec import Raw

from supervise.base.errors import SuperviseError
from supervise.base.lines import read_document
from supervise.base.measured import Unavailable
from supervise.readers.kit.artifacts import join, read_utf8
from supervise.readers.stores.base import Store

ENDINGS = (".traj.json", ".traj")
PREDICTIONS = "preds.json"


def stem_of(path: str) -> str:
    return posixpath.basename(path).removesuffix(".json").removesuffix(".traj")


def batch_of(trajectory: str) -> str:
    folder = posixpath.dirname(trajectory)
    return posixpath.dirname(folder) if posixpath.basename(folder) == stem_of(trajectory) else folder


def trajectory_in(store: Store, folder: str) -> str | None:
    """Of an instance's own folder."""
    paths = (join(folder, posixpath.basename(folder) + ending) for ending in ENDINGS)
    return next((path for path in paths if store.stamp(path)), None)


def predicted(store: Store, path: str) -> set[str]:
    """The instances of a `preds.json`. Without them the batch's size is unknown, so a damaged file is an error."""
    entries = read_document(read_utf8(store, path), store.ref(path), dict[str, Raw])
    if isinstance(entries, Unavailable):
        raise SuperviseError(f"Cannot list the batch's instances: {entries.unavailable}")
    return {key for key in entries if key}
