"""A trajectory, with those that it embeds and the files that it names, as a tree of agents."""

from supervise.base.findings import Note
from supervise.base.measured import Measured, Unavailable, broken
from supervise.base.text import shorten
from supervise.base.times import instant
from supervise.readers.kit.agents import Agent, End, Ending, Rest, Turn, latest
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.harbor.files import inside
from supervise.readers.sources.harbor.sidechains import UNNAMED, split_sidechains
from supervise.readers.sources.harbor.steps import add_steps, counts_all_tokens, split_model
from supervise.readers.sources.harbor.totals import Tally, close_with, is_whole, lacks_usage
from supervise.readers.sources.harbor.trajectory import NEWEST_MINOR, AtifStep, Call, Reference, Total, Trajectory, load
from supervise.readers.stores.base import Store

_ENDINGS: dict[str | None, Ending] = {"done": "done", "down": "down", "cancelled": "cancelled"}
_DEEPEST = 100


class Family:
    """Each file is read once, however often it is named."""

    def __init__(self, store: Store, path: str, root_id: str, scribe: Scribe) -> None:
        self._store, self._scribe, self._transcript = store, scribe, f"harbor:{store.ref(path)}#"
        self._files: set[str] = set()
        self.agents: dict[str, Agent] = {}
        # The agents whose trajectories do not say how they ended.
        self.without_status: set[str] = set()
        self.notes: list[Note] = []
        # The closing dollars of each trajectory of the root; None where they cannot stand for all its calls.
        self.closing_usd: list[float | None] = []
        self.rests: list[Rest] = []
        # Whether some stage's spend is not accounted for.
        self.has_gap = False
        self._has_unpriced_step = False
        self.root = self._new_agent(root_id, None)

    def add(self, trajectory: Trajectory, path: str, total: Total | None = None) -> None:
        """Adds a trajectory of the root. `total` outranks the trajectory's own."""
        self._files.add(path)
        tally, total = self._read(self.root, trajectory, path, total, 0)
        self.has_gap |= tally.has_gap
        self.closing_usd.append(total.cost_usd if total and not self._has_unpriced_step else None)

    def _new_agent(self, key: str, parent: Agent | None, call: Call | None = None) -> Agent:
        # `#` would end the path in a reference to the transcript.
        key = key.replace("#", "-")
        agent = Agent(f"{key}-{len(self.agents)}" if key in self.agents else key, parent.id if parent else None)
        if call:
            agent.label, agent.task = call.argument("description", "task_name"), call.argument("prompt", "message")
            agent.agent_type, agent.call_id = call.argument("subagent_type", "agent_type"), call.tool_call_id or None
        self.agents[agent.id] = agent
        self.without_status.add(agent.id)
        return agent

    def _add_steps(
        self, agent: Agent, steps: list[AtifStep], dialect: str | None, tally: Tally, *, are_own: bool
    ) -> None:
        before = len(agent.calls)
        add_steps(agent, steps, dialect, self._scribe)
        tally.add_calls(agent.calls[before:], are_own=are_own)
        # Such a total cannot stand for a step that lacks its usage.
        tally.has_gap |= not counts_all_tokens(dialect) and (bool(tally.half_counted) or lacks_usage(agent))
        agent.transcript = self._transcript + agent.id.replace("#", "-")
        self._has_unpriced_step |= any(
            step.metrics and step.metrics.cost_usd == 0 and step.metrics.prompt_tokens for step in steps
        )

    def _read(
        self, agent: Agent, first: Trajectory, path: str, total: Total | None, depth: int
    ) -> tuple[Tally, Total | None]:
        """What the trajectory accounts for, and the total that it was held to."""
        tally, unread = Tally(), list[str]()
        _describe(agent, first)
        chain, is_complete = self._chain(agent, first, path)
        for trajectory, file in chain:
            self._check(agent, trajectory, file)
            steps = [step for step in trajectory.steps if not step.is_copied_context]
            own = self._without_sidechains(agent, steps, first, tally)
            self._add_steps(agent, own, first.dialect, tally, are_own=True)
            unread += self._add_others(agent, trajectory, steps, file, tally, depth)
        if not is_whole(total):
            # Totals are cumulative along a chain.
            total = chain[-1][0].final_metrics if is_complete else None
        may_hold_others = first.dialect == "codex" and (agent is not self.root or tally.input > 0)
        if not close_with(total, agent, tally, self.rests, may_hold_others=may_hold_others):
            agent.losses += unread
            tally.has_gap |= bool(unread or agent.lost_lines or tally.half_counted) or lacks_usage(agent)
        if exported := first.exported:
            self.without_status.discard(agent.id)
            agent.started_at = instant(exported.spawned_at) or agent.started_at
            agent.last_at = latest(agent.last_at, ended_at := instant(exported.ended_at))
            how = _ENDINGS.get(exported.status)
            agent.turns = [Turn(agent.started_at, End(ended_at, how) if how else None)]
            agent.losses += filter(None, [exported.partial])
            tally.has_gap |= bool(exported.partial)
        return tally, total

    def _chain(self, agent: Agent, first: Trajectory, path: str) -> tuple[list[tuple[Trajectory, str]], bool]:
        """A trajectory and its continuations, and whether the last was reached."""
        chain = [(first, path)]
        while reference := chain[-1][0].continued_trajectory_ref:
            if (found := self._follow(reference, chain[-1][1])) is None:
                found = broken("a trajectory continues in a file that was already read")
            if isinstance(found, Unavailable):
                agent.lost_lines.append(found.unavailable)
                return chain, False
            chain.append(found)
        return chain, True

    def _follow(self, reference: str, origin: str) -> Measured[tuple[Trajectory, str]] | None:
        """None for a file that was read before."""
        path = inside(self._store, origin.rpartition("/")[0], reference)
        if path is None:
            return broken("a reference leads outside the trajectory's folder, so it was not followed")
        if path in self._files:
            return None
        self._files.add(path)
        found = load(self._store, path)
        return found if isinstance(found, Unavailable) else (found, path)

    def _check(self, agent: Agent, trajectory: Trajectory, path: str) -> None:
        name = path.rpartition("/")[2]
        if trajectory.lacks_steps:
            agent.lost_lines.append(f"steps of {name} are missing or unreadable")
        if (trajectory.minor_version or 0) > NEWEST_MINOR:
            news = f"{name} is {trajectory.schema_version}; what is new since ATIF-v1.{NEWEST_MINOR} was skipped"
            self.notes.append(Note("unknown-lines", news))
        if trajectory.dialect == "codex" and not trajectory.subagent_trajectories:
            calls = (call for step in trajectory.steps if not step.is_copied_context for call in step.tool_calls or ())
            if any(call.function_name == "spawn_agent" for call in calls):
                agent.lost_lines.append(f"{name} spawns workers, but does not hold their steps")

    def _without_sidechains(
        self, agent: Agent, steps: list[AtifStep], first: Trajectory, tally: Tally
    ) -> list[AtifStep]:
        if first.exported:
            return steps
        own, chains = split_sidechains(steps)
        workers = {key: self._new_agent(key, agent, chain.call) for key, chain in chains.items()}
        for key, chain in chains.items():
            worker = workers[key]
            worker.parent = workers[chain.parent].id if chain.parent else agent.id
            worker.transcript_missing = not chain.steps
            if chain.steps:
                self._add_steps(worker, chain.steps, first.dialect, tally, are_own=False)
            if key == UNNAMED:
                worker.lost_lines.append("the workers' steps do not say whose they are")
            tally.has_gap |= worker.transcript_missing or lacks_usage(worker)
        return own

    def _add_others(
        self, agent: Agent, trajectory: Trajectory, steps: list[AtifStep], path: str, tally: Tally, depth: int
    ) -> list[str]:
        """Adds the workers and summarisers. Returns why any summariser could not be read."""
        embedded, unread = trajectory.subagent_trajectories or [], []
        named = [(ref, call, step.source != "agent") for step in steps for ref, call in step.references()]
        taken: set[int | str | None] = set()
        others: list[tuple[Measured[tuple[Trajectory, str]], Reference, Call | None, bool]] = []
        for reference, call, is_internal in named:
            index = _index_of(reference, embedded)
            key = (
                reference.trajectory_path or reference.trajectory_id or reference.session_id if index is None else index
            )
            if key in taken:
                continue
            taken.add(key)
            if index is not None:
                others.append(((embedded[index], path), reference, call, is_internal))
            elif not reference.trajectory_path:
                others.append((broken("a reference names no trajectory that is here"), reference, call, is_internal))
            elif (found := self._follow(reference.trajectory_path, path)) is not None:
                others.append((found, reference, call, is_internal))
        others += [((one, path), Reference(), None, False) for index, one in enumerate(embedded) if index not in taken]
        for found, reference, call, is_internal in others:
            if depth >= _DEEPEST:
                found = broken("trajectories are nested too deeply")
            if is_internal and isinstance(found, Unavailable):
                unread.append(found.unavailable)
                continue
            known = reference if isinstance(found, Unavailable) else found[0]
            other = self._new_agent(shorten(known.trajectory_id or known.session_id or "worker", 200), agent, call)
            other.is_internal = is_internal or agent.is_internal
            if isinstance(found, Unavailable):
                other.transcript_missing = tally.has_gap = True
                other.lost_lines.append(found.unavailable)
            else:
                tally.add(self._read(other, *found, None, depth + 1)[0])
                other.transcript = None if other.is_internal else other.transcript
        return unread


def _index_of(reference: Reference, embedded: list[Trajectory]) -> int | None:
    """A whole tree may share one `session_id`, so that serves only where it is all there is, and fits only one."""
    if reference.trajectory_id:
        return next((index for index, one in enumerate(embedded) if one.trajectory_id == reference.trajectory_id), None)
    matches = [index for index, one in enumerate(embedded) if one.session_id == reference.session_id]
    return matches[0] if len(matches) == 1 and not reference.trajectory_path else None


def _describe(agent: Agent, trajectory: Trajectory) -> None:
    writer, exported = trajectory.agent, trajectory.exported
    if writer.model_name:
        provider, agent.model = split_model(writer.model_name)
        agent.provider = provider or agent.provider
    if writer.extra:
        agent.cwd = writer.extra.cwd
        agent.label = agent.label or (writer.extra.agent_path or "").rpartition("/")[2] or None
    if exported:
        agent.label, agent.agent_type = exported.label, exported.agent_type
    elif agent.parent and not agent.task:
        agent.label = agent.label or writer.name
