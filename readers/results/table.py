"""A table of attempts, whatever file it came in."""

from pathlib import PurePosixPath
from typing import get_args

import polars as pl

from supervise.base.errors import SuperviseError
from supervise.base.failures import FailureCause
from supervise.base.secrets import mask
from supervise.documents.rollup import CAUSES_OF_CATEGORIES, GRADES
from supervise.readers.results.cells import TextColumn, arm_names, composed, numbers, verdicts
from supervise.readers.results.columns import EXPECTED_HEADER, OPTIONAL_IN_EXPORT, roles_of
from supervise.stats.attempts import at_threshold, conform
from supervise.stats.instances import places

_SUMMARY_ROW = r"(?i)^((grand |sub)?totals?|sum|average|mean):?$"


def attempts_of_table(header: list[str], rows: pl.DataFrame, source: str, threshold: float | None) -> pl.DataFrame:
    """`rows` has a `row` number, and its columns of text are named by their position in `header`."""
    roles = roles_of(header, source)
    if "instance" not in roles or not roles.keys() & {"resolved", "reward"}:
        raise SuperviseError(f"{source} is not a table of attempts: expected {EXPECTED_HEADER}")
    trimmed = {role: pl.col(str(position)).str.strip_chars() for role, position in roles.items()}
    rows = rows.select("row", **{role: pl.when(text != "").then(text) for role, text in trimmed.items()})
    others = [pl.col(role).is_not_null() for role in roles if role != "instance"]
    instance = pl.col("instance")
    is_content = pl.any_horizontal(*others, instance.is_not_null() & ~instance.str.starts_with("#"))
    # Joined files repeat their header.
    is_header = pl.all_horizontal(pl.col(role).eq_missing(header[position].strip()) for role, position in roles.items())
    rows = rows.filter(is_content & ~is_header)
    if rows.is_empty():
        raise SuperviseError(f"{source} has a header but no rows")

    columns = {
        role: TextColumn(source, header[position].strip(), rows["row"], rows[role]) for role, position in roles.items()
    }
    if is_export := columns.keys() >= {"category", "arm", "usd"}:
        blank = columns["arm"]._replace(text=pl.repeat(None, rows.height, dtype=pl.String, eager=True))
        columns = _named_as_runs(dict.fromkeys(OPTIONAL_IN_EXPORT, blank) | columns)
    ids = columns["instance"]
    ids.require(ids.text.is_null(), "names no instance")
    last = ids._replace(rows=ids.rows.tail(3), text=ids.text.tail(3))
    last.require(last.text.str.contains(_SUMMARY_ROW), "looks like a summary row. Remove it, or rename the instance.")
    given = {"instance": composed(ids.text), "row": ids.rows, **_outcomes(columns, threshold)}
    if (arms := columns["arm"].text if is_export else _arms(columns)) is not None:
        given["arm"] = arms
    if "rep" in columns:
        given["rep"] = columns["rep"].text
    for role, name, scale in (("usd", "usd", 1), ("tokens", "tokens", 1), ("wall_s", "wall_ms", 1000)):
        if role in columns:
            given[name] = numbers(columns[role], whole=role == "tokens") * scale
    attempts = pl.DataFrame(given).with_columns(source=pl.lit(source))
    if is_export:
        attempts = at_threshold(_as_runs(attempts, columns), threshold)
    if "arm" not in attempts.columns:
        attempts = attempts.with_columns(arm=pl.lit(arm_named_after(source)))
    return conform(attempts)


def _arms(columns: dict[str, TextColumn]) -> pl.Series | None:
    """Two agents on one model are two arms, so then both columns name the arm: `agent/model`."""
    filled = [columns[role] for role in ("arm", "model", "agent") if role in columns and columns[role].text.count()]
    if not filled:
        return None
    names = arm_names(filled[0])
    if len(filled) == 1 or pl.DataFrame({"model": names, "agent": filled[1].text}).n_unique() == names.n_unique():
        return names
    return arm_names(filled[1]) + "/" + names


def _named_as_runs(columns: dict[str, TextColumn]) -> dict[str, TextColumn]:
    """Fills in the instances and arms that an exported runs table leaves empty, as its round did."""
    text = pl.DataFrame({role: column.text for role, column in columns.items()})
    place = pl.Series(places(text["run_ref"].to_list())) if not text["run_ref"].null_count() else None
    session = pl.when(pl.col("category").is_null()).then("supervisor_id")
    named = text.select(
        instance=pl.coalesce("instance", session, pl.lit(place)),
        arm=pl.concat_str("tag", pl.coalesce("arm", "harness", pl.lit("runs")), separator="/", ignore_nulls=True),
    )
    return columns | {role: columns[role]._replace(text=named[role]) for role in named.columns}


def _as_runs(attempts: pl.DataFrame, columns: dict[str, TextColumn]) -> pl.DataFrame:
    """An exported runs table is graded and priced as the round that it came from."""
    success = columns["category"].text.replace_strict(GRADES, default=None, return_dtype=pl.Boolean)
    not_judged = columns["category"].text.eq_missing("not_judged")
    has_only_reward = not_judged & attempts["reward"].is_not_null()
    is_graded = success.is_not_null() | has_only_reward
    usd, cause, error = attempts["usd"], columns["cause"].text, columns["error"].text
    implied = columns["category"].text.replace_strict(CAUSES_OF_CATEGORIES, default=None, return_dtype=pl.String)
    reward = pl.col("reward").cast(pl.Float64)
    # A verdict beside an empty `reward` is a score that could not be read. Older exports have only `judgeScore`.
    is_lost = pl.col("success").is_not_null() & ("reward" in columns and columns["reward"].name == "reward")
    return attempts.with_columns(
        success=success,
        reward=pl.when(is_graded).then(pl.when(is_lost).then(reward).otherwise(reward.fill_null(success))),
        pending=columns["status"].text.eq_missing("running") & not_judged & ~has_only_reward,
        unscored=has_only_reward,
        cause=pl.when(~has_only_reward).then(
            pl.when(cause.is_in(get_args(FailureCause))).then(cause).otherwise(implied)
        ),
        error=error.replace({text: mask(text) for text in error.drop_nulls().unique()}),
        usd=usd.fill_null(numbers(columns["usd_at_least"])),
        usd_exact=usd.is_not_null(),
        estimated_usd=numbers(columns["estimated_usd"]),
        wall_ms=numbers(columns["wall_ms"]),
    )


def arm_named_after(source: str) -> str:
    return PurePosixPath(source.replace("\\", "/").removesuffix(".gz").removesuffix(".zst")).stem


def _outcomes(columns: dict[str, TextColumn], threshold: float | None) -> dict[str, pl.Series]:
    reward = numbers(columns["reward"], signed=True) if "reward" in columns else None
    if reward is None or "resolved" in columns:
        success = verdicts(columns["resolved"])
        return {"success": success, "reward": success if reward is None else reward}
    if threshold is not None:
        return {"success": reward >= threshold, "reward": reward}
    if ((reward == 0) | (reward == 1)).all():
        return {"success": reward == 1, "reward": reward}
    return {"reward": reward, "unscored": reward.is_not_null()}
