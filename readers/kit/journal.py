"""Writes a session as a journal, so that one analyzer serves every source."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise

import msgspec
from msgspec.structs import replace

from supervise.base.findings import Note
from supervise.base.lines import decode
from supervise.base.text import counted, error_excerpt, excerpt, listed, shorten
from supervise.base.times import iso_or_none
from supervise.readers.kit.agents import Agent, End, Ending, Instruction, Session, Turn, latest
from supervise.readers.kit.lifetimes import stops_before_its_answer, turns_and_steers
from supervise.readers.kit.steps import step_rows
from supervise.record.bundle import Bundle
from supervise.record.journal import Closing, Event, JournalRows, ProviderModel, Spend
from supervise.record.run_files import state_in

_STATUS: dict[Ending | None, str] = {"done": "completed", "down": "failed", "cancelled": "cancelled", None: "running"}
_encoder = msgspec.json.Encoder()


def session_bundle(ref: str, session: Session) -> Bundle:
    root = session.agents[0]
    return Bundle(
        run_ref=ref,
        kind="session",
        harness=session.harness,
        harness_version=session.version,
        supervisor_id=root.id,
        journal=replace(session_journal(session), summary=_summary(session)),
        journal_name="the transcript",
        transcripts=tuple((agent.id, agent.transcript) for agent in session.agents if agent.transcript),
        notes=tuple(session_notes(session)),
    )


def _summary(session: Session) -> Event:
    root, end = session.agents[0], session.agents[0].end
    row = Event("run-summary", root.id, iso_or_none(root.started_at), status=_STATUS[end.how if end else None])
    row.title, row.cwd, row.worker_counts = excerpt(session.title), root.cwd, session.worker_counts
    if end:
        row.until = iso_or_none(latest(*(agent.last_at for agent in session.agents)))
        row.error = error_excerpt(end.text) if end.how == "down" else None
        row.result = excerpt(end.text) if end.how == "done" else None
    if session.total_usd:
        row.total = Closing(spent_usd=session.total_usd, covers_every_call=True, models=session.model_totals)
        row.total.is_floor = session.total_is_floor
    return _as_if_read(row)


def _as_if_read(row: Event) -> Event:
    """A sum that no journal may hold is unknown, as it would be in a file."""
    return decode(_encoder.encode(row), Event)


def summary_of(bundle: Bundle) -> Event:
    """A copy of a session's `run-summary` row."""
    summary = bundle.journal.summary if isinstance(bundle.journal, JournalRows) else None
    return replace(summary or Event("run-summary", bundle.supervisor_id))


def with_summary(bundle: Bundle, summary: Event) -> Bundle:
    if isinstance(bundle.journal, JournalRows):
        return replace(bundle, journal=replace(bundle.journal, summary=summary))
    # An attempt that left no transcript has no journal, so only its runner's state tells how it went.
    return replace(bundle, state=_encoder.encode(state_in(summary)))


def with_status(bundle: Bundle, status: str | None) -> Bundle:
    """For a session whose status is not that of its supervisor's last turn. None is unknown."""
    return with_summary(bundle, replace(summary_of(bundle), status=status))


def with_rows(bundle: Bundle, rows: list[Event]) -> Bundle:
    """A session's bundle with more rows at the end of its journal."""
    journal = bundle.journal
    if not isinstance(journal, JournalRows):
        return bundle
    return replace(bundle, journal=replace(journal, closing=journal.closing + rows))


def session_journal(session: Session) -> JournalRows:
    lost = list(_lost(session))
    damaged = {row.id for row in lost}
    workers = (agent for agent in session.agents[1:] if not agent.is_internal)
    lives = [_life(worker, session, lacks_lines=worker.id in damaged) for worker in workers]
    journal = step_rows(session)
    journal.opening.extend(chain([_root_spawn(session)], _never_recorded(session), *lives, _time_away(session)))
    journal.closing.extend(chain(_rests(session), lost))
    return journal


def stored_journal(session: Session) -> bytes:
    """For a session that is one worker of another run: its task, its answer and all its agents' steps."""
    root = session.agents[0]
    answer = root.end.text if root.end and root.end.how == "done" else None
    journal = step_rows(session, as_one_node=True)
    journal.opening.append(Event("session", root.id, task=root.task, result=answer, records=["steps"]))
    journal.closing.extend(Event("metered", row.id, reason=row.reason, marker=True) for row in _lost(session))
    return journal.encoded()


def session_notes(session: Session) -> list[Note]:
    notes = [note for _, file in session.faults for note in file.damage.notes()]
    if types := sum((file.unknown_types for _, file in session.faults if file.unknown_types), Counter[str]()):
        names = listed([shorten(name, 40) for name in types])
        notes.append(Note("unknown-lines", f"skipped {counted(types.total(), 'line')} of unknown type: {names}"))
    return notes


def _root_spawn(session: Session) -> Event:
    root = session.agents[0]
    row = Event("spawned", root.id, iso_or_none(root.started_at), model=root.model, provider=root.provider)
    row.label, row.task = root.label or "root", excerpt(root.task)
    row.records = ["steers"] * session.records_steers + ["truncations"] * session.records_cut_offs
    row.records += ["steps", "commands"] * any(agent.was_read for agent in session.agents)
    return row


