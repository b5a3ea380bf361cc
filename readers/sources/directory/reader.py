"""Gathers the artifacts of a run that is a folder."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.findings import Note
from supervise.base.lines import read_document
from supervise.base.measured import Measured, Unavailable, absent, is_broken, missing, or_none
from supervise.base.text import encodable
from supervise.readers.kit.artifacts import join, list_folder, read_folder, read_many, unreadable
from supervise.readers.kit.ledger import find_verdict
from supervise.readers.kit.places import Place, place_of
from supervise.readers.source import ReadOptions, Run
from supervise.readers.sources.directory.delivery import find_patch
from supervise.readers.sources.directory.layout import (
    JOURNALS,
    choose_supervisor,
    holds_journal,
    supervisor_folders,
)
from supervise.readers.stores import locate
from supervise.readers.stores.base import Listing, Store
from supervise.record.bundle import Artifact, Bundle, Folder, StoredSession
from supervise.record.run_files import LoopsResult
from supervise.record.tree import Tree

_CELL_FILES = ("result.json", "judge.json", "driver.log", "brain.jsonl", "oc.jsonl")
_SOLO_SIGNS = ("oc.jsonl", "oc.err", "prompt.txt")
_SUPERVISOR_FILES = (*JOURNALS, "state.json", "brain.jsonl", "coordination-log.jsonl", "result.json", "failure.json")


class _Folder(Struct):
    """A listed folder, with those of the wanted files that it holds."""

    store: Store
    path: str
    listing: Listing
    files: dict[str, Artifact]

    def __getitem__(self, name: str) -> Artifact:
        return self.files[name] if name in self.files else absent(name)

    def subfolder(self, name: str, endings: tuple[str, ...]) -> Folder:
        if name.partition("/")[0] not in self.listing:
            return absent(f"{name}/")
        return read_folder(self.store, join(self.path, name), f"{name}/", endings)


def _open(store: Store, path: str, listing: Listing, wanted: tuple[str, ...]) -> _Folder:
    return _Folder(store, path, listing, read_many(store, path, [name for name in wanted if name in listing]))


class DirectoryReader(Struct):
    store: Store
    path: str
    listing: Listing
    options: ReadOptions

    def read(self) -> Bundle:
        cell = _open(self.store, self.path, self.listing, _CELL_FILES)
        place, ref = place_of(self.path), self.store.ref(self.path)
        is_cell = self._is_cell(place)
        notes: list[Note] = []
        result = or_none(read_document(cell["result.json"], "", LoopsResult)) or LoopsResult()
        supervisor = self._supervisor(notes)
        if isinstance(supervisor, _Folder):
            artifacts = _supervised(supervisor, cell, is_cell=is_cell)
        elif not is_broken(supervisor) and self._is_solo(result.arm or place.arm):
            from supervise.readers.sources.opencode.solo import solo_artifacts

            artifacts = solo_artifacts(cell["oc.jsonl"], ref, result.model, notes)
        else:
            artifacts = dict.fromkeys(("journal", "state", "worker_files"), supervisor)
            artifacts |= {"harness": "loops", "brain_log": cell["brain.jsonl"], "driver_log": cell["driver.log"]}
        if is_cell:
            artifacts["result"] = cell["result.json"]
        named = replace(place, instance_id=result.iid or place.instance_id, arm=result.arm or place.arm)
        if "judge.json" in self.listing or self.options.ledger or is_cell:
            is_solo = artifacts.get("kind") == "solo"
            verdict = find_verdict(ref, named, cell["judge.json"], self.options, notes, is_solo=is_solo)
            artifacts["judge"], artifacts["judge_source"] = verdict
        if self.options.patch or is_cell:
            patch = find_patch(self.store, self.path, named, result.patch_path, self.options.patch)
            artifacts["patch"], artifacts["patch_ref"] = patch
        return Bundle(
            run_ref=ref,
            instance_id=named.instance_id,
            arm=named.arm,
            rep=place.rep,
            tag=place.tag,
            root_id=self.options.supervisor,
            notes=tuple(notes),
            stored_sessions=self._stored_sessions(),
            **artifacts,
        )

    def _is_cell(self, place: Place) -> bool:
        """Whether a runner wrote around the run, so that a result, a verdict and a patch are to be expected."""
        return place.out is not None or "ws" in self.listing or "oc.jsonl" in self.listing

    def _is_solo(self, arm: str | None) -> bool:
        if "driver.log" in self.listing:
            return False
        return any(name in self.listing for name in _SOLO_SIGNS) or (bool(self.listing) and str(arm).lower() == "solo")

    def _supervisor(self, notes: list[Note]) -> _Folder | Unavailable:
        store, options = self.store, self.options
        if options.ws:
            store, workspace = locate(options.ws)
        elif holds_journal(self.listing) or "state.json" in self.listing:
            return _open(store, self.path, self.listing, _SUPERVISOR_FILES)
        else:
            workspace = join(self.path, "ws") if "ws" in self.listing else self.path
        try:
            path = choose_supervisor(store, supervisor_folders(store, workspace), options.supervisor, notes)
        except OSError as error:
            return unreadable("the supervisor's folder", error)
        if path is None:
            return absent("the supervisor's folder (ws/.loops/supervisor/<id> or ws/.agent/supervisor/<id>)")
        listing = list_folder(store, path, "the supervisor's folder")
        return listing if isinstance(listing, Unavailable) else _open(store, path, listing, _SUPERVISOR_FILES)

    def _stored_sessions(self) -> list[StoredSession] | Unavailable:
        """Empty where there is a store for `worker_sessions` to search."""
        options = self.options
        if options.no_opencode:
            return missing("--no-opencode was given")
        has_store = options.opencode_db or "xdg" in self.listing or (self.store.on_disk and options.user_stores)
        return [] if has_store else missing("no opencode store was found")


def worker_sessions(store: Store, run: Run, tree: Tree, options: ReadOptions) -> Measured[list[StoredSession]] | None:
    if isinstance(tree.bundle.stored_sessions, Unavailable):
        return None
    from supervise.readers.sources.opencode.workers import find_stored_sessions

    return find_stored_sessions(tree, store, run.path, options)


def _supervised(supervisor: _Folder, cell: _Folder, *, is_cell: bool) -> dict[str, Any]:
    held = supervisor.listing
    is_runtime = JOURNALS[0] not in held and (JOURNALS[1] in held or "failure.json" in held)
    is_in_workspace = supervisor.path != cell.path or "/supervisor/" in supervisor.path
    is_loops = not is_runtime and (is_in_workspace or "state.json" in held)
    name = JOURNALS[is_runtime]
    artifacts: dict[str, Any] = {"journal": supervisor[name], "journal_name": name}
    if is_in_workspace:
        artifacts["supervisor_id"] = encodable(supervisor.path.rpartition("/")[2])
    if is_loops or "state.json" in held:
        artifacts["state"] = supervisor["state.json"]
    if is_loops or "workers" in held:
        artifacts["worker_files"] = supervisor.subfolder("workers", (".ndjson", ".patch"))
        artifacts["worker_files_ref"] = supervisor.store.ref(join(supervisor.path, "workers"))
    if is_loops or "brain.jsonl" in held or "brain.jsonl" in cell.listing:
        # The runner sends this log to the cell, and older ones kept it with the supervisor.
        in_cell = "brain.jsonl" in cell.listing and not or_none(supervisor["brain.jsonl"])
        artifacts["brain_log"] = (cell if in_cell else supervisor)["brain.jsonl"]
    if (is_loops and is_cell) or "driver.log" in cell.listing:
        artifacts["driver_log"] = cell["driver.log"]
    if is_runtime or "coordination-log.jsonl" in held:
        artifacts["coordination_log"] = supervisor["coordination-log.jsonl"]
    if "steers" in held:
        artifacts["steer_files"] = _steer_files(supervisor)
    if is_runtime:
        artifacts["runtime_result"] = supervisor["result.json"]
        artifacts["runtime_failure"] = supervisor["failure.json"]
    artifacts["harness"] = "runtime" if is_runtime else "loops" if is_loops else None
    return artifacts


def _steer_files(supervisor: _Folder) -> Folder:
    found: dict[str, Artifact] = {}
    for kind in ("requests", "acks"):
        files = supervisor.subfolder(f"steers/{kind}", (".json",))
        if not isinstance(files, Unavailable):
            found |= {f"{kind}/{name}": data for name, data in files.items()}
        elif is_broken(files):
            return files
    return found
