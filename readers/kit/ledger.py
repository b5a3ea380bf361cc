"""Verdicts that are kept apart from their runs: a ledger or table with a row for each, or SWE-bench's reports."""

import posixpath
import re
from collections import Counter, defaultdict
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Struct, field

from supervise.base.errors import SuperviseError, reading
from supervise.base.findings import Note
from supervise.base.lines import Damage, decode_or, read_lines
from supervise.base.measured import Unavailable, broken, is_broken, missing
from supervise.readers.kit.artifacts import read_artifact
from supervise.readers.kit.places import Place, place_of
from supervise.readers.kit.verifier_files import instance_report
from supervise.readers.results.recognition import opens_as_table
from supervise.readers.source import ReadOptions
from supervise.readers.stores import INSTANCE_REPORT, instance_reports, locate, read_named
from supervise.readers.stores.base import Store
from supervise.record.bundle import Artifact

_INSTANCE_KEY = re.compile(rb'"(?:instance|instance_id|instanceId|task_id)"\s*:')


class _LedgerRow(Struct):
    iid: str | None = None
    arm: str | None = None
    rep: int | str | None = None
    run_dir: str | None = field(default=None, name="runDir")
    resolved: Any = UNSET
    score: Any = UNSET
    passed: Any = UNSET
    total: Any = UNSET
    note: Any = UNSET
    error: Any = UNSET
    realness: Any = UNSET
    solo_resolved: Any = UNSET
    sup_resolved: Any = UNSET


class _Ledger(Struct):
    ref: str
    by_folder: dict[str, tuple[int, _LedgerRow]]
    by_instance: dict[str | None, list[tuple[int, _LedgerRow]]]
    damage: Damage | None
    # SWE-bench's files, and some tables, name no arm, so their verdicts fit any.
    names_no_arm: bool = False
    # In a folder of logs: by instance, its report.
    reports: dict[str | None, tuple[Store, str]] = {}


class _RunReport(Struct):
    resolved_ids: list[str]
    unresolved_ids: list[str] = []
    empty_patch_ids: list[str] = []
    error_ids: list[str] = []

    def rows(self) -> dict[str, _LedgerRow]:
        return (
            dict.fromkeys(self.unresolved_ids, _LedgerRow(resolved=False))
            | dict.fromkeys(self.empty_patch_ids, _LedgerRow(resolved=False, note="empty-patch"))
            | dict.fromkeys(self.error_ids, _LedgerRow(resolved=None, error="SWE-bench could not evaluate the patch"))
            | dict.fromkeys(self.resolved_ids, _LedgerRow(resolved=True))
        )


@lru_cache(maxsize=2)
def _read_ledger(source: str, version: str | None) -> _Ledger:
    store, path = locate(source)
    with reading(store.ref(path)):
        if store.stamp(path) is None and store.list(path) is not None:
            return _of_reports(store, path, instance_reports(store, path))
        if opens_as_table(store, path):
            return _of_table(read_named(source), store.ref(path))
    data = read_named(source)
    if "resolved_ids" in (document := decode_or(data, dict[str, Any], {})):
        try:
            rows = msgspec.convert(document, _RunReport).rows()
        except msgspec.ValidationError as error:
            raise SuperviseError(f"{store.ref(path)} is a damaged SWE-bench run report: {error}") from None
        return _Ledger(store.ref(path), {}, {key: [(0, row)] for key, row in rows.items()}, None, names_no_arm=True)
    if posixpath.basename(path) == INSTANCE_REPORT:
        return _of_reports(store, path, [path])
    lines = read_lines(data, store.ref(path), _LedgerRow)
    if not any(row.iid or row.run_dir for row in lines.rows) and _INSTANCE_KEY.search(data):
        return _of_table(data, store.ref(path))
    if data.strip() and not lines.rows:
        raise SuperviseError(
            f"{store.ref(path)} is not a ledger of verdicts: expected a JSON object on each line, or a table"
        )
    ledger = _Ledger(store.ref(path), {}, defaultdict(list), lines.damage)
    for number, row in zip(lines.numbers, lines.rows, strict=True):
        if row.iid:
            ledger.by_instance[row.iid].append((number, row))
        if row.run_dir and row.resolved is not UNSET:
            ledger.by_folder[row.run_dir.replace("\\", "/").rstrip("/")] = number, row
    return ledger


