"""The library's front door: whatever a command does, a function here does."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, TypeAlias, Unpack

from msgspec.structs import replace

from supervise.base.errors import ArgumentError, UsageError, cause, reading, require_type
from supervise.commands import export, runs, sessions
from supervise.commands import forget as forgetting
from supervise.commands import history as sweeps
from supervise.commands import profile as profiling
from supervise.commands import round as rounds
from supervise.commands import usage as spend
from supervise.commands.compare import CompareOptions, compare_sources
from supervise.commands.diff import diff_runs
from supervise.commands.keep import keep_sessions, to_keep
from supervise.commands.kit.analysis import self_contained
from supervise.commands.kit.loading import RunLike
from supervise.commands.kit.outputs import Outputs
from supervise.commands.kit.queries import Query
from supervise.commands.kit.rollout_files import whole_rows
from supervise.commands.kit.settings import ExecutionOptions, Settings, path_text, resolve_settings
from supervise.commands.kit.usage_filter import UsageFilter
from supervise.commands.report import report_run
from supervise.commands.search import Search
from supervise.commands.show import read_conversation
from supervise.commands.status import status_of
from supervise.commands.statusline import status_line
from supervise.commands.watch import WatchOptions, looks
from supervise.documents.base import Document
from supervise.documents.comparison import Comparisons
from supervise.documents.conversation import Conversation
from supervise.documents.diff import Diff
from supervise.documents.keeping import ForgottenSession, Kept
from supervise.documents.listings import HistoryRow, SessionRow, Status
from supervise.documents.live import RoundSnapshot, RunSnapshot
from supervise.documents.profile import Profile
from supervise.documents.report import Report as Report
from supervise.documents.rollout import RolloutRow
from supervise.documents.rollup import Cell
from supervise.documents.rollup import Rollup as Rollup
from supervise.documents.search import SearchHit, SearchResult
from supervise.documents.usage import Usage
from supervise.export.cells import CELLS
from supervise.export.conversation import conversation_document
from supervise.export.rollout import parse_options
from supervise.export.search import hit_rows
from supervise.export.tables import TABLES, frame
from supervise.metrics.report import analyze as analyze
from supervise.parse.run import parse_tree
from supervise.readers.find import discovery
from supervise.readers.source import HARNESS_NAMES, PathLike, RoundOptions, RunOptions
from supervise.readers.sources.directory.layout import choose_supervisor, supervisor_folders
from supervise.readers.stores import locate
from supervise.record.bundle import Bundle
from supervise.render.run.headline import failure_line
from supervise.stats.rollups import rollup as rollup
from supervise.stats.usage import usage_document
from supervise.storage.files import append_whole
from supervise.storage.guard import RefusedOutputError
from supervise.storage.history import history_path, record
from supervise.storage.reports import stem_of

if TYPE_CHECKING:
    import polars as pl

    Comparable: TypeAlias = PathLike | Rollup | Report | Iterable[Report] | pl.DataFrame


def _as_html(document: Document) -> str | None:
    from supervise.render.notebook import render_notebook

    return render_notebook(document)


# What notebooks call. It is set here, since the documents know nothing of rendering.
Document._repr_html_ = _as_html  # type: ignore[attr-defined]


def read(source: RunLike, **options: Unpack[RunOptions]) -> Bundle:
    """A run's artifacts, with the prices they need: `analyze(read(source))` is `report(source)`."""
    return self_contained(source, resolve_settings(options))


def report(source: RunLike, **options: Unpack[RunOptions]) -> Report:
    """The report on a path, URL, session id, reader or bundle. Writes nothing."""
    return report_run(source, resolve_settings(options), Outputs(writes=False)).checked()


def statusline(payload: Mapping[str, object], **options: Unpack[RunOptions]) -> str:
    """The line for Claude Code's status line JSON, or a short reason in its place. Writes nothing."""
    require_type(payload, Mapping, "payload", "a dictionary")
    return status_line(payload, resolve_settings(options))


