"""A Harbor trial: what its agent did, from the best evidence that it kept, and how Harbor graded it."""

from collections.abc import Iterator
from itertools import pairwise, repeat

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.findings import Note
from supervise.base.measured import Unavailable, or_none
from supervise.base.text import listed
from supervise.base.times import instant
from supervise.readers.kit.agents import ModelCall, latest
from supervise.readers.kit.artifacts import files_under, join
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import summary_of, with_rows, with_status
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.kit.verifier_files import counted_tests
from supervise.readers.source import ReadOptions, Source, harnesses
from supervise.readers.sources.harbor.family import Family
from supervise.readers.sources.harbor.files import inside
from supervise.readers.sources.harbor.reader import family_bundle, lone_family
from supervise.readers.sources.harbor.records import (
    NEWEST_RESULT,
    Trial,
    TrialResult,
    read_trial_records,
    why_retried,
)
from supervise.readers.sources.harbor.stages import parts_of, stages_of, trajectory_in
from supervise.readers.sources.harbor.steps import split_model
from supervise.readers.sources.harbor.summary import add_summary
from supervise.readers.sources.harbor.trajectory import Trajectory
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.journal import Event, Tokens
from supervise.record.text import Transcript

_STOPPED_MID_CALL = ("AgentTimeoutError", "CancelledError")
_TESTS = "verifier/ctrf.json"
_SESSIONS_DEPTH = 8
# Some writers give whole seconds.
_ROUNDING_MS = 1000


def read_trial(store: Store, folder: str, options: ReadOptions) -> Bundle:
    trial = read_trial_records(store, folder)
    attempt, result = _attempt(store, trial), or_none(trial.result)
    bundle = _from_sessions(store, trial, attempt, options) or _from_trajectories(store, trial, attempt)
    if result and (result.schema_version or 0) > NEWEST_RESULT:
        news = f"result.json has schema_version {result.schema_version}; what is new in it was skipped"
        bundle = replace(bundle, notes=(*bundle.notes, Note("unknown-lines", news)))
    attempt.is_in_harbor = True
    bundle = graded(bundle, attempt, options)
    return bundle if attempt.status else with_status(bundle, None)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """`path` is a trial's folder, or a trajectory that stands alone."""
    scribe, unread = Scribe(keeps_text=True), list[str]()
    try:
        if store.list(path) is None:
            family = lone_family(store, path, scribe)[0]
        else:
            family, _, unread = _trial_family(store, read_trial_records(store, path), scribe)
    except SuperviseError as error:
        return repeat(Transcript(gap=str(error)), len(agents))
    return (transcript_of(family.agents.get(key), unread) for key in agents)


def _attempt(store: Store, trial: Trial) -> Attempt:
    attempt, result = Attempt(instance_id=trial.task, arm=trial.arm, judge_source="Harbor's verifier"), trial.result
    attempt.losses += filter(None, [why_retried(store, trial)])
    if isinstance(result, Unavailable):
        is_running = store.stamp(join(trial.folder, "result.json")) is None
        attempt.status = "running" if is_running else None
        attempt.why_ungraded = "the trial has no result yet" if is_running else result.unavailable
        attempt.losses.append(attempt.why_ungraded)
        return attempt
    failure = result.agent_failure
    attempt.status, attempt.reason = ("failed", str(failure)) if failure else ("completed", None)
    errors = (stage.exception_info for stage in (result, *result.stages))
    if any(error and error.exception_type in _STOPPED_MID_CALL for error in errors):
        attempt.losses.append("the agent was stopped, perhaps during a model call")
    if times := _times_at_work(result):
        attempt.started_at, attempt.ended_at = times[0][0], times[-1][1]
    attempt.score, attempt.why_ungraded = _reward(result)
    was_verified = result.verifier_result or result.failure or any(stage.verifier for stage in result.stages)
    attempt.grader_failed = attempt.score is None and bool(was_verified)
    if store.stamp(join(trial.folder, _TESTS)) and (tests := inside(store, trial.folder, _TESTS)):
        attempt.tests = counted_tests(store, tests)
    return attempt


def _times_at_work(result: TrialResult) -> list[tuple[int | None, int | None]]:
    times = (stage.agent_execution for stage in result.stages)
    return [(instant(timing.started_at), instant(timing.finished_at)) for timing in times if timing]


def _reward(result: TrialResult) -> tuple[float | None, str | None]:
    """The reward, or why there is none."""
    rewards = (result.verifier_result and result.verifier_result.rewards) or {}
    cause = f" ({result.failure.exception_type})" if result.failure else ""
    if not rewards:
        return None, f"Harbor recorded no reward{cause}"
    if result.reward_valid is False:
        return None, f"Harbor marked the reward as not valid{cause}"
    if "reward" not in rewards and len(rewards) > 1:
        return None, f"none of the rewards is called reward: {listed(list(rewards))}"
    reward = rewards.get("reward", next(iter(rewards.values())))
    return (reward, None) if isinstance(reward, int | float) else (None, "the reward is not a number")