def _of_reports(store: Store, folder: str, paths: list[str]) -> _Ledger:
    ledger = _Ledger(store.ref(folder), {}, {}, None, names_no_arm=True)
    if not paths:
        raise SuperviseError(f"{ledger.ref} holds no verdicts: expected <instance>/{INSTANCE_REPORT} at some depth")
    for path in paths:
        instance = posixpath.basename(posixpath.dirname(path))
        if (first := ledger.reports.setdefault(instance, (store, path))[1]) != path:
            raise SuperviseError(
                f"{instance} has two reports, {store.ref(first)} and {store.ref(path)}. "
                "Give --ledger the folder of one evaluation."
            )
    return ledger


def _of_table(data: bytes, ref: str) -> _Ledger:
    """A table's rows with no repetition are an arm's repeats, in order."""
    from supervise.readers.results.files import attempts_of_file
    from supervise.readers.results.table import arm_named_after

    attempts = attempts_of_file(data, ref, None, [])
    names_no_arm = set(attempts["arm"]) == {arm_named_after(ref)}
    ledger, repeats = _Ledger(ref, {}, defaultdict(list), None, names_no_arm), Counter[tuple[str, str]]()
    columns = attempts["instance", "arm", "rep", "success", "reward", "row"]
    for instance, arm, rep, success, reward, number in columns.rows():
        row = _LedgerRow(arm=arm, rep=rep or repeats[instance, arm], resolved=success, score=reward)
        repeats[instance, arm] += 1
        if success is not None or reward is not None:
            ledger.by_instance[instance].append((number or 0, row))
    return ledger


def open_ledger(source: str, stamp_of_folder: str | None) -> _Ledger:
    store, path = locate(source)
    return _read_ledger(source, store.stamp(path) or stamp_of_folder)


def verdict_in(store: Store, path: str, instance: str) -> Artifact:
    """As a judge.json, from a report on the instance or a run report. One that is damaged stops nothing."""
    if posixpath.basename(path) == INSTANCE_REPORT:
        return instance_report(store, path, instance)
    data = read_artifact(store, path, store.ref(path))
    rows = None if isinstance(data, Unavailable) else _rows_of_run_report(data)
    if rows is None:
        return broken(f"{store.ref(path)} is a damaged SWE-bench run report")
    if instance not in rows:
        return missing(f"{store.ref(path)} has no verdict on this run")
    return msgspec.json.encode(rows[instance])


@lru_cache(maxsize=2)
def _rows_of_run_report(data: bytes) -> dict[str, _LedgerRow] | None:
    try:
        return msgspec.json.decode(data, type=_RunReport).rows()
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None


def find_verdict(
    run: str, place: Place, judge: Artifact, options: ReadOptions, notes: list[Note], *, is_solo: bool
) -> tuple[Artifact, str | None]:
    """judge.json, or else this run's ledger row in the same form, and where it was found."""
    rows = open_ledger(options.ledger, options.ledger_stamp) if options.ledger else None
    if rows is None or not isinstance(judge, Unavailable) or is_broken(judge):
        return judge, "judge.json"
    if report := rows.reports.get(place.instance_id):
        return instance_report(*report, place.instance_id), report[0].ref(report[1])
    side = "solo_resolved" if is_solo else "sup_resolved"
    # A ledger inside a repetition's folder is that repetition's, whether or not its rows say so.
    rep_of_ledger = place_of(rows.ref).rep
    candidates = [
        (n, row) for n, row in rows.by_instance.get(place.instance_id, []) if _fits(row, place, rep_of_ledger)
    ]
    if rows.names_no_arm and candidates:
        number, row = candidates[-1]
        return msgspec.json.encode(row), f"{rows.ref}:{number}" if number else rows.ref
    by_arm = [(n, row) for n, row in candidates if row.arm == place.arm and row.resolved is not UNSET]
    paired = [(n, _LedgerRow(resolved=getattr(row, side))) for n, row in candidates if getattr(row, side) is not UNSET]
    if found := [rows.by_folder[run]] if run in rows.by_folder else by_arm or paired:
        number, row = found[-1]
        # The last row for a run counts, and a later line that cannot be read may be that row.
        if rows.damage and max([*rows.damage.skipped, rows.damage.torn or 0]) > number:
            notes += rows.damage.notes()
        return msgspec.json.encode(row), f"{rows.ref}:{number}"
    damage = f" ({rows.damage.reason})" if rows.damage and rows.damage.reason else ""
    return missing(f"{judge.unavailable}, and the ledger has no row for this run{damage}"), None


def _fits(row: _LedgerRow, place: Place, rep_of_ledger: int | None) -> bool:
    """Never another repetition's or tag's row. No repetition means the first."""
    ran = place_of(row.run_dir.rstrip("/")) if row.run_dir else Place()
    rep = next((rep for rep in (row.rep, ran.rep, rep_of_ledger) if rep is not None), 0)
    return str(rep) == str(place.rep or 0) and (ran.tag is None or ran.tag == place.tag)
