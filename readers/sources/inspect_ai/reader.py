"""Reads samples as bundles."""

import errno
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote, unquote

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause, reading
from supervise.base.findings import Note
from supervise.base.lines import Damage
from supervise.base.prices import plain_model
from supervise.readers.kit.agents import Agent, ModelCall, Session
from supervise.readers.kit.attempts import Attempt, graded
from supervise.readers.kit.journal import session_bundle, with_status
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import FileFaults
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.source import ReadOptions, Run
from supervise.readers.sources.inspect_ai.agents import RETRIED, agents_of
from supervise.readers.sources.inspect_ai.calls import apply_tier, model_calls, split_model
from supervise.readers.sources.inspect_ai.content import question
from supervise.readers.sources.inspect_ai.logs import Index, Key, Log, open_log
from supervise.readers.sources.inspect_ai.records import Plan, Sample
from supervise.readers.sources.inspect_ai.scores import verdict_of
from supervise.readers.sources.inspect_ai.search import chosen
from supervise.readers.sources.inspect_ai.spans import cast_of
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

_USAGE_ONLY = Note("usage-only", "The sample has no events, so its spend may include a grader's and its workers'")


def read_samples(store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
    file = store.ref(runs[0].path)
    with reading(file), open_log(store, runs[0].path) as log:
        for run in runs:
            key = chosen(log, run.session, file)
            bundle, attempt = _read(log, key, run.ref(store), file)
            if key in log.index.samples and (run.members or key in log.rerun_samples()):
                attempt.losses.append(RETRIED)
                attempt.judge_calls += [ModelCall(None, incomplete=RETRIED)] * bool(attempt.judge_calls)
            yield graded(bundle, attempt, options)


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """An agent is `<sample>/<span>`, each quoted, and with no span for the root."""
    for session, own in groupby((agent.partition("/") for agent in agents), key=lambda parts: parts[0]):
        found, loss = {}, None
        try:
            with reading(store.ref(path)), open_log(store, path) as log:
                sample = log.sample(chosen(log, unquote(session), store.ref(path)))
            found = {agent.id: agent for agent in _with_text(sample, Agent())}
        except SuperviseError as error:
            loss = str(error)
        yield from (transcript_of(found.get(unquote(span)), [loss]) for _, _, span in own)


def _with_text(sample: Sample, root: Agent) -> list[Agent]:
    return agents_of(sample, cast_of(sample.events), root, "", Scribe(keeps_text=True))


def _read(log: Log, key: Key, ref: str, file: str) -> tuple[Bundle, Attempt]:
    index = log.index
    provider, model = split_model(index.spec.model)
    root = Agent(f"{index.spec.task_id or 'sample'}-{key}", model=model, provider=provider)
    session = Session("inspect", [root], index.spec.packages.get("inspect_ai"))
    attempt = Attempt(instance_id=key.id, arm=index.spec.model, rep=key.epoch - 1)
    if key not in index.samples:
        status = {"started": "running", "cancelled": "cancelled", "error": "cancelled"}.get(index.header.status)
        return _unread(ref, session, attempt, f"sample {key} was planned, but is not in the log", status), attempt
    try:
        sample = log.sample(key)
    except OSError as error:
        if error.errno not in (errno.EILSEQ, errno.EFBIG):
            raise
        return _unread(ref, session, attempt, cause(error), None), attempt
    _describe(sample, index, session, attempt, f"inspect:{file}#{quote(str(key), safe='@')}/")
    attempt.read_text = lambda: {agent.id: transcript_of(agent) for agent in _with_text(sample, Agent(root.id))}
    bundle = session_bundle(ref, session)
    return bundle if sample.events else replace(bundle, notes=(*bundle.notes, _USAGE_ONLY)), attempt


def _unread(ref: str, session: Session, attempt: Attempt, why: str, status: str | None) -> Bundle:
    """An attempt that counts, and of which nothing is known."""
    root = session.agents[0]
    root.lost_lines.append(why)
    attempt.why_ungraded = why
    return with_status(session_bundle(ref, session), status)


def _describe(sample: Sample, index: Index, session: Session, attempt: Attempt, transcript: str) -> None:
    cast, root = cast_of(sample.events), session.agents[0]
    root.task = session.title = question(sample)
    session.agents = agents_of(sample, cast, root, transcript, Scribe())
    _apply_task_tiers(sample, index, session)
    if cast.unknown_kinds:
        session.faults = [(root.id, FileFaults(Damage("the sample"), Counter(cast.unknown_kinds)))]
    scorer, attempt.score, attempt.why_ungraded = verdict_of(sample, index.header)
    was_scored = bool(sample.scores or sample.error) and sample.invalidation is None
    attempt.grader_failed = attempt.score is None and was_scored
    attempt.judge_source = f"Inspect's scorer {scorer}" if scorer else None
    attempt.judge_calls = [call for event in cast.judge_calls for call in model_calls(event)]
    if sample.error_retries and cast.judge_calls:
        attempt.judge_calls.append(ModelCall(None, incomplete=RETRIED))
    attempt.started_at, attempt.ended_at = root.started_at, root.last_at
    if sample.limit and not sample.error:
        attempt.reason = f"it reached its {sample.limit.type or 'own'} limit"


def _apply_task_tiers(sample: Sample, index: Index, session: Session) -> None:
    """What only the header tells: the model's service tier, and whether totals without events were batched."""
    spec = index.spec
    config = (spec.model_generate_config or {}) | ((index.header.plan or Plan()).config or {})
    tier, is_batched = (spec.model_args or {}).get("service_tier"), not sample.events and config.get("batch")
    if not (tier or is_batched):
        return
    provider, model = split_model(spec.model)
    for call in (call for agent in session.agents for call in agent.calls):
        is_main = call.provider == provider and plain_model(call.model or "") == plain_model(model or "")
        if is_batched:
            apply_tier(call, "batch")
        elif tier in ("flex", "priority") and is_main and not call.tier:
            apply_tier(call, tier)
