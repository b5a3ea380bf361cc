"""The finished cells of a round and a comparison."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import quote

from supervise.base.findings import is_shown
from supervise.base.measured import Measured, Unavailable, is_not_applicable, known_part, or_none
from supervise.base.text import counted, listed, shorten
from supervise.documents.base import camel, metrics_of
from supervise.documents.comparison import Arm, Comparison, Comparisons, Tries
from supervise.documents.rollup import GRADES, Cell, Rollup
from supervise.render.kit.legend import FIGURES_LEGEND, TRIES_LEGEND, WHERE_ALL_ARE
from supervise.render.kit.sentences import OUTCOMES, cause_words, p_words, round_opening, verdict_sentences
from supervise.render.kit.values import TextCell, TextTable, cell, figure, percent, points
from supervise.render.profile.comparison import cause_tables
from supervise.render.round.behaviour import NOT_CAUSE, associations_table, behaviour_tables, meanings
from supervise.render.round.failures import failures, suspects
from supervise.render.round.names import round_title, short_name

_ARM_FIGURES = ("success_rate", "interval95", "attempts", "mean_usd", "usd_per_success", "mean_tokens", "mean_wall_ms")
_DIAGNOSIS_FIGURES = ("mean_usd", "mean_wasted_usd", "mean_wall_ms", "mean_critical_path_ms")
_K_SHOWN = (1, 2, 3, 4, 5, 8, 10, 20, 50, 100)
ALL_RUNS = "all runs"
COMPARISON_TERMS = (
    "Points are the difference in success rate, in percentage points. The p-value is adjusted for the number of "
    "candidates, by Holm's method. Fixed and Broken count the instances whose success rate rose and fell."
)
REPEATS_TERMS = (
    "pass@k is the chance that any of k attempts succeeds, and pass^k that all do. Flaky counts the instances with "
    "both a success and a failure."
)
RUN_HEADER = ["Instance", "Arm", "Outcome", "Rep", "Cost", "Wasted", "Time", "Workers", "Steers", "Idle"]
_WORKER_COLUMNS = ("Wasted", "Workers", "Steers", "Idle")
_SOLO_TOTALS = ("cells", "resolved_count", "all_in_usd_total", "estimated_usd_total", "usd_total")


def is_solo(rollup: Rollup) -> bool:
    """Whether no run is known to have had a worker, and some are known to have had none."""
    return rollup.workers_spawned_total == 0 and not any(known_part(run.workers) for run in rollup.per_cell)


def needless_columns(rollup: Rollup) -> tuple[str, ...]:
    """Of the list of runs."""
    return _WORKER_COLUMNS if is_solo(rollup) else ()


def totals_table(rollup: Rollup) -> TextTable:
    rows, metrics = [], metrics_of(Rollup)
    for name in _SOLO_TOTALS if is_solo(rollup) else metrics:
        metric = metrics[name]
        value, covered = getattr(rollup, name), rollup.coverage.get(camel(name), rollup.cells)
        if metric.unit == "detail" or (name in ("estimated_usd_total", "cells_with_unavailable_steers") and not value):
            continue
        shown = cell(value, metric.unit, estimated="all_in" in name and rollup.estimated_usd_total > 0)
        notes = [f"{covered:,} of {rollup.cells:,} runs"] if covered != rollup.cells else [shown.reason or ALL_RUNS]
        if name == "usd_total" and (brain_only := sum(run.usd_is_brain_only for run in rollup.per_cell)):
            notes.append(f"without workers in {brain_only:,}")
        rows.append([TextCell(metric.label), TextCell(", ".join(notes)), shown])
    return TextTable(["Figure", "Covers", "Value"], rows, 2)


def arms_table(arms: dict[str, Arm]) -> TextTable:
    """A row for each arm. Ungraded attempts are always shown; a figure that no arm has is not."""
    known = {
        name
        for arm in arms.values()
        for name, value in arm
        if not isinstance(value, Unavailable) or value.at_least is not None
    }
    names = [name for name in _ARM_FIGURES if name in known or name in ("success_rate", "attempts")]
    if "mean_reward" in known and "success_rate" not in known:
        names.insert(1, "mean_reward")
    table = _figures_table(arms, names)
    at = names.index("attempts") + 2
    table.header.insert(at, "Ungraded")
    for row, arm in zip(table.rows, arms.values(), strict=True):
        row.insert(at, cell(arm.attempts - arm.graded, "count"))
    return table


def _figures_table(arms: dict[str, Arm], names: Sequence[str]) -> TextTable:
    metrics = {name: metrics_of(Arm)[name] for name in names}
    rows = [[TextCell(short_name(key, 80))] for key in arms]
    for row, arm in zip(rows, arms.values(), strict=True):
        for name, (_, unit, _) in metrics.items():
            row.append(cell(getattr(arm, name), unit, estimated=unit == "usd" and arm.estimated_usd > 0))
    return TextTable(["Arm", *(metric.label for metric in metrics.values())], rows)


def repeats_table(arms: dict[str, Arm]) -> TextTable:
    """pass@k and pass^k; empty unless some instance was attempted more than once."""
    most = max((len(arm.pass_at_k) for arm in arms.values()), default=1)
    ks = [str(k) for k in sorted({*_K_SHOWN, most}) if 1 < k <= most]
    header = ["Arm", *(f"pass@{k}" for k in ks), *(f"pass^{k}" for k in ks), "Flaky"]
    rows = [
        [
            TextCell(short_name(name, 80)),
            *(cell(chances.get(k), "share") for chances in (arm.pass_at_k, arm.pass_all_k) for k in ks),
            cell(arm.flaky, "count"),
        ]
        for name, arm in arms.items()
    ]
    return TextTable(header, rows if ks else [])


def _worded(value: Measured[Any], words: Callable[[Any], str]) -> TextCell:
    return cell(value, "text") if isinstance(value, Unavailable) else TextCell(words(value))


def comparisons_table(comparisons: list[Comparison]) -> TextTable:
    rows = [
        [
            TextCell(short_name(one.candidate, 80)),
            TextCell(one.verdict),
            _worded(one.delta, points),
            _worded(one.interval95, lambda ends: " to ".join(map(points, ends))),
            _worded(one.p_adjusted, lambda p: p_words(p).removeprefix("p ").removeprefix("= ")),
            cell(len(one.fixed), "count"),
            cell(len(one.broken), "count"),
            _worded(one.usd_ratio, "{:.2f}×".format),
        ]
        for one in comparisons
    ]
    header = ["Candidate", "Verdict", "Points", "95% interval", "Adjusted p", "Fixed", "Broken", "Cost"]
    return TextTable(header, rows, 2)


def cautions(arms: dict[str, Arm], comparisons: list[Comparison]) -> list[str]:
    """What the tables leave unsaid."""
    said = [
        f"{name} has {counted(arm.attempts - arm.graded, 'ungraded attempt')}, so its rate over all attempts lies in "
        f"{figure(arm.rate_bounds, 'share')}."
        for name, arm in arms.items()
        if arm.graded < arm.attempts and arm.graded and not isinstance(arm.rate_bounds, Unavailable)
    ]
    said += [
        f"{name}: {arm.total_usd.unavailable}."
        for name, arm in arms.items()
        if isinstance(arm.total_usd, Unavailable) and arm.total_usd.at_least
    ]
    for one in comparisons:
        if one.unpaired:
            count, pair = counted(len(one.unpaired), "instance"), f"{one.baseline} and {one.candidate}"
            said.append(f"Left out, {count} graded in only one of {pair}: {listed(one.unpaired, 5, WHERE_ALL_ARE)}.")
        if one.could_flip is True:
            said.append(f"Ungraded attempts could reverse the difference between {one.candidate} and {one.baseline}.")
        if one.verdict == "inconclusive" and (least := or_none(one.min_detectable)):
            said.append(
                f"For {one.candidate}, these data could show a difference of about {100 * least:.0f} points or more."
            )
        if needed := or_none(one.instances_needed):
            said.append(
                f"If {one.candidate}'s difference of {points(known_part(one.delta))} points is real, about {needed:,} "
                "instances in all would show it, four times in five."
            )
        if (equal := or_none(one.equal_spend)) and equal.k > 1 and isinstance(equal.interpolated, float):
            reach = f"reaches {percent(equal.interpolated)}, if its best attempt could be picked"
            said.append(f"With {one.candidate}'s budget as {one.usd_ratio:.2f} attempts, {one.baseline} {reach}.")
    return [shorten(sentence, 500) for sentence in said]


def _findings_table(arms: dict[str, Arm]) -> TextTable:
    """The most frequent first, with their counts in each arm that has runs."""
    counts = {name: own for name, arm in arms.items() if (own := or_none(arm.findings)) is not None}
    rows = [
        [TextCell(code), *(cell(own.get(code, 0), "count") for own in counts.values())]
        for code, _ in sum(map(Counter, counts.values()), Counter[str]()).most_common()
        if is_shown(code)
    ]
    return TextTable(["Finding", *(short_name(name, 40) for name in counts)], rows)


def tries_cell(tries: Tries | None) -> TextCell:
    if tries is None or not tries.graded:
        return TextCell("?", reason="not attempted" if tries is None else "not graded")
    mark = "✓" if tries.successes == tries.graded else "◐" if tries.successes else "✗"
    text = mark if tries.attempts == 1 else f"{mark} {tries.successes}/{tries.graded}"
    ungraded = tries.attempts - tries.graded
    return TextCell(f"{text} +{ungraded}?" if ungraded else text, tries.successes / tries.graded)


def changes_table(result: Comparisons, limit: int) -> TextTable:
    rows = [
        [TextCell(short_name(instance, 80)), *(tries_cell(by_arm.get(name)) for name in result.arms)]
        for instance, by_arm in list(result.changes.items())[:limit]
    ]
    changed = len({key for one in result.comparisons for key in (*one.fixed, *one.broken)})
    return TextTable(["Instance", *(short_name(name, 40) for name in result.arms)], rows, more=changed - len(rows))


def _run_name(run: Cell) -> str:
    if run.title and not (run.instance_id or run.place):
        return shorten(run.title, 80)
    return short_name(run.instance_name, 80)


def run_cells(run: Cell, ending: str | None) -> list[TextCell]:
    """`ending` is that of the run's file to link to."""
    link = f"./{quote(run.report)}{ending}" if run.report and ending else None
    category = run.failure_category or "n/a"
    outcome = OUTCOMES.get(category, category) + " (pending)" * run.is_pending
    if cause := cause_words(run.failure_cause, run.failure_category):
        outcome = cause if category in GRADES else f"{cause} (ungraded)"
    elif category == "passed" and run.suspect is True:
        outcome += " (suspect)"
    return [
        TextCell(_run_name(run), link=link),
        TextCell(short_name(run.arm_name, 60)),
        TextCell(f"Scored {run.reward:g}" if run.has_only_reward else outcome),
        cell(run.rep, "count"),
        cell(run.all_in_usd, "usd", estimated=run.estimated_usd > 0),
        cell(run.wasted_usd, "usd", estimated=run.estimated_usd > 0),
        cell(run.wall_ms, "ms"),
        cell(run.workers, "count"),
        cell(run.steers, "count"),
        cell(run.idle_pct, "percent"),
    ]


