"""The one table that every source of a comparison becomes: a row for each attempt."""

from typing import get_args

import polars as pl

from supervise.base.causes import Cause
from supervise.base.errors import SuperviseError
from supervise.base.measured import or_none
from supervise.base.secrets import mask_path, secret_spans
from supervise.documents.comparison import Behaviour
from supervise.documents.rollup import Cell
from supervise.stats.failures import EXAMPLES, Failures
from supervise.stats.instances import with_places
from supervise.stats.totals import AMOUNTS, SUMMED, ArmTotals, Counts, Instances, RunKind, attempt_columns

CAUSE_COLUMNS: dict[Cause, str] = {cause: f"usd_for_{cause}" for cause in get_args(Cause)}
SCHEMA = pl.Schema(
    {
        "instance": pl.String(),
        "arm": pl.String(),
        "rep": pl.String(),
        # Null for an ungraded attempt.
        "success": pl.Boolean(),
        "reward": pl.Float64(),
        # It has a reward, but nothing says which rewards are successes.
        "unscored": pl.Boolean(),
        "pending": pl.Boolean(),
        # Whether its steps could be checked, and if so whether they make a pass suspect.
        "checked": pl.Boolean(),
        "suspect": pl.Boolean(),
        # The known part of each amount, and whether that is all of it.
        **{name: pl.Float64() for name in AMOUNTS},
        **{f"{name}_exact": pl.Boolean() for name in AMOUNTS},
        "estimated_usd": pl.Float64(),
        # Null unless the attempt is a run.
        "category": pl.String(),
        "cause": pl.String(),
        "error": pl.String(),
        "findings": pl.String(),
        "unchecked": pl.String(),
        "unrecorded_calls": pl.String(),
        # Null too where the run has no exact figure.
        **{name: pl.Float64() for name in Behaviour.model_fields},
        # Known dollars. Null where the run has no steps, or a model with no price.
        **{name: pl.Float64() for name in CAUSE_COLUMNS.values()},
        "source": pl.String(),
        "row": pl.Int64(),
    }
)


def conform(given: pl.DataFrame) -> pl.DataFrame:
    """Fills in the columns that a source lacks. An amount is exact where it is given, unless the source says not."""

    def column(name: str, kind: pl.DataType) -> pl.Expr:
        amount = name.removesuffix("_exact")
        if name in given.columns:
            return pl.col(name).cast(kind)
        if amount != name and amount in given.columns:
            return pl.col(amount).is_not_null().alias(name)
        return pl.lit(False if amount != name or name in ("unscored", "pending", "checked") else None, kind).alias(name)

    attempts = given.select(column(name, kind) for name, kind in SCHEMA.items())
    return attempts.with_columns(_masked(attempts[name]) for name in ("instance", "arm", "source"))


def _masked(names: pl.Series) -> pl.Series:
    distinct = names.drop_nulls().unique().to_list()
    return names.replace(distinct, list(map(mask_path, distinct))) if secret_spans("\n".join(distinct)) else names


def attempts_of_cells(cells: list[Cell], threshold: float | None = None) -> pl.DataFrame:
    cells = with_places(cells)
    columns = attempt_columns(cells) | {
        "arm": [cell.arm_name for cell in cells],
        "rep": [None if cell.rep is None else str(cell.rep) for cell in cells],
        "unrecorded_calls": ["\n".join(cell.unrecorded_calls) or None for cell in cells],
        "source": [cell.run_ref for cell in cells],
    }
    for name in Behaviour.model_fields:
        columns[name] = [or_none(getattr(cell, name)) for cell in cells]
    splits = [None if cell.unpriced_models else or_none(cell.usd_by_cause) for cell in cells]
    if any(splits):
        for cause, name in CAUSE_COLUMNS.items():
            columns[name] = [split.get(cause, 0.0) if split else None for split in splits]
    return conform(at_threshold(pl.DataFrame(columns, schema={name: SCHEMA[name] for name in columns}), threshold))


def at_threshold(attempts: pl.DataFrame, threshold: float | None) -> pl.DataFrame:
    """Once some run has a reward that is no verdict, only a threshold says which of the source's runs succeeded."""
    if threshold is None or not attempts["unscored"].any():
        return attempts
    return attempts.with_columns(success=pl.col("reward") >= threshold, unscored=False)


def join_sources(frames: list[pl.DataFrame], names: list[str | None]) -> pl.DataFrame:
    """A named source is all one arm, unless its arms would collide. The same attempt twice is refused."""
    frames = [_named(rows, name) if name else rows for name, rows in zip(names, frames, strict=True)]
    attempts = pl.concat(frames)
    if attempts.is_empty():
        raise SuperviseError("The sources hold no attempt, so there is nothing to compare.")
    # Attempts with no repetition are a source's repeats in order, so they clash only with another source's.
    firsts = (rows.filter(pl.col("rep").is_null()).unique(["instance", "arm"], keep="first") for rows in frames)
    if len(frames) > 1 and (clash := _first_clash(pl.concat(firsts))):
        raise SuperviseError(
            f"{clash[0]}, arm {clash[1]} is in two sources with no repetition to tell them apart: {clash[3]}. "
            "To compare the sources, name them: old=SOURCE new=SOURCE."
        )
    if clash := _first_clash(attempts.drop_nulls("rep")):
        raise SuperviseError(
            f"{clash[0]}, arm {clash[1]}, repetition {clash[2]} is there twice: {clash[3]}. "
            "Remove one, or give it another repetition."
            + " To compare the sources, name them: old=SOURCE new=SOURCE."
            * (len(frames) > 1 and not all(names))
        )
    return attempts


