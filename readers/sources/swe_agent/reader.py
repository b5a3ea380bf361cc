"""A trajectory, or an instance that left none, as a bundle."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError, reading
from supervise.base.lines import decode_or
from supervise.base.measured import missing
from supervise.base.text import encodable
from supervise.readers.kit.agents import Agent, End, Session, Turn
from supervise.readers.kit.artifacts import join, read_utf8
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.ledger import verdict_in
from supervise.readers.kit.places import place_of
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import ReadOptions, Run
from supervise.readers.sources.swe_agent.layout import stem_of, trajectory_in
from supervise.readers.sources.swe_agent.records import Info, Trajectory, load
from supervise.readers.sources.swe_agent.steps import add_mini_steps, add_swe_steps
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_NO_VERDICT = "a trajectory holds no verdict: give SWE-bench's report with --ledger"
_NO_TRAJECTORY = "the instance left no trajectory"
_UNKNOWN_MODEL = "unknown"


class Prediction(Struct):
    model_name_or_path: str | None = None
    model_patch: str | None = None


def read_trajectory(store: Store, run: Run, options: ReadOptions) -> Bundle:
    session, info = _scan(store, run.path, Scribe())
    (agent,) = session.agents
    agent.transcript = f"{run.source}:{run.ref(store)}#"
    patch = (info.submission or "") if info.exit_status else None
    attempt = _attempt(store, run, agent.id, agent.model, patch)
    attempt.read_text = lambda: {agent.id: next(read_transcripts(store, run.path, [agent.id]))}
    return graded(session_bundle(run.ref(store), session), attempt, options)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """A trajectory has only one agent."""
    try:
        with reading(store.ref(path)):
            transcript = transcript_of(_scan(store, path, Scribe(keeps_text=True))[0].agents[0])
    except SuperviseError as error:
        transcript = Transcript(gap=str(error))
    return (transcript for _ in agents)


def _scan(store: Store, path: str, scribe: Scribe) -> tuple[Session, Info]:
    trajectory, fault = load(store, path)
    info, instance = trajectory.info or Info(), trajectory.instance_id or encodable(stem_of(path))
    agent = Agent(instance, model=_bare(trajectory.model), may_spawn=False, lost_lines=[fault] if fault else [])
    session = (_mini if trajectory.is_mini else _swe)(agent, trajectory, info, scribe)
    session.records_start = not trajectory.is_mini
    return session, info


def _mini(agent: Agent, trajectory: Trajectory, info: Info, scribe: Scribe) -> Session:
    messages, stats, has_submitted = trajectory.messages or [], info.model_stats, info.exit_status == "Submitted"
    add_mini_steps(agent, trajectory, scribe, has_submitted=has_submitted)
    detail = messages[-1].extra.exception_str if messages else None
    _end(agent, info.exit_status, detail, has_submitted=has_submitted)
    calls = agent.calls
    # The request that stopped a run is counted, though it had no reply. A run that is at a limit makes none.
    unanswered = info.exit_status not in ("Submitted", "LimitsExceeded")
    if (stats.api_calls or 0) - len(calls) > unanswered and not agent.lost_lines:
        agent.losses.append(f"the trajectory holds {len(calls)} of {stats.api_calls} model calls")
    priced = [call.usd for call in calls if call.usd]
    is_unfiled = any(call.tokens is None for call in calls)
    lacks_dollars = bool(agent.losses or agent.lost_lines) or not priced
    # If only some calls have a price, the total leaves the others out.
    total = stats.instance_cost if lacks_dollars and len(priced) in (0, len(calls)) else None
    return Session("mini-swe-agent", [agent], info.mini_version, total_usd=total, total_is_floor=is_unfiled)


def _swe(agent: Agent, trajectory: Trajectory, info: Info, scribe: Scribe) -> Session:
    add_swe_steps(agent, trajectory, info.model_stats, scribe)
    # A status such as `submitted (exit_cost)` is a run that hit a limit and had its patch taken from it.
    _end(agent, info.exit_status, None, has_submitted=info.exit_status == "submitted")
    total = info.model_stats.instance_cost
    return Session("swe-agent", [agent], info.swe_agent_version, total_usd=total, records_cut_offs=False)


def _end(agent: Agent, status: str | None, detail: str | None, *, has_submitted: bool) -> None:
    reason = f"{status}: {detail}" if detail else status
    end = End(agent.last_at, "done") if has_submitted else End(agent.last_at, "down", reason)
    agent.turns = [Turn(agent.started_at, end if status else None)]


def read_never_started(store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
    """Instances of one `preds.json`."""
    path = runs[0].path
    predictions = decode_or(read_utf8(store, path), dict[str, msgspec.Raw], {})
    model = _model_of_batch(store, posixpath.dirname(path), list(predictions))
    for run in runs:
        instance = run.session or ""
        entry = decode_or(predictions.get(instance, b""), Prediction, Prediction())
        attempt = _attempt(store, run, instance, model or _bare(entry.model_name_or_path), entry.model_patch or "")
        attempt.status, attempt.reason = "failed", _NO_TRAJECTORY
        bundle = session_bundle(run.ref(store), Session("swe-agent", [Agent(instance)]))
        yield graded(replace(bundle, harness=None, journal=missing(_NO_TRAJECTORY)), attempt, options)


def _model_of_batch(store: Store, folder: str, instances: list[str]) -> str | None:
    """By its first trajectory, since SWE-agent's `preds.json` names the batch and not the model."""
    folders = store.list(folder) or {}
    for instance in instances:
        if folders.get(instance) and (path := trajectory_in(store, join(folder, instance))):
            with suppress(SuperviseError):
                return _bare(load(store, path)[0].model) or _UNKNOWN_MODEL
    return None


def _attempt(store: Store, run: Run, instance: str, model: str | None, patch: str | None) -> Attempt:
    return Attempt(
        instance_id=instance,
        arm=model or _UNKNOWN_MODEL,
        rep=place_of(run.path).rep or 0,
        why_ungraded=run.doubt or _NO_VERDICT,
        verdict=verdict_in(store, run.verdict_file, instance) if run.verdict_file else None,
        judge_source=store.ref(run.verdict_file) if run.verdict_file else None,
        patch=None if patch is None else patch.encode(),
    )


def _bare(model: str | None) -> str | None:
    """Without the provider."""
    return model and model.rpartition("/")[2]
