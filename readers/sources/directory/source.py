"""Which folders are runs."""

from supervise.base.errors import SuperviseError
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.ledger import open_ledger
from supervise.readers.kit.places import place_of
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.source import ReadOptions, Run, Source, built_in
from supervise.readers.sources.directory.layout import (
    CELL_FILES,
    JOURNALS,
    SIGNS_OF_AN_AGENT,
    STATE_FOLDERS,
    holds_journal,
    holds_rounds,
    holds_sessions,
    is_stray,
    supervisor_folders,
)
from supervise.readers.sources.directory.reader import DirectoryReader, worker_sessions
from supervise.readers.stores import locate
from supervise.readers.stores.base import Listing, Store
from supervise.record.bundle import Bundle
from supervise.record.journal import Event

_HARNESS_FOLDERS = ("projects", "sessions")


def _is_of_a_harness(store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions) -> bool:
    """Whether what lies where a cell would is a folder of sessions, or one that a harness keeps beside it."""
    if options.reader or not CELL_FILES.isdisjoint(listing):
        return False
    beside = [f"{folder.rpartition('/')[0]}/{name}" for name in _HARNESS_FOLDERS if name in (parent or ())]
    return any(holds_sessions(store, path, options) for path in (*beside, *([folder] if listing else [])))


def _may_hold_traces(folder: str, listing: Listing) -> bool:
    """Whether it is a cell with no agent's own files, and with a file that no runner writes."""
    if not SIGNS_OF_AN_AGENT.isdisjoint(listing) or place_of(folder).out is None:
        return False
    return any(not (is_folder or name in CELL_FILES) for name, is_folder in listing.items())


class DirectorySource(Source):
    description = "a runs/<instance>/<arm> folder, or one with a journal or failure.json"

    def prepare(self, options: ReadOptions) -> ReadOptions:
        if options.ledger:
            open_ledger(options.ledger, options.ledger_stamp)
        if options.ws and (given := locate(options.ws))[0].list(given[1]) is None:
            raise SuperviseError(f"Cannot read {options.ws}: there is no such folder")
        return options

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        folder, _, name = path.rpartition("/")
        if name in JOURNALS and store.stamp(path):
            path = folder
        listing = store.list(path)
        if listing is None:
            return None
        if options.reader or (options.ws and not holds_rounds(listing)):
            return Run(self.name, path, owns_folder=True)
        is_run = (
            holds_journal(listing)
            or "oc.jsonl" in listing
            or (
                place_of(path).out is not None
                and (
                    "ws" in listing
                    or not (holds_rounds(listing) or _is_of_a_harness(store, path, listing, None, options))
                )
            )
            or ("state.json" in listing and ("workers" in listing or folder.endswith("/supervisor")))
            or ("ws" in listing and ("driver.log" in listing or supervisor_folders(store, join(path, "ws"))))
            or (any(name in listing for name in STATE_FOLDERS) and supervisor_folders(store, path))
        )
        if not is_run:
            return None
        traced = _may_hold_traces(path, listing) and built_in("otel").recognise(store, path, options)
        return traced or self._run(path, listing)

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        # A cell is known by its parent. Where the search began, only the folder itself can tell.
        is_cell = folder.split("/")[-3:-2] == ["runs"] and (
            bool(listing) and not holds_rounds(listing)
            if parent is None
            else not (holds_rounds(parent) or folder.rpartition("/")[2].startswith("."))
        )
        try:
            is_run = (
                (is_cell and not _is_of_a_harness(store, folder, listing, parent, options))
                or (holds_journal(listing) and not is_stray(store, folder, listing))
                or ("ws" in listing and supervisor_folders(store, join(folder, "ws")))
            )
        except OSError:
            # Its report says what could not be read.
            is_run = True
        if not is_run:
            return None
        if not options.reader and _may_hold_traces(folder, listing):
            files = [join(folder, name) for name, is_folder in listing.items() if not (is_folder or name in CELL_FILES)]
            traces = built_in("otel").runs_in_files(store, files, options)
            if not all(trace.is_loose_spend for trace in traces):
                return traces
        return [self._run(folder, listing)]

    def names_for(self, store: Store, path: str) -> list[str]:
        events = (event for row in first_rows(store, path, Event) for event in row.events or [row.event or row])
        return [JOURNALS[0]] if any(event.kind == "spawned" for event in events) else []

    def _run(self, path: str, listing: Listing) -> Run:
        return Run(self.name, path, owns_folder=True, is_guess=SIGNS_OF_AN_AGENT.isdisjoint(listing))

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        return DirectoryReader(store, run.path, store.list(run.path) or {}, options).read()

    worker_sessions = staticmethod(worker_sessions)
