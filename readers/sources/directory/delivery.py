"""A run's delivered patch, which lies outside its folder."""

import os

from supervise.base.measured import absent, is_broken
from supervise.readers.kit.artifacts import join, read_artifact
from supervise.readers.kit.places import Place
from supervise.readers.stores import locate
from supervise.readers.stores.base import Store
from supervise.record.bundle import Artifact


def find_patch(
    store: Store, run: str, place: Place, recorded: str | None, given: str | None
) -> tuple[Artifact, str | None]:
    """The patch and where it was found."""
    if given:
        store, path = locate(given)
        return read_artifact(store, path, store.ref(path)), store.ref(path)
    patches = None if place.out is None else join(place.out, "patches")
    usual = f"{place.instance_id}.{str(place.arm).lower()}.patch"
    candidates = []
    if recorded and patches:
        candidates.append(f"{patches}/{_file_name(recorded)}")
    if recorded and store.on_disk:
        candidates.append(os.path.join(run, recorded))
    if patches and usual == _file_name(usual):
        candidates.append(f"{patches}/{usual}")
    unreadable = None
    for path in dict.fromkeys(candidates):
        patch = read_artifact(store, path, f"the patch {_file_name(store.ref(path))}")
        if isinstance(patch, bytes):
            return patch, store.ref(path)
        if is_broken(patch):
            # A folder under a patch's name is passed over. A file that is there and unreadable must not be.
            if _is_file(store, path):
                return patch, None
            unreadable = patch
    nothing = absent(f"the delivered patch (patches/{_file_name(recorded or usual)})")
    return nothing if unreadable is None else unreadable, None


def _is_file(store: Store, path: str) -> bool:
    try:
        return store.stamp(path) is not None
    except OSError:
        return True


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]