def _named(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Two arms that made the same attempt stay apart, as `name/A` and `name/B`."""
    collide = rows.unique(["instance", "rep", "arm"]).select("instance", "rep").is_duplicated().any()
    return rows.with_columns(arm=pl.lit(f"{name}/") + pl.col("arm") if collide else pl.lit(name))


def _first_clash(attempts: pl.DataFrame) -> tuple[str, str, str | None, str] | None:
    """An instance, arm and repetition that is there twice, and where."""
    key = ("instance", "arm", "rep")
    if attempts.select(pl.struct(key).hash().n_unique()).item() == attempts.height:
        return None
    twice = attempts.filter(pl.struct(key).is_duplicated()).sort(key, maintain_order=True).head(2)
    places = [f"{source} row {row}" if row else source for source, row in twice["source", "row"].rows()]
    return (twice["instance"][0], twice["arm"][0], twice["rep"][0], " and ".join(places)) if places else None


def with_expected(attempts: pl.DataFrame, instances: list[str]) -> pl.DataFrame:
    """An instance that an arm should have attempted, and did not, is an ungraded attempt."""
    wanted = pl.DataFrame({"instance": instances}, {"instance": pl.String}).unique()
    missing = attempts.select("arm").unique().join(wanted, how="cross").join(attempts, ["arm", "instance"], how="anti")
    return pl.concat([attempts, conform(missing)])


def by_instance(attempts: pl.DataFrame) -> pl.DataFrame:
    """A row for each arm and instance: repeats of one instance are not independent, so the statistics start here."""
    reward = pl.col("reward")
    return (
        attempts.lazy()
        .group_by("arm", "instance")
        .agg(
            pl.col(*AMOUNTS, "estimated_usd").sum(),
            pl.col(*(f"{name}_exact" for name in AMOUNTS), "unscored", "pending", "checked").sum().cast(pl.Int64),
            attempts=pl.len().cast(pl.Int64),
            graded=pl.col("success").count().cast(pl.Int64),
            successes=pl.col("success").sum().cast(pl.Int64),
            suspects=(pl.col("success") & pl.col("suspect")).sum().cast(pl.Int64),
            cleared=(pl.col("success") & ~pl.col("suspect")).sum().cast(pl.Int64),
            reward=reward.mean(),
            rewarded=reward.count().cast(pl.Int64),
            lost_rewards=(reward.is_null() & pl.col("success").is_not_null()).sum(),
            other_scale=(~reward.is_between(0, 1)).any(),
        )
        .collect()
    )


def totals_of_table(attempts: pl.DataFrame, instances: pl.DataFrame) -> dict[str, ArmTotals]:
    """`instances` is `by_instance(attempts)`."""
    sums = instances.group_by("arm").agg(pl.col(*SUMMED, "lost_rewards").sum(), pl.col("other_scale").any())
    totals = {}
    for row in sums.iter_rows(named=True):
        arm, lost_rewards, other_scale = map(row.pop, ("arm", "lost_rewards", "other_scale"))
        totals[arm] = ArmTotals([], {}, row, lost_rewards, other_scale, set(), [])
    earned = (pl.col("reward") * pl.col("rewarded")).sum()
    groups = instances.group_by("arm", *Counts._fields, "rewarded").agg(
        pl.len(), earned, pl.col("suspects", "cleared").sum()
    )
    for arm, *counts, rewarded, size, total, suspects, cleared in groups.rows():
        totals[arm].groups.append(Instances(Counts(*counts), rewarded, size, total, suspects, cleared))
    for arm, *kind, count in attempts.drop_nulls("findings").group_by("arm", *RunKind._fields).len().rows():
        totals[arm].runs[RunKind(*kind)] = count
    for arm, calls in attempts.select("arm", "unrecorded_calls").drop_nulls().unique().rows():
        totals[arm].unrecorded_calls.update(calls.split("\n"))
    for arm, *failures in _failures(attempts).rows():
        totals[arm].failures.append(Failures(*failures))
    return totals


def _failures(attempts: pl.DataFrame) -> pl.DataFrame:
    """By arm, cause and error. A row of a table has no cause of its own, and a session has none at all."""
    success = pl.col("success")
    is_ungraded_row = success.is_null() & ~pl.col("unscored") & pl.col("findings").is_null()
    bare = pl.when(~success).then(pl.lit("unexplained")).when(is_ungraded_row).then(pl.lit("not_graded"))
    return (
        attempts.lazy()
        .filter(success.ne_missing(True))
        .with_columns(pl.col("cause").fill_null(bare))
        .drop_nulls("cause")
        .group_by("arm", "cause", "error")
        .agg(pl.len(), pl.col("instance").unique().bottom_k(EXAMPLES))
        .collect()
    )
