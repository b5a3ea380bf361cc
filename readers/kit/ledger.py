"""Verdicts that are kept apart from their runs: a ledger with a row for each, or SWE-bench's run report."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import UNSET, Struct, field

from supervise.base.errors import SuperviseError
from supervise.base.findings import Note
from supervise.base.lines import Damage, decode_or, read_lines
from supervise.base.measured import Unavailable, is_broken, missing
from supervise.readers.kit.places import Place, place_of
from supervise.readers.stores import locate, read_named
from supervise.record.bundle import Artifact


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
    # A run report names no arm, so its rows fit any.
    is_run_report: bool = False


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
    data = read_named(source)
    if "resolved_ids" in (document := decode_or(data, dict[str, Any], {})):
        try:
            rows = msgspec.convert(document, _RunReport).rows()
        except msgspec.ValidationError as error:
            raise SuperviseError(f"{store.ref(path)} is a damaged SWE-bench run report: {error}") from None
        return _Ledger(store.ref(path), {}, {key: [(0, row)] for key, row in rows.items()}, None, is_run_report=True)
    lines = read_lines(data, store.ref(path), _LedgerRow)
    if data.strip() and not lines.rows:
        raise SuperviseError(f"{store.ref(path)} is not a ledger of verdicts: expected a JSON object on each line")
    ledger = _Ledger(store.ref(path), {}, defaultdict(list), lines.damage)
    for number, row in zip(lines.numbers, lines.rows, strict=True):
        if row.iid:
            ledger.by_instance[row.iid].append((number, row))
        if row.run_dir and row.resolved is not UNSET:
            ledger.by_folder[row.run_dir.replace("\\", "/").rstrip("/")] = number, row
    return ledger


def open_ledger(source: str) -> _Ledger:
    store, path = locate(source)
    return _read_ledger(source, store.stamp(path))


def find_verdict(
    run: str, place: Place, judge: Artifact, ledger: str | None, notes: list[Note], *, is_solo: bool
) -> tuple[Artifact, str | None]:
    """judge.json, or else this run's ledger row in the same form, and where it was found."""
    rows = open_ledger(ledger) if ledger else None
    if rows is None or not isinstance(judge, Unavailable) or is_broken(judge):
        return judge, "judge.json"
    side = "solo_resolved" if is_solo else "sup_resolved"
    # A ledger inside a repetition's folder is that repetition's, whether or not its rows say so.
    rep_of_ledger = place_of(rows.ref).rep
    candidates = [
        (n, row) for n, row in rows.by_instance.get(place.instance_id, []) if _fits(row, place, rep_of_ledger)
    ]
    if rows.is_run_report and candidates:
        return msgspec.json.encode(candidates[0][1]), rows.ref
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
