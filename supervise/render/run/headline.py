"""The headline of one run, apart from the others so that a report loads no other document."""

import re
from collections.abc import Callable, Collection

from supervise.base.measured import Measured, Unavailable, known_part, or_none
from supervise.base.secrets import mask
from supervise.base.text import duration, one_line, shorten
from supervise.documents.report import Report
from supervise.render.kit.legend import WHERE_ALL_ARE
from supervise.render.kit.sentences import has_estimate, is_ungraded, run_name
from supervise.render.kit.values import UNAVAILABLE, plain

_SIZES_SHOWN = 20
_GAPS_SHOWN = 8


def run_headline(report: Report) -> str:
    return as_headline(_run(report))


def as_headline(lines: list[str]) -> str:
    return "\n  ".join(map(one_line, lines)) + "\n"


def failure_line(source: str, why: str) -> str:
    # A URL may have been refused for the very key or signature in it.
    source = re.sub(r"(?<=://).*@|\?.*", "", source) if "://" in source else source
    return one_line(f"RUN-REPORT failed for {mask(source)}: {mask(why)}") + "\n"


def is_headline_of(ids: Collection[str], places: Collection[tuple[str, str]]) -> Callable[[str], bool]:
    """Tells a log's entries on these sessions. One from before entries had an id goes by its harness and folder."""
    folders = {(harness, one_line(shorten(folder, 200))) for harness, folder in places}

    def is_of_one(entry: str) -> bool:
        if own := re.search(r" session=(\S+)$", entry, re.MULTILINE):
            return own[1] in ids
        if older := re.search(r"\A.* \[(.+)\]$(?s:.*)^  status=\S+ folder=(.*)$", entry, re.MULTILINE):
            return (older[1], older[2]) in folders
        return any(key in entry for key in ids)

    return is_of_one


def value_text(value: Measured[object], prefix: str = "") -> str:
    if not isinstance(value, Unavailable):
        return prefix + plain(value)
    return UNAVAILABLE if value.at_least is None else f"≥{prefix}{plain(value.at_least)}"


def usd_text(value: Measured[float], *, estimated: bool = False) -> str:
    return value_text(value, "~$" if estimated else "$")


def _time(ms: Measured[int]) -> str:
    return UNAVAILABLE if isinstance(ms, Unavailable) else duration(ms)


def _run(report: Report) -> list[str]:
    orchestration, decision, outcome = report.orchestration, report.decision, report.outcome
    sizes = orchestration.wave_sizes
    more = "" if isinstance(sizes, Unavailable) or len(sizes) <= _SIZES_SHOWN else f",+{len(sizes) - _SIZES_SHOWN} more"
    sized = UNAVAILABLE if isinstance(sizes, Unavailable) else f"[{','.join(map(str, sizes[:_SIZES_SHOWN]))}{more}]"
    idle_share = "" if isinstance(orchestration.idle_pct, Unavailable) else f" ({plain(orchestration.idle_pct)}%)"
    economics, all_in = report.economics, usd_text(report.economics.all_in_usd, estimated=has_estimate(report))
    total = usd_text(economics.total_usd) + " (brain only)" * economics.is_brain_only
    accepted, rejected, empty = map(value_text, (decision.accepted, decision.rejected, decision.empty_pass))
    resolved, score, verified = map(value_text, (outcome.judge_resolved, outcome.judge_score, outcome.verify_pass))
    verdicts = f"accepted={accepted} rejected={rejected} empty-pass={empty}"
    judged = f" judge.resolved={resolved} score={score} verify={verified}"
    if is_ungraded(report):
        verdicts, judged = (
            f"status={value_text(outcome.sup_status)} folder={shorten(report.cwd or UNAVAILABLE, 200)}",
            f" session={shorten(value_text(report.supervisor_id), 200)}",
        )
    gaps = [shorten(gap, 300) for gap in report.gaps[:_GAPS_SHOWN]]
    gaps += [f"and {len(report.gaps) - _GAPS_SHOWN} more: {WHERE_ALL_ARE}"] if len(report.gaps) > _GAPS_SHOWN else []
    return [
        f"RUN-REPORT {run_name(report)}",
        _steers(orchestration.steers, orchestration.steers_delivered),
        f"waves={value_text(orchestration.waves)} sizes={sized} workers={value_text(orchestration.workers_spawned)} "
        f"settled={value_text(orchestration.workers_settled)} cancelled={value_text(orchestration.workers_cancelled)}",
        f"concurrency max={value_text(orchestration.max_concurrency)} "
        f"utilization={value_text(orchestration.worker_utilization)} "
        f"idle={_time(orchestration.idle_ms)}{idle_share} wall={_time(orchestration.supervisor_wall_ms)}",
        f"respawns={value_text(orchestration.respawns)} evidence→respawn={value_text(decision.observe_then_respawn)} "
        f"blind-respawn={value_text(decision.respawn_without_evidence)} "
        f"depth={value_text(orchestration.delegation_depth)}",
        verdicts,
        f"brain={usd_text(economics.brain.usd)} total={total} all-in={all_in}{judged}",
        *_live(report),
        f"gaps({len(report.gaps)}): {' | '.join(gaps)}" if gaps else "gaps: none",
    ]


def _live(report: Report) -> list[str]:
    """A line for a live run: the tool that has been running longest."""
    busy = [agent for agent in or_none(report.live) or [] if agent.tool and not agent.waits_for]
    return [
        f"live={shorten(agent.label, 80)} tool={shorten(agent.tool or '', 40)} since={agent.tool_since or UNAVAILABLE} "
        f"target={shorten(agent.target or UNAVAILABLE, 200)}"
        for agent in sorted(busy, key=lambda agent: agent.tool_since or "")[:1]
    ]


def _steers(queued: Measured[int], delivered: Measured[int]) -> str:
    if known_part(queued):
        return f"steers={value_text(queued)} queued / {value_text(delivered)} delivered"
    return f"steers={UNAVAILABLE}" if isinstance(queued, Unavailable) else "steers=0 (nobody was steered)"
