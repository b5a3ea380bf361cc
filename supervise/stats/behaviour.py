"""How the arms went about their work, which only runs can tell."""

import polars as pl

from supervise.base.measured import Measured, missing
from supervise.documents.base import camel
from supervise.documents.comparison import Behaviour, Comparison, Contrast
from supervise.stats.arms import NO_RUNS
from supervise.stats.bounds import six

_FIGURES = tuple(Behaviour.model_fields)


def with_behaviour(compared: list[Comparison], attempts: pl.DataFrame) -> list[Comparison]:
    if not compared:
        return compared
    # An instance has a mean only if all its runs measured the figure: the others may be the very ones that differ.
    means = (
        attempts.drop_nulls("findings")
        .group_by("arm", "instance")
        .agg(pl.when(pl.col(name).null_count() == 0).then(pl.col(name).mean()).alias(name) for name in _FIGURES)
        .partition_by("arm", as_dict=True)
    )
    return [
        one.model_copy(update={"behaviour": _behaviour(means.get((one.baseline,)), means.get((one.candidate,)))})
        for one in compared
    ]


def _behaviour(base: pl.DataFrame | None, candidate: pl.DataFrame | None) -> Measured[Behaviour]:
    if base is None or candidate is None:
        return NO_RUNS
    shared = base.join(candidate, "instance", suffix="_candidate")
    if shared.is_empty():
        return missing("no instance was run by both arms")
    return Behaviour(**{name: _contrast(shared, name) for name in _FIGURES})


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
