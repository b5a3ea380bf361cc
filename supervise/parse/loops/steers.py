"""Gathers steers from wherever a run keeps them, so that one request counts once."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter

from supervise.base.findings import Note
from supervise.base.lines import read_document, read_lines
from supervise.base.measured import Measured, Reason, Unavailable, is_broken, is_gap, reasons_of
from supervise.base.secrets import mask
from supervise.parse.loops.worker_files import WorkerLine, missing_logs
from supervise.parse.masked_text import Secrets
from supervise.parse.repeats import drop_repeats
from supervise.record.bundle import Artifact, Bundle
from supervise.record.journal import Row
from supervise.record.tree import Journal, Steer, Steering, WorkerFiles


class _Delivery(Row):
    receipt_id: str | None = None
    message_id: str | None = None
    to_worker: str | None = None
    instruction: str | None = None
    delivered: bool | None = None


class _Coordination(_Delivery):
    """A row of coordination-log.jsonl, or the record or event inside it."""

    at: str | float | None = None
    type: str | None = None
    record: "_Coordination | None" = None
    event: "_Coordination | None" = None
    down: _Delivery | None = None
    delivery: _Delivery | None = None


class _Requests:
    """Runtime's steers, by request id."""

    def __init__(self) -> None:
        self.steers: dict[object, Steer] = {}
        self.targets: dict[object, str] = {}
        self.deliveries: dict[object, bool | None] = {}
        self.questions = 0
        self.damage: list[Reason] = []

    def add(self, key: object, worker: str | None, steer: Steer) -> None:
        self.steers.setdefault(key, steer)
        self.targets.setdefault(key, worker or "(unnamed)")

    def read_coordination_log(self, data: bytes, notes: list[Note], *, has_ended: bool) -> None:
        lines = read_lines(data, "coordination-log.jsonl", _Coordination)
        notes += lines.notes()
        self.damage += lines.losses(has_ended=has_ended)
        drop_repeats(lines, data, lambda row: (row.at or (row.record or row).at) is not None)
        for row in lines.rows:
            record = row.record or row
            event = record.event or record
            detail = event.down or event.delivery or event
            key = detail.receipt_id or detail.message_id or event.message_id or object()
            if event.type == "steer":
                self.add(key, detail.to_worker, Steer(row.at or record.at, detail.instruction))
            if event.type in ("steer", "delivery") and detail.delivered:
                self.deliveries[key] = True
            self.questions += event.type == "question"

    def read_steer_files(self, files: dict[str, Artifact]) -> None:
        keys: dict[str, str] = {}
        # Requests first: an ack need not repeat its request's id, but it has the same file name.
        for path, data in sorted(files.items(), reverse=True):
            folder, _, name = path.partition("/")
            row = read_document(data, f"steers/{path}", WorkerLine)
            if isinstance(row, Unavailable):
                self.damage.append(row)
                continue
            key = row.operation_id or keys.get(name, name)
            keys[name] = key
            self.add(key, row.worker or row.worker_id, Steer(row.at, row.message))
            if folder == "acks":
                self.deliveries[key] = None if row.effect == "unknown" else row.effect == "delivered"


def gather_steers(
    bundle: Bundle,
    journal: Measured[Journal],
    unmatched: list[WorkerFiles],
    notes: list[Note],
    secrets: Secrets,
    *,
    has_ended: bool,
) -> Steering:
    requests = _Requests()
    if isinstance(bundle.coordination_log, bytes):
        requests.read_coordination_log(bundle.coordination_log, notes, has_ended=has_ended)
    if isinstance(bundle.steer_files, dict):
        requests.read_steer_files(bundle.steer_files)
    for key, steer in requests.steers.items():
        secrets.mask_own(requests.targets[key], [steer])

    workers = [] if isinstance(journal, Unavailable) else journal.workers
    all_files = [worker.files for worker in workers if worker.files] + unmatched
    for worker in workers:
        if worker.files:
            worker.steers.update(worker.files.steers)
    strays = _merge_requests(requests, journal, all_files) if requests.steers else {}
    by_worker = [(worker.name, [*worker.steers.values()]) for worker in workers if worker.files or worker.steers]
    by_worker += [(files.stem, [*files.steers.values()]) for files in unmatched]
    by_worker += strays.items()
    by_worker.sort(key=itemgetter(0))
    reasons = [*requests.damage, *[files.damage for files in all_files if files.damage], *_blind_spots(bundle, journal)]
    if any(worker.has_short_log and not all(sent.delivered for sent in worker.steers.values()) for worker in workers):
        reasons.append("a worker's log stops before its finished row")
    return Steering(by_worker, requests.questions + sum([files.messages_up for files in all_files]), reasons)


def _merge_requests(
    requests: _Requests, journal: Measured[Journal], all_files: list[WorkerFiles]
) -> dict[str, list[Steer]]:
    """Adds Runtime's steers to their workers. Returns those sent to no known node."""
    strays: dict[str, list[Steer]] = defaultdict(list)
    copies = {key: steer for files in all_files for key, steer in files.steers.items()}
    for key, request in requests.steers.items():
        steer, target = copies.get(key, request), requests.targets[key]
        steer.delivered = steer.delivered or requests.deliveries.get(key, False)
        if key in copies:
            continue
        if isinstance(journal, Journal) and target in journal.nodes:
            journal.nodes[target].steers[key] = steer
        elif isinstance(journal, Unavailable) or target not in journal.foreign:
            strays[mask(target)].append(steer)
    return strays


def _blind_spots(bundle: Bundle, journal: Measured[Journal]) -> Sequence[Reason]:
    """Why there may be steers that no artifact shows."""
    if isinstance(journal, Unavailable):
        return [journal]
    if "steers" in (journal.root.spawn.records or ()) or not journal.workers:
        if journal.lost_steers or not journal.workers:
            return journal.lost_steers
    elif journal.lost_workers and isinstance(bundle.coordination_log, Unavailable):
        return [*journal.lost_workers, *missing_logs(bundle.worker_files, journal.workers)]
    unread = reasons_of(bundle.coordination_log, bundle.steer_files)
    if broken := [source for source in unread if is_broken(source)]:
        return broken
    if len(unread) < 2 or not (unlogged := missing_logs(bundle.worker_files, journal.workers)):
        return []
    if "steers" in (journal.root.spawn.records or ()):
        return []
    return ["coordination-log.jsonl and steers/ are absent"] if is_gap(bundle.coordination_log) else unlogged
