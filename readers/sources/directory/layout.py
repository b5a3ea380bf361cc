"""The signs of a run in a folder, and where its supervisor's folder is."""

from supervise.base.errors import SuperviseError
from supervise.base.findings import Note
from supervise.base.lines import read_document, read_lines
from supervise.base.measured import or_none
from supervise.base.text import encodable, listed
from supervise.base.times import instant
from supervise.parse.roots import unwrap
from supervise.readers.kit.artifacts import files_under, join, read_artifact
from supervise.readers.kit.places import REP_FOLDER
from supervise.readers.kit.sniffing import first_rows
from supervise.readers.source import ReadOptions, harnesses
from supervise.readers.stores.base import Listing, Store
from supervise.record.journal import Event
from supervise.record.run_files import State

JOURNALS = ("journal.jsonl", "spawn-journal.jsonl")
STATE_FOLDERS = (".loops", ".agent")
SIGNS_OF_AN_AGENT = {*JOURNALS, *STATE_FOLDERS, "failure.json", "oc.jsonl", "state.json", "ws"}
CELL_FILES = {*SIGNS_OF_AN_AGENT, "result.json", "judge.json", "driver.log", "verify.log", "brain.jsonl", "xdg"}
_ROUND_FOLDERS = ("runs", "arm-runs", "patches", "cells")
_PARTS_OF_A_RUN = {"ws", "workers", "blobs", "patches", "xdg", "node_modules"}
# From a round's folder down to a cell: arm-runs/<tag>/rep-<n>/runs/<iid>/<arm>.
_DEEPEST_RUN = 6
_TRANSCRIPTS_TRIED = 20


def holds_journal(listing: Listing) -> bool:
    return JOURNALS[0] in listing or JOURNALS[1] in listing or "failure.json" in listing


def holds_rounds(listing: Listing) -> bool:
    """Tells a round that happens to lie under some `runs/` folder from an instance or a cell."""
    return any(
        is_folder and (name in _ROUND_FOLDERS or REP_FOLDER.fullmatch(name)) for name, is_folder in listing.items()
    )


def is_stray(store: Store, folder: str, listing: Listing) -> bool:
    """Whether a folder's journal or failure.json is only a file that was left above other runs."""
    if "ws" in listing or not _other_folders(listing):
        return False
    journals = (join(folder, name) for name in JOURNALS if name in listing)
    if not holds_rounds(listing) and any(row.get("kind") for path in journals for row in first_rows(store, path, dict)):
        return False
    return _has_runs_below(store, folder, listing, _DEEPEST_RUN)


def _other_folders(listing: Listing) -> list[str]:
    return [name for name, is_folder in listing.items() if is_folder and name[0] != "." and name not in _PARTS_OF_A_RUN]


def _has_runs_below(store: Store, folder: str, listing: Listing, depth: int) -> bool:
    for name in _other_folders(listing) if depth else ():
        inside = store.list(path := join(folder, name)) or {}
        is_cell = path.split("/")[-3:-2] == ["runs"] and not CELL_FILES.isdisjoint(inside)
        if is_cell or holds_journal(inside) or _has_runs_below(store, path, inside, depth - 1):
            return True
    return False


def holds_sessions(store: Store, folder: str, options: ReadOptions) -> bool:
    """Tells a harness's folder that happens to lie under some `runs/` folder from a cell."""
    paths = files_under(store, folder, _DEEPEST_RUN)
    for source in harnesses():
        offered = [path for path in paths if path.endswith(source.file_endings)]
        if source.runs_in_files(store, offered[:_TRANSCRIPTS_TRIED], options):
            return True
    return False


def supervisor_folders(store: Store, workspace: str) -> list[str]:
    found = []
    for state_folder in STATE_FOLDERS:
        parent = join(workspace, f"{state_folder}/supervisor")
        found += [f"{parent}/{name}" for name, is_folder in (store.list(parent) or {}).items() if is_folder]
    return sorted(found)


def choose_supervisor(store: Store, folders: list[str], wanted: str | None, notes: list[Note]) -> str | None:
    names = [encodable(folder.rpartition("/")[2]) for folder in folders]
    if wanted in names:
        return folders[names.index(wanted)]
    if len(folders) < 2:
        return folders[0] if folders else None
    if wanted:
        raise SuperviseError(f"There is no supervisor {wanted}. Choose from: {', '.join(names)}.")
    last = max(reversed(range(len(folders))), key=lambda index: _started_at(store, folders[index]))
    others = listed(names[:last] + names[last + 1 :])
    notes.append(Note("several-supervisors", f"The workspace also holds {others}; {names[last]} started last"))
    return folders[last]


def _started_at(store: Store, folder: str) -> int:
    state = or_none(read_document(read_artifact(store, f"{folder}/state.json", ""), "", State))
    if state and (stamped := instant(state.started_at)) is not None:
        return stamped
    for name in JOURNALS:
        events = unwrap(read_lines(or_none(read_artifact(store, f"{folder}/{name}", name)) or b"", name, Event))
        if starts := [instant(event.at) or 0 for event in events if event.kind == "spawned" and not event.parent]:
            return min(starts)
    return 0
