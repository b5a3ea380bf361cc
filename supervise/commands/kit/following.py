"""A run that is read again and again while it is written."""

import os
import time
from functools import partial
from math import inf

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, reading
from supervise.base.measured import Unavailable
from supervise.commands.kit.loading import load, load_found, read_tree
from supervise.commands.kit.session_ids import gone_sessions
from supervise.commands.kit.settings import Settings
from supervise.readers.find.recognition import find_run, recognise
from supervise.readers.source import HARNESS_NAMES, Run
from supervise.readers.stores.base import Store
from supervise.readers.stores.disk import DISK, DiskStore, wal_of
from supervise.readers.stores.followed import FollowedStore
from supervise.record.tree import Tree

# How long until the run is read again although nothing shows a change.
_WHEN_UNSURE_SECONDS = 0.5
_AFTER_A_FAULT_SECONDS = 2
_OFF_THE_DISK_SECONDS = 5
# How long a file's replacement is worth a note.
_NEWS_SECONDS = 30


class Follower:
    """Raises SuperviseError if the source is no run."""

    def __init__(self, source: str, settings: Settings) -> None:
        self._source, self._settings = source, settings
        with reading(source):
            store, run = find_run(source, settings.reading, partial(gone_sessions, settings))
        # A trace that nobody named is not held on to, so that it shows when another joins it.
        is_named = not run.contents or source.endswith(f"#{run.session}")
        session = (run.session if is_named else None) or settings.reading.session
        self._path, self._options = run.path, replace(settings.reading, session=session)
        self.is_one_of_many = run.is_one_of_many
        has_files = store.on_disk and os.path.exists(run.path) and run.source != "logbook"
        self._begin(FollowedStore() if has_files else None)

    def _begin(self, store: FollowedStore | None) -> None:
        self._store = store
        self._files: set[str] = set()
        self._troubles: list[str] = []
        self._due = inf
        self._tree, self._is_new = self._read(), True

    @property
    def notes(self) -> list[str]:
        """What is wrong at the moment."""
        replaced = self._store.replaced if self._store else {}
        lately = [path for path, at in replaced.items() if time.monotonic() - at < _NEWS_SECONDS]
        return self._troubles + [f"{DISK.ref(path)} was replaced or shortened, and read afresh" for path in lately]

    def look(self) -> Tree | None:
        """The run's tree the first time and whenever it has changed, and otherwise None."""
        if time.monotonic() >= self._due or (self._store and self._store.has_changed()):
            self._renew()
        is_new, self._is_new = self._is_new, False
        return self._tree if is_new else None

    def _renew(self) -> None:
        """While the run cannot be read at all, what is known of it stands."""
        try:
            tree = self._read()
        except SuperviseError as error:
            self._troubles = self._vanished() or [str(error)]
            self._due = time.monotonic() + _AFTER_A_FAULT_SECONDS
            return
        is_unreadable = self._store and self._store.faulted and isinstance(tree.bundle.journal, Unavailable)
        if not is_unreadable and tree.bundle != self._tree.bundle:
            self._tree, self._is_new = tree, True

    def _read(self) -> Tree:
        if (store := self._store) is None:
            return self._read_off_the_disk()
        store.begin_reading()
        try:
            with reading(store.ref(self._path)):
                tree = self._read_from(store)
        finally:
            store.end_reading()
        store.forget_unused()
        self._files.update(path for path in store.needed if store.inputs.files.get(path))
        self._troubles = self._vanished() or _faults(store, tree)
        # A workspace that was named is read through a store of its own, so its changes do not show.
        is_unsure = store.may_be_behind or self._options.ws
        wait = _AFTER_A_FAULT_SECONDS if store.faulted else _WHEN_UNSURE_SECONDS if is_unsure else inf
        self._due = time.monotonic() + wait
        return tree

    def _read_off_the_disk(self) -> Tree:
        tree, _ = load(self._source, self._settings)
        self._troubles, self._due = [], time.monotonic() + _OFF_THE_DISK_SECONDS
        return tree

    def _read_from(self, store: FollowedStore) -> Tree:
        options = self._options
        # Found anew each time, as a worker's file may have joined it.
        if (run := recognise(store, self._path, options)) is None:
            raise SuperviseError(f"{store.ref(self._path)} holds no run at the moment")
        self.is_one_of_many = run.is_one_of_many
        if run.owns_folder or options.ledger:
            # These are read through stores of their own.
            for path in filter(None, (options.ledger, options.patch, options.opencode_db)):
                store.stamp(path)
                store.stamp(wal_of(store, path))
        return read_tree(store, run, options)

    def _vanished(self) -> list[str]:
        paths = sorted({self._path, *self._files}) if self._store else []
        return [f"{DISK.ref(path)} has vanished" for path in paths if not os.path.exists(path)]


class FoundFollower(Follower):
    """Of a run that a search found, with its place in its round and what the logbook holds of it."""

    def __init__(self, store: Store, run: Run, settings: Settings) -> None:
        self._found_in, self._run, self._settings = store, run, settings
        self._path, self._options = run.path, replace(settings.reading, session=run.session)
        self._begin(FollowedStore(store) if isinstance(store, DiskStore) and os.path.exists(run.path) else None)

    def _read_off_the_disk(self) -> Tree:
        return load_found(self._found_in, self._run, self._settings)

    def _read_from(self, store: FollowedStore) -> Tree:
        run = self._run
        if not os.path.exists(run.path):
            raise SuperviseError(f"{store.ref(run.path)} has vanished")
        # A worker's file may have joined it.
        anew = recognise(store, run.path, self._options) if run.source in HARNESS_NAMES else None
        if anew and anew.source == run.source:
            run = replace(run, members=tuple(dict.fromkeys((*run.members, *anew.members))))
        return load_found(store, run, self._settings)


def _faults(store: FollowedStore, tree: Tree) -> list[str]:
    if not store.faulted:
        return []
    if isinstance(journal := tree.bundle.journal, Unavailable):
        return [journal.unavailable]
    return store.failures or [f"a file of {tree.bundle.run_ref} cannot be read at the moment"]
