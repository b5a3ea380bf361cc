"""How the arms went about their work, which only runs can tell."""

import polars as pl

from supervise.base.measured import Measured, derive, floored, missing
from supervise.documents.base import camel
from supervise.documents.comparison import Behaviour, CauseContrast, Comparison, Contrast, CostContrast
from supervise.stats.arms import NO_RUNS
from supervise.stats.attempts import CAUSE_COLUMNS
from supervise.stats.bounds import six

_FIGURES = tuple(Behaviour.model_fields)


def with_behaviour(compared: list[Comparison], attempts: pl.DataFrame) -> list[Comparison]:
    if not compared:
        return compared
    # An instance has a mean only if all its runs measured the figure: the others may be the very ones that differ.
    means = (
        attempts.drop_nulls("findings")
        .group_by("arm", "instance")
        .agg(
            *(
                pl.when(pl.col(name).null_count() == 0).then(pl.col(name).mean()).alias(name)
                for name in (*_FIGURES, *CAUSE_COLUMNS.values())
            ),
            pl.col("usd_exact").all(),
        )
        .partition_by("arm", as_dict=True)
    )

    def contrasted(one: Comparison) -> Comparison:
        shared = _shared(means.get((one.baseline,)), means.get((one.candidate,)))
        update = {"behaviour": derive(shared, _behaviour), "cost_by_cause": derive(shared, _cost_by_cause)}
        return one.model_copy(update=update)

    return list(map(contrasted, compared))


def _shared(base: pl.DataFrame | None, candidate: pl.DataFrame | None) -> Measured[pl.DataFrame]:
    if base is None or candidate is None:
        return NO_RUNS
    shared = base.join(candidate, "instance", suffix="_candidate")
    return missing("no instance was run by both arms") if shared.is_empty() else shared


def _behaviour(shared: pl.DataFrame) -> Behaviour:
    return Behaviour(**{name: _contrast(shared, name) for name in _FIGURES})


def _cost_by_cause(shared: pl.DataFrame) -> Measured[CostContrast]:
    both = shared.drop_nulls([CAUSE_COLUMNS["other"], f"{CAUSE_COLUMNS['other']}_candidate"])
    if both.is_empty():
        return missing("no shared instance has steps and prices in every run")
    base_reasons, candidate_reasons = (
        [] if both[name].all() else ["some attempts have no exact cost"]
        for name in ("usd_exact", "usd_exact_candidate")
    )
    causes = []
    for cause, name in CAUSE_COLUMNS.items():
        base, candidate = both.select(name, f"{name}_candidate").mean().row(0)
        if base or candidate:
            causes.append(
                CauseContrast(
                    cause=cause,
                    baseline=floored(six(base), base_reasons),
                    candidate=floored(six(candidate), candidate_reasons),
                    delta=six(candidate - base),
                )
            )
    causes.sort(key=lambda one: -abs(one.delta))
    return CostContrast(causes=causes, instances=both.height, left_out=shared.height - both.height)


def _contrast(shared: pl.DataFrame, name: str) -> Measured[Contrast]:
    both = shared.select(name, f"{name}_candidate").drop_nulls()
    if both.is_empty():
        return missing(f"no shared instance has an exact {camel(name)} in every run")
    base, candidate = both.mean().row(0)
    return Contrast(
        baseline=six(base),
        candidate=six(candidate),
        delta=six(candidate - base),
        instances=both.height,
        left_out=shared.height - both.height,
    )
