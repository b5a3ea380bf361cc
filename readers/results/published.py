"""Two fixed formats: the paired ledger, and SWE-bench's run report."""

from typing import Any

import polars as pl

from supervise.base import limits
from supervise.base.errors import SuperviseError
from supervise.base.text import counted
from supervise.readers.results.table import arm_named_after
from supervise.stats.attempts import SCHEMA, conform

# For an id in several lists, the last one counts.
_SWE_BENCH_GRADES = {
    "completed_ids": False,
    "unresolved_ids": False,
    "empty_patch_ids": False,
    "error_ids": None,
    "resolved_ids": True,
}
_SOLO_COUNTS = ("in", "out", "reasoning", "cache_r", "cache_w")


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return conform(pl.DataFrame(rows, {name: SCHEMA[name] for name in rows[0]}))


def attempts_of_swe_bench(report: dict[str, Any], source: str, notes: list[str]) -> pl.DataFrame:
    """Only what was evaluated was attempted: a run on a subset still lists every prediction as submitted."""

    def ids(key: str) -> list[str]:
        listed = report.get(key, [])
        if not isinstance(listed, list):
            raise SuperviseError(f"{source}: {key} is not a list")
        return list(map(str, listed))

    grades = {key: grade for name, grade in _SWE_BENCH_GRADES.items() for key in ids(name)}
    if not grades:
        raise SuperviseError(f"{source} lists no instance that was evaluated")
    if errors := sum(grade is None for grade in grades.values()):
        notes.append(
            f"{source}: error_ids leaves {counted(errors, 'attempt')} ungraded. "
            "SWE-bench's errors include patches that did not apply, so the success rate may be too high."
        )
    if skipped := len(set(ids("submitted_ids")) - grades.keys()):
        notes.append(f"{source}: left out, {counted(skipped, 'prediction')} submitted but never evaluated.")
    arm = arm_named_after(source)
    rows = [{"instance": key, "arm": arm, "success": grade, "source": source} for key, grade in grades.items()]
    return _frame(rows).with_columns(reward=pl.col("success").cast(pl.Float64))


def attempts_of_ledger(rows: list[tuple[int, dict[str, Any]]], source: str) -> pl.DataFrame:
    attempts = []
    for number, row in rows:
        if row.get("iid") is None:
            raise SuperviseError(f"{source}, row {number}: there is no iid (the instance's id)")
        for side in (side for side in ("solo", "sup") if f"{side}_resolved" in row):
            grade = _grade(row, side, f"{source}, row {number}")
            seconds = _amount(row.get(f"{side}_wall_s"))
            attempts.append(
                {
                    "instance": str(row["iid"]),
                    "arm": side,
                    "rep": None if row.get("rep") is None else str(row["rep"]),
                    "success": grade,
                    "reward": None if grade is None else float(grade),
                    "wall_ms": seconds and seconds * 1000,
                    "source": source,
                    "row": number,
                    **(_solo_spend(row) if side == "solo" else _brain_spend(row)),
                }
            )
    return _frame(attempts)


def _grade(row: dict[str, Any], side: str, where: str) -> bool | None:
    verdict = row[f"{side}_resolved"]
    if verdict not in (None, True, False):
        raise SuperviseError(f"{where}, column {side}_resolved: {verdict!r} is no verdict. Use true, false or null.")
    crashed = row.get(f"{side}_status") not in (None, "completed") or row.get(f"{side}_oc_rc")
    is_empty = row.get(f"{side}_delivered") is False or row.get(f"{side}_patch_lines") == 0
    return bool(verdict) if verdict is not None else False if crashed or is_empty else None


def _amount(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value <= limits.TOKENS else None


def _solo_spend(row: dict[str, Any]) -> dict[str, Any]:
    usage = row["solo_usage"] if isinstance(row.get("solo_usage"), dict) else {}
    counts, usd = [_amount(usage.get(key)) for key in _SOLO_COUNTS], _amount(usage.get("oc_cost"))
    tokens = sum(count or 0 for count in counts) or _amount(row.get("solo_tokens"))
    # A cost of zero means that the model had no price.
    return {"usd": usd, "usd_exact": bool(usd), "tokens": tokens, "tokens_exact": None not in counts}


def _brain_spend(row: dict[str, Any]) -> dict[str, Any]:
    """The ledger's figures leave the workers out, so they are floors."""
    usd, tokens = _amount(row.get("sup_spentUsd")), _amount(row.get("sup_spentTokens"))
    return {"usd": usd, "usd_exact": False, "tokens": tokens, "tokens_exact": False}
