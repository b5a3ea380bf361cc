"""A trial's stages with their trajectories, so that each call is in only one of them.

An agent that resumes a session writes all of it again, with no mark on the steps that are old.
"""

from collections.abc import Iterator

from msgspec import Struct

from supervise.base.measured import Measured, Unavailable, broken, or_none
from supervise.base.times import instant
from supervise.readers.kit.artifacts import join
from supervise.readers.sources.harbor.files import TRAJECTORY, inside
from supervise.readers.sources.harbor.records import AgentConfig, AgentResult, Stage, Trial
from supervise.readers.sources.harbor.trajectory import AtifStep, Trajectory, load, text_of
from supervise.readers.stores.base import Store


class Part(Struct):
    """What one stage left."""

    path: str
    stage: Stage
    trajectory: Measured[Trajectory]
    # None where it may hold the tokens of another part.
    usage: AgentResult | None


def stages_of(store: Store, trial: Trial) -> list[tuple[str, Stage]]:
    """Each with its folder inside the trial's."""
    if result := or_none(trial.result):
        return [(f"steps/{stage.step_name}/" if result.step_results else "", stage) for stage in result.stages]
    names = sorted(name for name, is_folder in (store.list(join(trial.folder, "steps")) or {}).items() if is_folder)
    folders = [f"steps/{name}/" for name in names]
    # The step that is under way writes to the trial's own `agent/`.
    is_under_way = not folders or store.stamp(join(trial.folder, TRAJECTORY)) is not None
    return [(folder, Stage()) for folder in folders + [""] * is_under_way]


def trajectory_in(store: Store, trial: Trial, stage_folder: str) -> Measured[Trajectory]:
    path = inside(store, trial.folder, stage_folder + TRAJECTORY)
    return load(store, path) if path else broken("trajectory.json leads outside the trial's folder")


def parts_of(store: Store, trial: Trial) -> list[Part]:
    config = trial.config.agent or AgentConfig()
    parts = [
        Part(join(trial.folder, folder + TRAJECTORY), stage, trajectory_in(store, trial, folder), stage.agent_result)
        for folder, stage in stages_of(store, trial)
    ]
    first = parts[0].stage.agent_execution
    loaded_before = instant(first.started_at) if first and config.load_trajectory else None
    if len(parts) > 1:
        parts = _without_repeats(parts, is_resumed=bool(config.resume_trajectory))
    for part in parts if loaded_before else ():
        _mark_copied(part, [step for step in _steps(part) if 0 < (instant(step.timestamp) or 0) < (loaded_before or 0)])
    return parts


def _without_repeats(parts: list[Part], *, is_resumed: bool) -> list[Part]:
    """The fullest trajectory of a session stands for the others. It alone has all that each worker did."""
    kept: list[Part] = []
    marks = [{_mark(step) for step in _steps(part) if is_resumed or step.timestamp} for part in parts]
    seen = set[object]()
    for index in sorted(range(len(parts)), key=lambda index: (-len(marks[index]), -index)):
        part, own = parts[index], marks[index]
        if own and own <= seen:
            continue
        if own & seen:
            _mark_copied(part, [step for step in _steps(part) if _mark(step) in seen])
        elif any(own & other for other in marks if other is not own):
            # Its tokens are the whole session's, but a harness may print only the last stage's dollars.
            _drop_dollars(part)
        seen |= own
        kept.append(part)
    if is_resumed:
        _drop_unchecked_totals(kept)
    return [part for part in parts if any(part is one for one in kept)]


def _drop_unchecked_totals(parts: list[Part]) -> None:
    """With no trajectory, nothing shows whether a total holds the earlier stages too. One total is safe alone."""
    unread = [part for part in parts if isinstance(part.trajectory, Unavailable)]
    if len(unread) == len(parts):
        unread.remove(max(unread, key=lambda part: (part.usage and part.usage.n_input_tokens) or 0))
    for part in unread:
        part.usage = None


def _steps(part: Part) -> Iterator[AtifStep]:
    """The agents' own steps, the workers' too."""
    waiting = [] if isinstance(part.trajectory, Unavailable) else [part.trajectory]
    while waiting:
        trajectory = waiting.pop()
        waiting += trajectory.subagent_trajectories or ()
        yield from (step for step in trajectory.steps if step.source == "agent" and not step.is_copied_context)


def _mark(step: AtifStep) -> object:
    calls = tuple(call.tool_call_id for call in step.tool_calls or ())
    return step.timestamp, text_of(step.message), calls, step.metrics and step.metrics.prompt_tokens


def _mark_copied(part: Part, steps: list[AtifStep]) -> None:
    """The part's totals may hold these steps, so they go too."""
    for step in steps:
        step.is_copied_context = True
    waiting = [part.trajectory] if steps and not isinstance(part.trajectory, Unavailable) else []
    while waiting:
        trajectory = waiting.pop()
        waiting += trajectory.subagent_trajectories or ()
        trajectory.final_metrics = part.usage = None


def _drop_dollars(part: Part) -> None:
    if part.usage:
        part.usage.cost_usd = None
    if not isinstance(part.trajectory, Unavailable) and part.trajectory.final_metrics:
        part.trajectory.final_metrics.cost_usd = None