def runs_table(rollup: Rollup, limit: int) -> TextTable:
    """All runs if they fit; else those that did not pass come first."""
    runs = rollup.per_cell
    shown = runs if len(runs) <= limit else sorted(runs, key=lambda run: run.failure_category == "passed")[:limit]
    table = TextTable(RUN_HEADER, [run_cells(run, ".md") for run in shown], 3, len(runs) - len(shown))
    return table.without(needless_columns(rollup))


def round_section(rollup: Rollup) -> dict[str, Any]:
    """What a round's Markdown and its page both show."""
    opening = {"title": round_title(rollup), "sentences": round_opening(rollup)}
    return {**opening, "totals": totals_table(rollup), **_arms_section(rollup)}


def comparison_section(result: Comparisons) -> dict[str, Any]:
    sentences = verdict_sentences(result.arms, result.comparisons)
    return {"sentences": sentences, "notes": result.notes, **_arms_section(result)}


def _arms_section(document: Rollup | Comparisons) -> dict[str, Any]:
    arms, comparisons = document.arms, document.comparisons
    findings = _findings_table(arms)
    diagnosed = {name: arm for name, arm in arms.items() if not is_not_applicable(arm.mean_wasted_usd)}
    if not any(known_part(arm.mean_wasted_usd) or known_part(arm.mean_critical_path_ms) for arm in arms.values()):
        # Without workers, the table would only repeat the arms' cost and time.
        diagnosed = {}
    return {
        "arms": arms_table(arms),
        "comparisons": comparisons_table(comparisons),
        "baseline": comparisons[0].baseline if comparisons else None,
        "cautions": cautions(arms, comparisons),
        "repeats": repeats_table(arms),
        "spent": _figures_table(diagnosed, _DIAGNOSIS_FIGURES),
        "failures": failures(arms),
        "suspects": suspects(arms),
        "findings": findings,
        "meanings": meanings(findings),
        "behaviour": behaviour_tables(arms, comparisons),
        "cause_tables": cause_tables(arms, comparisons),
        "associations": associations_table(document.by_finding),
        "not_cause": NOT_CAUSE,
        "comparison_terms": COMPARISON_TERMS,
        "repeats_terms": REPEATS_TERMS,
        "figures_legend": FIGURES_LEGEND,
        "tries_legend": TRIES_LEGEND,
    }
