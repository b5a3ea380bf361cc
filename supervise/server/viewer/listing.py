"""Lists the runs, through the saved results that `sessions` and `runs` use."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Struct, json
from msgspec.structs import replace

from supervise.base.projects import outside_worktrees
from supervise.base.times import instant
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.looking import Session, look
from supervise.commands.kit.results import results
from supervise.commands.kit.settings import Settings
from supervise.readers.source import Run
from supervise.record.listed import ListedRun
from supervise.server.viewer.found import Found, key_of
from supervise.stats.sessions import is_leftover

if TYPE_CHECKING:
    from supervise.documents.rollup import Cell


class _Findings(Struct):
    findings: list[str]


_decode_findings = json.Decoder(_Findings).decode


def sessions(settings: Settings) -> list[tuple[Session, Found]]:
    """This machine's, without their findings. A session's key comes from its id, so a link outlasts its files."""
    seen = look(settings).sessions
    uses = Counter(session.usage.session for session in seen)

    def found(session: Session) -> Found:
        store, run, name = session.job.store, session.task.run, session.usage.session
        key = key_of(name if uses[name] == 1 else run.ref(store))
        return Found(key, store, run, name, _of_session(session), None, session.entry.path if session.entry else None)

    return [(session, found(session)) for session in seen]


def add_findings(seen: list[tuple[Session, Found]], settings: Settings) -> None:
    """A session's saved usage has none, so this analyses those that have changed."""
    for root in dict.fromkeys(session.job.root for session, _ in seen):
        same = [found for session, found in seen if session.job.root == root]
        job = Job(same[0].store, root, settings)
        for found, (_, result) in zip(same, results(job, [one.run for one in same]), strict=True):
            found.summary = result.summary
            found.listed = replace(found.listed, findings=_decode_findings(result.summary).findings)


def runs_of_round(job: Job, runs: list[Run]) -> Iterator[Found]:
    summaries = [result.summary for _, result in results(job, runs)]
    from supervise.documents.rollup import Cell
    from supervise.stats.instances import with_places

    cells = with_places(list(map(Cell.model_validate_json, summaries)), job.store.ref(job.root))
    for run, cell, summary in zip(runs, cells, summaries, strict=True):
        yield Found(key_of(run.ref(job.store)), job.store, run, cell.run_ref, _of_cell(cell), summary)


def _of_session(session: Session) -> ListedRun:
    usage, overview = session.usage, session.usage.overview
    return ListedRun(
        title=usage.title,
        supervisor_id=overview.supervisor_id,
        project=usage.project,
        harness=usage.harness,
        models=sorted({part.model for part in usage.parts if part.model}),
        started_at=overview.started_at,
        last_active_at=overview.last_active_at,
        status=overview.status,
        all_in_usd=overview.all_in_usd,
        estimated_usd=overview.estimated_usd,
        workers=overview.workers,
        is_leftover=is_leftover(overview, usage.title),
        files=usage.files,
    )


def _of_cell(cell: "Cell") -> ListedRun:
    from supervise.render.round.cells import RUN_HEADER, run_cells

    return ListedRun(
        title=cell.title,
        supervisor_id=cell.supervisor_id,
        project=cell.cwd and outside_worktrees(cell.cwd),
        harness=cell.harness,
        models=cell.models,
        started_at=instant(cell.started_at),
        last_active_at=instant(cell.ended_at or cell.started_at),
        status=cell.sup_status,
        all_in_usd=cell.all_in_usd,
        estimated_usd=cell.estimated_usd,
        workers=cell.workers,
        is_leftover=not cell.failure_category and is_leftover(cell, cell.title),
        findings=cell.findings,
        arm=cell.arm_name,
        instance=cell.instance_name,
        rep=cell.rep,
        outcome=cell.failure_category,
        cause=cell.cause,
        outcome_words=run_cells(cell, None)[RUN_HEADER.index("Outcome")].text if cell.failure_category else None,
        is_suspect=cell.failure_category == "passed" and cell.suspect is True,
    )
