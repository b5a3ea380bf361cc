"""Rollout rows from a tree, still without their transcripts."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct

from supervise.base.errors import UsageError
from supervise.base.measured import Measured, Unavailable, dollars, known_part, or_none
from supervise.base.prices import Prices
from supervise.base.times import instant, iso, iso_or_none
from supervise.documents.rollout import Artifacts, Cost, Policy, Provenance, RolloutOutcome, RolloutRow, Split, Task
from supervise.metrics.facts import Facts
from supervise.metrics.outcome.verdict import failure, measure_outcome
from supervise.metrics.spend import tally as sums
from supervise.metrics.time.concurrency import worker_wall_ms
from supervise.metrics.time.wall import started_at
from supervise.record.journal import Event, Verdict
from supervise.record.run_files import Judge, error_text
from supervise.record.tree import Node, Steer, Tree


class RolloutOptions(Struct, frozen=True):
    suite: str = "supervisor-run"
    split: Split = "search"
    rep: Annotated[int, Meta(ge=0)] | None = None
    seed: int | None = None
    run_id: str | None = None
    experiment_id: str | None = None
    candidate_id: str | None = None
    candidate_index: int | None = None
    generation: int | None = None
    captured_at: str | None = None
    supervisor_harness: str | None = None
    supervisor_model: str | None = None
    worker_harness: str | None = None
    worker_model: str | None = None


def parse_options(given: Mapping[str, object]) -> RolloutOptions:
    """A misspelled key or split is refused: ignoring one could export a holdout run as trainable."""
    options = {re.sub(r"[-. ]|(?<=[a-z])(?=[A-Z])", "_", key).lower(): value for key, value in given.items()}
    if unknown := options.keys() - set(RolloutOptions.__struct_fields__):
        raise UsageError(
            f"There is no rollout option {min(unknown)}. Use: {', '.join(RolloutOptions.__struct_fields__)}."
        )
    if options.get("split") == "train":
        options["split"] = "search"
    if options.get("captured_at") is not None:
        if (at := instant(str(options["captured_at"]))) is None:
            raise UsageError(f"captured_at must be an ISO 8601 time, not {options['captured_at']!r}.")
        options["captured_at"] = iso(at)
    try:
        return msgspec.convert(options, RolloutOptions, strict=False)
    except msgspec.ValidationError as error:
        is_split = options.get("split", "search") in get_args(Split)
        splits = "" if is_split else " Use search, dev, holdout or canary."
        raise UsageError(f"A rollout option is wrong: {error}.{splits}") from None


def bare_rows(tree: Tree, prices: Prices, options: RolloutOptions, now: int) -> list[tuple[RolloutRow, Node]]:
    """Root first, each with its node. A run with no readable journal still gets its root's row."""
    facts, bundle = Facts(tree, prices), tree.bundle
    stand_in = bundle.supervisor_id or bundle.run_ref
    root = or_none(tree.root) or Node(stand_in, "root", Event())
    instance = tree.account.instance_id or bundle.run_ref
    rep = options.rep if options.rep is not None else bundle.rep or 0
    task = Task(suite=options.suite, instance_id=instance, split=options.split, seed=options.seed, rep=rep)
    why_empty = tree.journal.unavailable if isinstance(tree.journal, Unavailable) else "no transcript of it was found"
    provenance = Provenance(captured_at=options.captured_at or iso(now), gap=why_empty)
    rows = []
    for node in (root, *tree.known_workers):
        is_root = node is root
        cost, floors = _cost(facts, node, is_root)
        row = RolloutRow(
            rollout_id=node.id,
            parent_rollout_id=node.parent_id,
            run_id=options.run_id or root.id,
            experiment_id=options.experiment_id,
            candidate_id=options.candidate_id,
            generation=options.generation,
            candidate_index=options.candidate_index,
            role="agent" if not tree.traits.has_supervisor else "supervisor" if is_root or node.children else "worker",
            task=task,
            policy=_policy(tree, root, node, options),
            outcome=_root_outcome(facts, node, floors) if is_root else _worker_outcome(facts, node, floors),
            cost=cost,
            artifacts=Artifacts(
                patch_path=bundle.patch_ref if is_root and isinstance(bundle.patch, bytes) else _patch_path(tree, node),
                run_dir=bundle.run_ref if tree.traits.has_folder else None,
                transcript_ref=None,
            ),
            provenance=provenance,
        )
        rows.append((row, node))
    return rows


def _patch_path(tree: Tree, node: Node) -> str | None:
    folder, name = tree.bundle.worker_files, f"{node.name}.patch"
    has_patch = node.files and not isinstance(folder, Unavailable) and isinstance(folder.get(name), bytes)
    return f"{tree.bundle.worker_files_ref}/{name}" if has_patch and tree.bundle.worker_files_ref else None