def _never_recorded(session: Session) -> Iterator[Event]:
    root, *others = session.agents
    for agent in session.agents:
        for reason, hides in agent.unrecorded.items():
            yield Event("lost", agent.id, reason=reason, hides=list(hides))
    if not session.records_start:
        yield Event("lost", root.id, reason="the run's start is not recorded", hides=["start"])
    if session.unrecorded_calls:
        yield Event("lost", root.id, reason=session.unrecorded_calls, hides=["side-calls"])
    if all(agent.is_internal for agent in others):
        return
    if not session.records_failures:
        yield Event("lost", root.id, reason="workers' cancels and failures are not recorded", hides=["failures"])
    if not session.records_cancels:
        yield Event("lost", root.id, reason="cancels and follow-ups are not recorded", hides=["cancels", "follow-ups"])
    if not session.records_edits:
        yield Event("lost", root.id, reason="not every edit is recorded as one", hides=["edits"])


def _life(worker: Agent, session: Session, *, lacks_lines: bool) -> Iterator[Event]:
    key, at, task = worker.id, iso_or_none(worker.started_at), excerpt(worker.task)
    label = shorten(excerpt(worker.label) or (task or "").partition("\n")[0] or key, 80)
    spawn = Event("spawned", key, at, parent=worker.parent, label=label, task=task, cwd=worker.cwd, model=worker.model)
    spawn.agent_type, spawn.provider = worker.agent_type, worker.provider
    spawn.call_id = worker.call_id
    yield spawn
    turns, steers = turns_and_steers(worker, records_turn_starts=session.records_turn_starts)
    asked = iter(_follow_up_texts(worker, turns, steers))
    for number, turn in enumerate(turns):
        if number:
            yield Event("follow-up", key, iso_or_none(turn.started_at), task=excerpt(next(asked, None)))
        if turn.end:
            yield _close(key, turn.end)
    if lacks_lines:
        # What was sent after its last line may have found it finished, and so been a follow-up.
        steers = [sent for sent in steers if (sent.at or 0) <= (worker.last_at or 0)]
    for steer in steers:
        yield Event("steer", key, iso_or_none(steer.at), message=excerpt(steer.text), delivered=steer.delivered)
    if worker.hidden_steps:
        yield Event("lost", key, reason=worker.hidden_steps, hides=["spend", "activity"])
    elif worker.transcript_missing:
        hides = ["spend", "workers", "steers"] if worker.may_spawn else ["spend"]
        hides += ["ends"] * session.records_turn_starts
        yield Event("lost", key, reason="a worker's transcript is missing", hides=hides)
    elif not session.records_turn_starts and stops_before_its_answer(worker, turns):
        hides = ["spend", "activity", "workers", "steers"] if worker.may_spawn else ["spend", "activity"]
        yield Event("lost", key, reason="a worker's transcript stops before its answer", hides=hides)


def _follow_up_texts(worker: Agent, turns: list[Turn], steers: list[Instruction]) -> list[str | None]:
    """What began each turn after the first. A text that cannot be placed is left out."""
    steering = set(map(id, steers))
    sent = sorted((one for one in worker.instructions if id(one) not in steering), key=lambda one: one.at or 0)
    if len(sent) == len(turns) - 1:
        return [one.text for one in sent]
    by_time = {one.at: one.text for one in sent if one.at is not None}
    return [by_time.get(turn.started_at) if turn.started_at is not None else None for turn in turns[1:]]


def _close(key: str, end: End) -> Event:
    at = iso_or_none(end.at)
    if end.how == "cancelled":
        return Event("cancelled", key, at)
    if end.how == "down":
        return Event("settled", key, at, status="down", reason=error_excerpt(end.text))
    return Event("settled", key, at, status="done", result=excerpt(end.text))


def _rests(session: Session) -> Iterator[Event]:
    for rest in session.rests:
        spend = Spend(rest.tokens) if rest.usd is None else Spend(rest.tokens, usd=rest.usd)
        row = Event("metered", rest.agent or session.agents[0].id, rest.at, spend=spend, marker=True)
        row.provider = rest.provider
        # With `model` it would be priced as one very long call.
        row.provider_model = ProviderModel([rest.model]) if rest.model else None
        row.reason, row.completes = rest.reason, "node" if rest.agent else "run"
        yield _as_if_read(row)


def _time_away(session: Session) -> Iterator[Event]:
    root = session.agents[0]
    pairs = pairwise(root.turns if session.records_turn_starts else [])
    gaps = [(last.end.at if last.end else None, turn.started_at) for last, turn in pairs if turn.has_prompt]
    for start, end in gaps + root.waits:
        yield Event("away", root.id, iso_or_none(start), until=iso_or_none(end))


def _lost(session: Session) -> Iterator[Event]:
    """A row for each reason why lines of an agent's transcript are missing."""
    agents = {agent.id: agent for agent in session.agents}
    losses = [(agent.id, reason) for agent in session.agents for reason in agent.lost_lines]
    for key, file in session.faults:
        losses += [(key, reason) for reason in (file.damage.reason, file.failure) if reason]
        if file.damage.torn and key in agents and _had_finished(agents[key], session):
            losses.append((key, file.damage.cut_off))
    for key, reason in dict.fromkeys(losses):
        agent = agents.get(key)
        if agent and agent.is_internal:
            yield Event("metered", agent.parent or key, reason=reason, marker=True)
        elif agent and not agent.may_spawn:
            yield Event("lost", key, reason=reason, hides=["spend", "activity", "ends", "steers"])
        else:
            yield Event("lost", key, reason=reason)


def _had_finished(agent: Agent, session: Session) -> bool:
    """Whether anything but its own transcript shows that the agent has stopped writing."""
    if agent.is_finished:
        return True
    if agent is session.agents[0]:
        # A line is half written for only an instant, so other files that go on for longer show a cut.
        is_outlasted = latest(*(other.last_at for other in session.agents)) != agent.last_at
        return bool(agent.end or session.total_usd or is_outlasted)
    turns, _ = turns_and_steers(agent, records_turn_starts=session.records_turn_starts)
    return bool(session.agents[0].end or (agent.told and turns[-1].end))