def conversation(
    source: RunLike,
    *,
    worker: str | None = None,
    step: int | tuple[int, int] | None = None,
    mask_secrets: bool = True,
    **options: Unpack[RunOptions],
) -> Conversation:
    """One agent's whole conversation, by default the supervisor's. `step` is one step, or the first and the last."""
    require_type(worker, str | None, "worker", "an id or a name")
    settings = replace(resolve_settings(options), masks_transcripts=mask_secrets)
    return conversation_document(read_conversation(source, settings, worker, None if step is None else _steps(step)))


def _steps(step: int | tuple[int, int]) -> range:
    ends = step if isinstance(step, tuple) else (step, step)
    if len(ends) != 2 or not all(isinstance(end, Integral) for end in ends) or not 0 <= ends[0] <= ends[1]:
        raise ArgumentError(f"step must be a step's number, or a pair of the first and the last, not {step!r}.")
    return range(ends[0], ends[1] + 1)


def diff(a: RunLike | Report, b: RunLike | Report, **options: Unpack[RunOptions]) -> Diff:
    """How run `b` differs from run `a`. Each is what `report` takes, a saved report, or a `Report`. Writes nothing."""
    return diff_runs(a, b, resolve_settings(options))


def write_report(
    source: RunLike,
    *,
    report_dir: PathLike | None = None,
    html: bool = False,
    log: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Report:
    """`report`, written into `report_dir` or else the run's own folder, with the headline appended to `log`."""
    outputs = Outputs(report_dir=_text(report_dir, "report_dir"), html=html, log=_text(log, "log"))
    return report_run(source, resolve_settings(options), outputs).checked()


def write_report_safely(
    source: RunLike,
    *,
    report_dir: PathLike | None = None,
    html: bool = False,
    log: PathLike | None = None,
    **options: Unpack[RunOptions],
) -> Report | None:
    """`write_report` for the end of somebody else's program: where that would raise, this logs and returns None."""
    try:
        return write_report(source, report_dir=report_dir, html=html, log=log, **options)
    except Exception as error:
        line = failure_line(source.run_ref if isinstance(source, Bundle) else str(source), cause(error))
        logging.getLogger("supervise").warning("%s", line.rstrip())
        with suppress(Exception):
            if log and not isinstance(error, RefusedOutputError):
                append_whole(os.fspath(log), line)
        return None


def report_round(
    out: PathLike,
    *,
    report_dir: PathLike | None = None,
    write: bool = True,
    html: bool = False,
    log: PathLike | None = None,
    title: str | None = None,
    baseline: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    force: bool = False,
    **options: Unpack[RoundOptions],
) -> Rollup:
    """Reports every run under `out`, and rolls them up. More than one job needs a `__main__` guard in the caller."""
    require_type(jobs, Integral, "jobs", "a whole number")
    require_type(title, str | None, "title", "text")
    settings = resolve_settings(options, ExecutionOptions(max(jobs, 1), scheduler, force, saves_results=write))
    outputs = Outputs(writes=write, report_dir=_text(report_dir, "report_dir"), html=html, log=_text(log, "log"))
    return rounds.report_round(path_text(out, "out"), settings, outputs, title, baseline).checked()


def round_status(out: PathLike, *, report_dir: PathLike | None = None) -> Status:
    """A round's saved rollup, and the runs that are new, changed or gone since."""
    return status_of(path_text(out, "out"), _text(report_dir, "report_dir"), resolve_settings({}))


def list_runs(
    out: PathLike,
    *,
    arm: str | None = None,
    instance: str | None = None,
    failure: str | None = None,
    finding: str | None = None,
    cause: str | None = None,
    sort: str | None = None,
    limit: int | None = None,
    jobs: int = 1,
    **options: Unpack[RoundOptions],
) -> list[Cell]:
    """A round's runs as its rollup lists them, filtered, and sorted with the largest first."""
    require_type(sort, str | None, "sort", "a column's name")
    wanted = runs.RunFilter(arm, instance, failure, finding, cause)
    return runs.list_runs(path_text(out, "out"), _with_jobs(options, jobs), wanted, sort)[: _limit(limit)]


def list_sessions(
    *,
    since: datetime | None = None,
    until: datetime | None = None,
    harness: str | None = None,
    cwd: PathLike | None = None,
    prices: PathLike | None = None,
    no_text: bool = False,
    limit: int | None = None,
    jobs: int = 1,
) -> list[SessionRow]:
    """The harness sessions on this machine, newest first."""
    _require_harness(harness)
    wanted = sessions.SessionFilter(_ms(since), _ms(until), harness, _text(cwd, "cwd"))
    settings = _with_jobs({"prices": prices, "no_text": no_text}, jobs)
    return sessions.session_rows(sessions.find_sessions(settings, wanted)[: _limit(limit)])


def usage(
    source: PathLike | None = None,
    *,
    by: str | Iterable[str] = "day",
    since: datetime | None = None,
    until: datetime | None = None,
    harness: str | None = None,
    cwd: PathLike | None = None,
    timezone: str | None = None,
    jobs: int = 1,
    **options: Unpack[RoundOptions],
) -> Usage:
    """Where the money went, over a round or else this machine's sessions. `by` takes what `--by` does."""
    _require_harness(harness)
    require_type(by, Iterable, "by", "a name or several")
    require_type(timezone, str | None, "timezone", "a time zone's name")
    wanted = UsageFilter(_ms(since), _ms(until), harness, _text(cwd, "cwd"))
    keys = [by] if isinstance(by, str) else list(by)
    return usage_document(spend.usage(_text(source, "source"), _with_jobs(options, jobs), wanted, keys, timezone))


def profile(
    source: PathLike | None = None,
    *,
    compact_at: int | Iterable[int] = (),
    reprice: str | Iterable[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    harness: str | None = None,
    cwd: PathLike | None = None,
    jobs: int = 1,
    **options: Unpack[RoundOptions],
) -> Profile:
    """What the money bought, in a run, a round or else this machine's sessions. `reprice` takes `WHO=MODEL`."""
    _require_harness(harness)
    sizes = compact_at if isinstance(compact_at, Iterable) and not isinstance(compact_at, str) else [compact_at]
    models = reprice if isinstance(reprice, Iterable) and not isinstance(reprice, str) else [reprice]
    changes = profiling.changes_from(sizes, models)
    wanted = UsageFilter(_ms(since), _ms(until), harness, _text(cwd, "cwd"))
    return profiling.profile(_text(source, "source"), _with_jobs(options, jobs), wanted, changes)


def search(
    query: str,
    source: PathLike | None = None,
    *,
    kinds: str | Iterable[str] = (),
    limit: int | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    harness: str | None = None,
    cwd: PathLike | None = None,
    mask_secrets: bool = True,
    jobs: int = 1,
    **options: Unpack[RoundOptions],
) -> SearchResult:
    """The entries that have this text, in a round or else this machine's sessions. `kinds` takes what `--in` does."""
    _require_harness(harness)
    require_type(query, str, "query", "text")
    require_type(kinds, Iterable, "kinds", "a name or several")
    if options.get("no_text"):
        raise ArgumentError("A search needs the text that no_text leaves out.")
    names = (kinds,) if isinstance(kinds, str) else tuple(kinds)
    wanted = Query(query, names, _ms(since), _ms(until), harness, _text(cwd, "cwd"))
    settings = replace(_with_jobs(options, jobs), masks_transcripts=mask_secrets)
    found = Search(wanted, _text(source, "source"), settings, _limit(limit))
    hits = [SearchHit.model_validate(row) for run in found for row in hit_rows(run)]
    return SearchResult(hits=hits, more=found.end.more, not_searched=found.end.not_searched)


def keep(
    *ids: str,
    since: datetime | None = None,
    until: datetime | None = None,
    harness: str | None = None,
    cwd: PathLike | None = None,
) -> Kept:
    """Copies the files of this machine's sessions into the logbook: those with these ids, or else all."""
    _require_harness(harness)
    _require_ids(ids)
    wanted = sessions.SessionFilter(_ms(since), _ms(until), harness, _text(cwd, "cwd"))
    return keep_sessions(to_keep(ids, wanted, resolve_settings({})))


def forget(
    *ids: str, until: datetime | None = None, harness: str | None = None, cwd: PathLike | None = None
) -> list[ForgottenSession]:
    """Removes the sessions that meet all that is given from the logbook and the hook's log, and empties the cache."""
    _require_ids(ids)
    _require_harness(harness)
    found = forgetting.to_forget(ids, _ms(until), harness, _text(cwd, "cwd"), resolve_settings({}))
    forgetting.forget(found)
    return [one.row() for one in found]


def _require_ids(ids: Iterable[object]) -> None:
    for one in ids:
        require_type(one, str, "A session's id", "text")


def _require_harness(harness: str | None) -> None:
    if harness not in (None, *HARNESS_NAMES):
        raise ArgumentError(f"There is no harness {harness}. Choose from: {', '.join(HARNESS_NAMES)}.")


def watch(
    source: PathLike | None = None,
    *,
    until_done: bool = False,
    max_usd: float | None = None,
    max_silence: timedelta | None = None,
    baseline: str | None = None,
    **options: Unpack[RunOptions],
) -> Iterator[RunSnapshot | RoundSnapshot]:
    """A snapshot now, and one after each change. It stops after one with `alarms`, or with `until_done` at the end."""
    require_type(max_usd, Real | None, "max_usd", "a number")
    require_type(max_silence, timedelta | None, "max_silence", "a timedelta")
    require_type(baseline, str | None, "baseline", "an arm's name")
    settings = resolve_settings(options)
    path = sessions.last_session(settings)[0] if source is None else path_text(source, "source")
    silence_ms = None if max_silence is None else round(max_silence.total_seconds() * 1000)
    seen = looks(path, settings, WatchOptions(until_done, max_usd, silence_ms, baseline))
    return (look.snapshot for look in seen if look.is_new)


def record_sweep(rollup: Rollup, *, dim: Mapping[str, str] | None = None, history: PathLike | None = None) -> int:
    """Adds a round to the history, as `round --record` does. Returns the sweep's id."""
    require_type(rollup, Rollup, "rollup", "a rollup")
    return record(history_path(_text(history, "history")), rollup, dict(dim or {}), resolve_settings({}).now())[0]


def list_history(
    *,
    arm: str | None = None,
    suite: str | None = None,
    dim: Mapping[str, str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    history: PathLike | None = None,
) -> list[HistoryRow]:
    """A row for each recorded sweep and arm, oldest first."""
    return sweeps.list_history(_text(history, "history"), arm, suite, dim or {}, _ms(since), _ms(until))


def write_bundle(source: RunLike, output: PathLike, **options: Unpack[RunOptions]) -> None:
    """Saves a run as one file that gives the same report anywhere."""
    export.write_bundle(source, path_text(output, "output"), resolve_settings(options))


def write_export(
    source: PathLike,
    output: PathLike,
    *,
    to: str,
    table: str | None = None,
    rollout: Mapping[str, object] | None = None,
    mask_secrets: bool = True,
    jobs: int = 1,
    **options: Unpack[RunOptions],
) -> None:
    """Writes a run or a round as `supervise export` does. `rollout` holds the options of rollout rows."""
    settings = replace(_with_jobs(options, jobs), masks_transcripts=mask_secrets)
    export.write_export(path_text(source, "source"), path_text(output, "output"), settings, to, table, rollout or {})


def compare(
    *sources: "Comparable | Mapping[str, Comparable]",
    baseline: str | None = None,
    threshold: float | None = None,
    attempts: int | None = None,
    expect: Iterable[str] = (),
    history: PathLike | None = None,
    jobs: int = 1,
    **options: Unpack[RoundOptions],
) -> Comparisons:
    """Each arm's figures, and each against the baseline. A mapping gives all of a source's attempts one arm's name."""
    pairs = (pair for one in sources for pair in (one.items() if isinstance(one, Mapping) else [(None, one)]))
    if not (named := [(name, _comparable(one)) for name, one in pairs]):
        raise UsageError("Give at least one source to compare.")
    if isinstance(expect, str) or not isinstance(expect, Iterable):
        raise ArgumentError("expect takes the instances' ids, not a path.")
    require_type(threshold, Real | None, "threshold", "a number")
    require_type(baseline, str | None, "baseline", "an arm's name")
    if attempts is not None and not (isinstance(attempts, Integral) and attempts > 0):
        raise ArgumentError(f"attempts must be a whole number above zero, not {attempts!r}.")
    how = CompareOptions(baseline, threshold, attempts, list(map(str, expect)), _text(history, "history"))
    return compare_sources(named, _with_jobs(options, jobs), how)[0]


def _comparable(source: "Comparable") -> "str | Rollup | pl.DataFrame":
    import polars as pl

    from supervise.stats.rollups import each_report, rollup

    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source if isinstance(source, Rollup | pl.DataFrame) else rollup(each_report(source))


def to_polars(
    reports: Iterable[Report] | Report | Rollup | PathLike, table: Literal["runs", "workers", "steps"] = "runs"
) -> "pl.DataFrame":
    """The table that `supervise export` writes. A rollup has only some columns of the runs table."""
    if table not in TABLES:
        raise ArgumentError(f"There is no table {table}. Choose from: {', '.join(TABLES)}.")
    if isinstance(reports, Rollup):
        if table != "runs":
            raise ArgumentError(f"A rollup holds no {table}. Give the round's path, or its reports.")
        return frame(CELLS, CELLS.rows(reports.per_cell))
    if isinstance(reports, str | os.PathLike):
        return frame(TABLES[table], export.rows_of(table, os.fspath(reports), resolve_settings({})))
    if table == "steps":
        raise ArgumentError("A report holds no steps. Give the path of the run or round.")
    from supervise.stats.rollups import each_report

    return frame(TABLES[table], TABLES[table].rows(each_report(reports)))


def rollout_rows(
    bundle: Bundle, options: Mapping[str, object] | None = None, *, mask_secrets: bool = True
) -> Iterator[RolloutRow]:
    """One row for each node, root first, with its transcript where that can be read. The manual lists the options."""
    settings = replace(resolve_settings({}), masks_transcripts=mask_secrets)
    return whole_rows([parse_tree(bundle)], settings, parse_options(options or {}))


def find_runs(out: PathLike) -> list[str]:
    """Every run under a folder, URL or archive, in path order, each as `report` takes it."""
    store, _, found = discovery.find_runs(path_text(out, "out"), resolve_settings({}).reading)
    return [run.ref(store) for run in found]


def find_supervisor_dir(ws: PathLike) -> str | None:
    """The folder of the supervisor that started last in a workspace; None if it has none."""
    store, path = locate(path_text(ws, "ws"))
    with reading(store.ref(path)):
        folder = choose_supervisor(store, supervisor_folders(store, path), None, [])
    return folder and store.ref(folder)


def report_stem(run: PathLike | Report) -> str:
    """What a run's files are called under a report folder, unless another run there has the same name."""
    if isinstance(run, Report):
        return stem_of(run.run_ref)
    store, path = locate(path_text(run, "run"))
    return stem_of(store.ref(path))


def _with_jobs(options: Mapping[str, object], jobs: int) -> Settings:
    require_type(jobs, Integral, "jobs", "a whole number")
    return resolve_settings(options, ExecutionOptions(max(jobs, 1)))


def _limit(limit: int | None) -> int | None:
    if limit is not None and not (isinstance(limit, Integral) and limit > 0):
        raise ArgumentError(f"limit must be a whole number above zero, not {limit!r}.")
    return limit


def _ms(moment: datetime | None) -> int | None:
    require_type(moment, datetime | None, "since or until", "a datetime")
    return None if moment is None else round(moment.timestamp() * 1000)


def _text(path: PathLike | None, name: str) -> str | None:
    return None if path is None else path_text(path, name)
