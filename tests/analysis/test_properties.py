"""Generated runs, against slow and obvious ways of working out the same figures."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import supervise as library

from kit import validator
from make_round import lines
from runs import ROOT, cancel, meter, root, settle, spawn, spent, state

WALL = 20


@st.composite
def workers(draw):
    """Each with a parent among those before it, whole seconds that often tie, and its own spend."""
    drawn = []
    for n in range(draw(st.integers(0, 8))):
        start = draw(st.integers(0, WALL))
        drawn.append(
            {
                "n": n,
                "parent": draw(st.none() | st.integers(0, n - 1)) if n else None,
                "start": start,
                "end": draw(st.integers(start, WALL)),
                "fate": draw(st.sampled_from(["passed", "rejected", "down", "cancelled"])),
                "tokens": draw(st.integers(1, 10_000)),
            }
        )
    return drawn


def bundle_of(crew, shuffle=None):
    def with_children(worker):
        return worker["tokens"] + sum(with_children(child) for child in crew if child["parent"] == worker["n"])

    rows = [meter(0)]
    for worker in crew:
        n, end, total = worker["n"], worker["end"], with_children(worker)
        spend = spent(total, 2 * total, total / 1e4)
        rows.append(
            spawn(n, worker["start"], parent=ROOT if worker["parent"] is None else f"{ROOT}:s{worker['parent']}")
        )
        closes = {"cancelled": cancel(n, end, spent=spend), "down": settle(n, end, None, "down", spend)}
        rows.append(closes.get(worker["fate"]) or settle(n, end, worker["fate"] == "passed", spend=spend))
    if shuffle:
        shuffle(rows)
    journal, stamps = lines([root(), *rows]).encode(), json.dumps(state(0, WALL)).encode()
    return library.Bundle(run_ref="generated", journal=journal, state=stamps)


@given(workers(), st.randoms())
def test_the_timeline_second_by_second(crew, rng):
    spread = library.analyze(bundle_of(crew, rng.shuffle)).orchestration
    live = [sum(w["start"] <= second < w["end"] for w in crew) for second in range(WALL)]
    assert spread.idle_ms == 1000 * live.count(0) and spread.worker_utilization == pytest.approx(sum(live) / WALL)

    waves, most = [0], 0
    for second in range(WALL + 1):
        through = sum(w["start"] < second < w["end"] for w in crew)
        waves += [0] * any(w["start"] < w["end"] == second for w in crew)
        for _ in (w for w in crew if w["start"] == w["end"] == second):
            waves[-1:], most = [waves[-1] + 1, 0], max(most, through + 1)
        opened = sum(second == w["start"] < w["end"] for w in crew)
        waves[-1], most = waves[-1] + opened, max(most, through + opened)
    assert spread.wave_sizes == [size for size in waves if size] and spread.max_concurrency == most
    assert spread.respawns == sum(any(o["parent"] == w["parent"] and o["end"] < w["start"] for o in crew) for w in crew)


@given(workers())
def test_the_critical_path_step_by_step(crew):
    left, path, cursor = [w for w in crew if w["parent"] is None and w["fate"] != "cancelled"], [], WALL
    while before := [w for w in left if w["end"] <= cursor]:
        last = max(before, key=lambda w: (w["end"], -w["start"]))
        left.remove(last)
        path, cursor = [last, *path], last["start"]
    found = library.analyze(bundle_of(crew)).diagnosis
    assert found.critical_path == [f"{ROOT}:s{w['n']}" for w in path]
    assert found.critical_path_ms == 1000 * sum(w["end"] - w["start"] for w in path)


@given(workers(), st.randoms())
def test_every_token_counts_once(crew, rng):
    bundle = bundle_of(crew, rng.shuffle)
    result, total = library.analyze(bundle), sum(w["tokens"] for w in crew)
    own = {row.worker_id: row.tokens_in for row in result.economics.per_worker}
    assert own == {f"{ROOT}:s{w['n']}": w["tokens"] for w in crew} and result.economics.workers.tokens_in == total
    assert result.economics.all_in_usd == pytest.approx(0.005 + total / 1e4)
    assert result.diagnosis.wasted_usd == pytest.approx(sum(w["tokens"] for w in crew if w["fate"] != "passed") / 1e4)
    assert sum(row.cost.usd for row in library.rollout_rows(bundle)) == pytest.approx(result.economics.all_in_usd)


@given(workers(), st.floats(0, 1))
def test_every_report_matches_its_schema_and_reads_back_equal(crew, kept):
    bundle = bundle_of(crew)
    result = library.analyze(replace(bundle, journal=bundle.journal[: round(kept * len(bundle.journal))]))
    validator("report").validate(json.loads(result.to_json()))
    assert library.Report.model_validate_json(result.to_json()) == result
    assert library.render_markdown(result).startswith("# ") and "</html>" in library.render_html(result)
