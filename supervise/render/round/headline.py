"""A round or a comparison as plain lines."""

from supervise.base.measured import Measured, Unavailable, known_part, or_none
from supervise.documents.comparison import Arm, Comparison, Comparisons
from supervise.documents.rollup import Rollup
from supervise.render.kit.sentences import verdict_sentences
from supervise.render.kit.values import UNAVAILABLE, plain
from supervise.render.run.headline import usd_text, value_text


def comparison_lines(result: Comparisons) -> list[str]:
    return [result.summary, *_arms(result.arms, result.comparisons), *result.notes]


def round_lines(rollup: Rollup) -> list[str]:
    def covered(key: str, value: Measured[object], name: str, prefix: str = "", suffix: str = "") -> str:
        count = rollup.coverage[name]
        shown = value_text(value, prefix) + suffix * bool(count)
        return f"{key}={shown}" + (f" ({count} of {rollup.cells})" if count != rollup.cells else "")

    brain_only = sum(cell.usd_is_brain_only for cell in rollup.per_cell)
    rows = [
        [
            covered("resolved", rollup.resolved_count, "resolvedCount"),
            covered("total", rollup.usd_total, "usdTotal", "$") + f" (brain only in {brain_only})" * bool(brain_only),
            f"all-in={usd_text(rollup.all_in_usd_total, estimated=rollup.estimated_usd_total > 0)}",
        ],
        [
            covered("workers", rollup.workers_spawned_total, "workersSpawnedTotal"),
            covered("accepted", rollup.accepted_total, "acceptedTotal"),
            covered("steers", rollup.steers_total, "steersTotal"),
            covered("steered-runs", rollup.cells_with_steers, "cellsWithSteers"),
        ],
        [
            covered("waves", rollup.waves_mean, "wavesMean"),
            covered("concurrency max", rollup.max_concurrency_max, "maxConcurrencyMax"),
            covered("utilization", rollup.utilization_mean, "utilizationMean"),
            covered("idle", rollup.idle_pct_mean, "idlePctMean", suffix="%"),
        ],
    ]
    verdict = verdict_sentences(rollup.arms, rollup.comparisons) if rollup.comparisons else []
    first = f"ROUND-REPORT {rollup.title + ' ' if rollup.title else ''}runs={rollup.cells}"
    return [first, *map(" ".join, rows), *_arms(rollup.arms, rollup.comparisons), *verdict]


def _range(bounds: Measured[tuple[float, float]]) -> str:
    return UNAVAILABLE if isinstance(bounds, Unavailable) else f"[{plain(bounds[0])},{plain(bounds[1])}]"


def _causes(arm: Arm) -> str:
    counts = ",".join(f"{one.cause}:{one.runs}" for one in or_none(arm.failure_causes) or [])
    return f" causes={counts}" if counts else ""


def _arms(arms: dict[str, Arm], comparisons: list[Comparison]) -> list[str]:
    return [
        f"arm {name}: success={value_text(arm.success_rate)} interval={_range(arm.interval95)} attempts={arm.attempts} "
        f"ungraded={arm.attempts - arm.graded} mean={usd_text(arm.mean_usd, estimated=arm.estimated_usd > 0)} "
        f"per-success={usd_text(arm.usd_per_success, estimated=arm.estimated_usd > 0)}"
        + (f" pending={arm.pending} (provisional)" if known_part(arm.pending) else "")
        + (f" suspect-passes={value_text(arm.suspect_passes)}" if known_part(arm.suspect_passes) else "")
        + _causes(arm)
        for name, arm in arms.items()
    ] + [
        f"{one.candidate} vs {one.baseline}: {one.verdict} delta={value_text(one.delta)} "
        f"interval={_range(one.interval95)} "
        f"p={UNAVAILABLE if isinstance(one.p_adjusted, Unavailable) else f'{one.p_adjusted:g}'} pairs={one.pairs} "
        f"unpaired={len(one.unpaired)} fixed={len(one.fixed)} broken={len(one.broken)} "
        f"could-flip={value_text(one.could_flip)}"
        for one in comparisons
    ]
