"""A supervisor's `workers/` folder, and which of its files belong to which worker."""

from collections.abc import Sequence

from msgspec import msgpack

from supervise.base.findings import Note
from supervise.base.lines import read_lines
from supervise.base.measured import Measured, Reason, Unavailable, floored
from supervise.base.text import counted, excerpt, file_safe
from supervise.base.times import instant
from supervise.parse.patch import changed_paths
from supervise.parse.repeats import drop_repeats, may_repeat
from supervise.record.bundle import Folder
from supervise.record.journal import Row, TokenCount
from supervise.record.run_files import Failure, error_text
from supervise.record.tree import Journal, Node, Steer, WorkerFiles

INBOX, LOG, PATCH = ".inbox.ndjson", ".ndjson", ".patch"


class WorkerLine(Row):
    """A line of a worker's log or inbox, or a file under `steers/`."""

    kind: str | None = None
    at: str | float | None = None
    cwd: str | None = None
    worker: str | None = None
    worker_id: str | None = None
    agent_id: str | None = None
    passed: bool | None = None
    patch_bytes: TokenCount | None = None
    evidence: str | None = None
    files_changed: list[str] | int | None = None
    error: Failure | str | None = None
    direction: str | None = None
    message: str | None = None
    delivered: bool | None = None
    effect: str | None = None
    id: str | None = None
    request_id: str | None = None
    operation_id: str | None = None

    @property
    def request(self) -> object:
        """What every line about one steer shares. A line with no id is a steer of its own."""
        return self.request_id or self.operation_id or self.id or object()


def split_name(name: str) -> tuple[str, str]:
    suffix = INBOX if name.endswith(INBOX) else LOG if name.endswith(LOG) else PATCH
    return name.removesuffix(suffix), suffix


def read_worker_files(folder: Folder, notes: list[Note], *, has_ended: bool) -> list[WorkerFiles]:
    if isinstance(folder, Unavailable):
        return []
    found: dict[str, WorkerFiles] = {}
    # Sorted, an inbox comes before its log, and the log before its patch.
    for name in sorted(folder):
        data = folder[name]
        stem, suffix = split_name(name)
        files = found.get(stem) or found.setdefault(stem, WorkerFiles(stem))
        if isinstance(data, Unavailable):
            files.damage = data.unavailable
        elif suffix == PATCH:
            _read_patch(files, data, notes)
        else:
            lines = read_lines(data, f"workers/{name}", WorkerLine)
            if lines.damage:
                notes += lines.notes()
                files.damage = next(iter(lines.losses(has_ended=has_ended)), files.damage)
                files.cut_off = lines.cut_off or files.cut_off
            stamps = [row.at for row in lines.rows]
            if may_repeat(stamps):
                drop_repeats(lines, data, lambda row: row.at is not None)
            if suffix == LOG:
                files.packed_stamps = msgpack.encode(stamps)
                _read_log(files, lines.rows)
            else:
                _read_inbox(files, lines.rows)
    return list(found.values())


def _read_patch(files: WorkerFiles, data: bytes, notes: list[Note]) -> None:
    files.changed = changed_paths(data)
    if files.patch_bytes and not files.changed:
        message = f"{files.stem} logged a patch of {files.patch_bytes:,} bytes, but its patch file changes nothing"
        notes.append(Note("patch-mismatch", message, where=f"workers/{files.stem}{PATCH}"))
    files.patch_bytes = len(data)


def _read_inbox(files: WorkerFiles, rows: list[WorkerLine]) -> None:
    for row in rows:
        if row.message and not row.message.isspace():
            files.steers.setdefault(row.request, Steer(row.at, row.message))


def _read_log(files: WorkerFiles, rows: list[WorkerLine]) -> None:
    files.has_log = bool(rows)
    for row in rows:
        kind = row.kind
        if kind == "progress":
            continue
        if kind == "started" and files.started_at is None:
            files.started_at, files.cwd = instant(row.at), row.cwd
            files.claimed_id = row.worker_id or row.agent_id
        elif kind == "finished":
            files.finished_at, files.passed, files.patch_bytes = instant(row.at), row.passed, row.patch_bytes
            files.evidence, files.has_finished = excerpt(row.evidence), True
            files.evidence_bytes += len((row.evidence or "").encode())
            if isinstance(row.files_changed, list):
                files.changed = row.files_changed
        elif kind == "error":
            files.error = error_text(row.error) or row.message or "an error with no text"
        elif kind == "message" and row.direction == "up":
            files.messages_up += 1
        elif kind == "message":
            steer = files.steers.setdefault(row.request, Steer(row.at, row.message))
            steer.delivered = steer.delivered or row.delivered is True


def match_files(journal: Journal, found: list[WorkerFiles], notes: list[Note]) -> list[WorkerFiles]:
    """Gives each node its files, by the surest sign first. Returns those that match none."""
    left = {files.stem: files for files in found}

    def give(node: Node | None, stem: str) -> None:
        if node is not None and node.files is None and stem in left:
            node.files = left.pop(stem)
            node.cwd = node.cwd or node.files.cwd
            node.passed = node.files.passed if node.passed is None else node.passed

    for files in found:
        if files.claimed_id in journal.foreign:
            del left[files.stem]
        elif files.claimed_id:
            give(journal.nodes.get(files.claimed_id), files.stem)
    # Making a name safe keeps its length, so most names need not be tried.
    lengths = set(map(len, left))
    for key in (*journal.nodes, *journal.foreign):
        if len(key) in lengths and key in journal.nodes:
            give(journal.nodes[key], file_safe(key))
        elif len(key) in lengths:
            left.pop(file_safe(key), None)
    by_label: dict[str, list[Node]] = {}
    for worker in journal.workers:
        if len(worker.label) in lengths:
            by_label.setdefault(file_safe(worker.label), []).append(worker)
    for stem, namesakes in by_label.items():
        give(namesakes[0] if len(namesakes) == 1 else None, stem)
    for stem in list(left):
        if stem.startswith("w-"):
            give(journal.nodes.get(f"{journal.root.id}:s{stem[2:]}"), stem)
    notes += [Note("orphan-log", f"{stem} matches no worker in the journal", where=f"workers/{stem}") for stem in left]
    return list(left.values())


def missing_logs(folder: Folder, workers: list[Node]) -> list[Reason]:
    """Why some workers have no log, if any has none."""
    if not (count := [worker.files is not None and worker.files.has_log for worker in workers].count(False)):
        return []
    why = f"workers/ has no readable log for {counted(count, 'worker')}"
    return [folder if isinstance(folder, Unavailable) else why]


def evidence_bytes(folder: Folder, journal: Measured[Journal], unmatched: list[WorkerFiles]) -> Measured[int]:
    workers = [] if isinstance(journal, Unavailable) else journal.workers
    lost: Sequence[Reason] = [journal] if isinstance(journal, Unavailable) else journal.lost_workers
    all_files = [worker.files for worker in workers if worker.files] + unmatched
    reasons = [*lost, *[files.damage for files in all_files if files.damage], *missing_logs(folder, workers)]
    if any(worker.has_short_log for worker in workers):
        reasons.append("a worker's log stops before its finished row")
    return floored(sum([files.evidence_bytes for files in all_files]), reasons)