def _from_sessions(store: Store, trial: Trial, attempt: Attempt, options: ReadOptions) -> Bundle | None:
    """The harness's own files have the steers, cancels and failures that ATIF drops."""
    (stage_folder, _), *later = stages_of(store, trial)
    # A session that was loaded holds the calls of an earlier run, which only its trajectory is rid of.
    is_loaded = trial.config.agent and trial.config.agent.load_trajectory
    folder = None if later or is_loaded else inside(store, trial.folder, f"{stage_folder}agent/sessions")
    files = (
        [path for path in files_under(store, folder, _SESSIONS_DEPTH) if inside(store, folder, path[len(folder) + 1 :])]
        if folder
        else []
    )
    found = [
        (source, run)
        for source in harnesses()
        if (paths := [path for path in files if path.endswith(source.file_endings)])
        for run in source.runs_in_files(store, paths, options)
        if set(files).issuperset((run.path, *run.members))
    ]
    if not found:
        return None
    if len(found) > 1:
        main = (or_none(trajectory_in(store, trial, stage_folder)) or Trajectory()).session_id
        found.sort(key=lambda pair: (pair[0].session_id(pair[1]) != main, -len(pair[1].members)))
        attempt.losses.append("the trial kept several sessions, and only the main one is counted")
    source, run = found[0]
    bundle = source.read(store, run, options)
    attempt.read_text = lambda: _session_transcripts(source, store, files, bundle)
    summary = summary_of(bundle)
    _drop_contradicted_times(attempt, instant(summary.at), instant(summary.until))
    return replace(bundle, run_ref=store.ref(trial.folder))


def _session_transcripts(source: Source, store: Store, files: list[str], bundle: Bundle) -> dict[str, Transcript]:
    paths, found = {f"{source.name}:{store.ref(path)}": path for path in files}, {}
    for node, reference in bundle.transcripts:
        place, _, agent = reference.rpartition("#")
        if place in paths:
            found[node] = next(source.transcripts(store, paths[place], [agent]))
    return found


def _drop_contradicted_times(attempt: Attempt, first: int | None, last: int | None) -> None:
    """Harbor's clock gives way to the steps' own if they took longer, or lie wholly outside its span."""
    start, end = attempt.started_at, attempt.ended_at
    if start is None or end is None or first is None or last is None:
        return
    if last - first > end - start + _ROUNDING_MS or last < start - _ROUNDING_MS or first > end + _ROUNDING_MS:
        attempt.started_at = attempt.ended_at = None


def _trial_family(store: Store, trial: Trial, scribe: Scribe) -> tuple[Family, str | None, list[str]]:
    """The agents, the dialect of their steps, and why any trajectory could not be read."""
    family, dialect, unread = Family(store, trial.folder, trial.name or "root", scribe), None, []
    root, result = family.root, or_none(trial.result)
    root.model = (trial.agent.model_info and trial.agent.model_info.name) or None
    root.provider = split_model(trial.config.agent.model_name if trial.config.agent else None)[0]
    for part in parts_of(store, trial):
        stage, trajectory = part.stage, part.trajectory
        if not isinstance(trajectory, Unavailable):
            family.add(trajectory, part.path, part.usage.total if part.usage else None)
            dialect = trajectory.dialect
        elif (
            result
            and result.agent_failure
            and result.environment_setup
            and not (stage.agent_execution or stage.agent_result)
        ):
            # Setup failed, so the agent never ran.
            root.steps.append(ModelCall(None, Tokens(0, 0), usd=0.0))
        else:
            unread.append(trajectory.unavailable)
            add_summary(family, part.usage, trial.agent.name, trajectory.unavailable)
    if result:
        root.waits = [(last[1], following[0]) for last, following in pairwise(_times_at_work(result))]
    return family, dialect, unread


def _from_trajectories(store: Store, trial: Trial, attempt: Attempt) -> Bundle:
    family, dialect, unread = _trial_family(store, trial, Scribe())
    root, agent, keys = family.root, trial.agent, list(family.agents)
    attempt.read_text = lambda: dict(zip(keys, read_transcripts(store, trial.folder, keys), strict=True))
    _drop_contradicted_times(attempt, root.started_at, latest(*(one.last_at for one in family.agents.values())))
    root.started_at = attempt.started_at or root.started_at
    bundle = family_bundle(
        store.ref(trial.folder), family, agent.name, agent.version, dialect, is_whole=not attempt.losses
    )
    return with_rows(
        bundle, [Event("lost", root.id, reason=why, hides=["workers", "steers", "activity"]) for why in unread]
    )