def _policy(tree: Tree, root: Node, node: Node, options: RolloutOptions) -> Policy:
    leads = node is root or bool(node.children)
    # Only in a run folder may an agent's harness be another than the run's.
    has_own = node.transcripts and (tree.traits.has_folder or not tree.bundle.harness)
    harness = node.transcripts[0].partition(":")[0] if has_own else tree.bundle.harness
    return Policy(
        harness=(options.supervisor_harness if leads else options.worker_harness) or harness,
        harness_version=tree.bundle.harness_version,
        model=(options.supervisor_model if leads else options.worker_model) or node.model,
        provider=next((record.provider for record in node.records if record.provider), root.spawn.provider),
        agent_profile_cell_id=node.spawn.identity.profile_digest if node.spawn.identity else None,
    )


def _cost(facts: Facts, node: Node, is_root: bool) -> tuple[Cost, dict[str, Any]]:
    """The node's cost, and the metrics that say which of it is a floor or an estimate."""
    tally = facts.spending.brain if is_root else facts.spending.by_node[node.id]
    figures: dict[str, Measured[Any]] = {
        "usd": tally.amount(sums.ALL_IN, tally.all_in_usd),
        "tokens_in": tally.count(sums.TOKENS_IN, tally.tokens_in),
        "tokens_out": tally.count(sums.TOKENS_OUT, tally.tokens_out),
        "tokens_reasoning": tally.count(sums.REASONING, tally.reasoning),
        "cache_read": tally.count(sums.CACHE_READ, tally.cache_read),
        "cache_write": tally.count(sums.CACHE_WRITE, tally.cache_write),
    }
    floors: dict[str, Any] = {
        f"{name}_at_least": v.at_least for name, v in figures.items() if isinstance(v, Unavailable) and v.at_least
    }
    if tally.estimated_usd:
        floors["usd_estimated"] = dollars(tally.estimated_usd)
    if is_root and facts.unrecorded_calls:
        floors["unrecorded_calls"] = ", ".join(facts.unrecorded_calls)
    wall_ms = or_none(facts.wall_ms) if is_root else worker_wall_ms(node)
    known = {name: or_none(value) for name, value in figures.items()}
    return Cost(**known, wall_s=None if wall_ms is None else wall_ms / 1000), floors


def _reward(score: float | None, passed: bool | None, sources: tuple[str, str]) -> tuple[float | None, str | None]:
    if score is not None:
        return score, sources[0]
    return (None, None) if passed is None else (float(passed), sources[1])


def _steer_counts(facts: Facts, sent: list[Steer], is_seen: bool) -> dict[str, int | None]:
    if facts.tree.steering.why_partial and not is_seen:
        return {"steers": None, "steers_delivered": None}
    return {"steers": len(sent), "steers_delivered": sum(bool(steer.delivered) for steer in sent)}


def _root_outcome(facts: Facts, root: Node, floors: dict[str, Any]) -> RolloutOutcome:
    tree, account = facts.tree, facts.tree.account
    judge, wall = or_none(account.judge) or Judge(), or_none(facts.wall)
    category, reason = failure(tree, measure_outcome(tree).patch)
    resolved = None if judge.has_garbled_score else judge.resolved
    reward, source = _reward(judge.score, resolved, ("judge.score", "judge.resolved"))
    verdict = {"resolved": judge.resolved, "score": judge.score, "passed": judge.passed, "total": judge.total}
    broke_off = category == "agent_runtime"
    finished_alone = not tree.traits.has_supervisor and (account.runner_finished or root.status == "done")
    times = {"spawned_at": iso_or_none(started_at(tree)), "ended_at": iso_or_none(wall.end if wall else None)}
    return RolloutOutcome(
        reward=0.0 if judge.is_gated else reward,
        reward_source="judge.realness" if judge.is_gated else source,
        verdict=None if reward is None else verdict,
        metrics={"label": root.label, **times, **_steer_counts(facts, tree.steering.steers, False), **floors},
        is_completed=account.status == "completed" or (finished_alone and not broke_off),
        is_truncated=known_part(tree.cut_off_replies) > 0 or account.status in ("running", "cancelled"),
        error=or_none(reason) if broke_off else error_text(account.state.error),
        realness_gated=judge.is_gated,
    )


def _worker_outcome(facts: Facts, node: Node, floors: dict[str, Any]) -> RolloutOutcome:
    verdict, judge = node.outcome.verdict if node.outcome else None, or_none(facts.tree.account.judge)
    score = verdict.score if isinstance(verdict, Verdict) else None
    reward, source = _reward(score, node.passed, ("verdict.score", "passed"))
    has_log = bool(node.files and node.files.has_log and not node.files.damage)
    return RolloutOutcome(
        reward=reward,
        reward_source=source,
        verdict={"valid": verdict.valid, "score": verdict.score} if isinstance(verdict, Verdict) else verdict,
        metrics={
            "label": node.label,
            "spawned_at": iso_or_none(node.spawned_at),
            "ended_at": iso_or_none(node.ended_at),
            **_steer_counts(facts, list(node.steers.values()), has_log),
            **floors,
            **({"run_realness_gated": True} if judge and judge.is_gated else {}),
        },
        is_completed=node.status == "done",
        is_truncated=not node.settled or any(record.truncated for record in node.records),
        error=node.error,
        realness_gated=False,
    )
