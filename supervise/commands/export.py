"""A run or a whole round, written in a form for other programs."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain
from tempfile import TemporaryDirectory
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from supervise.base.errors import SuperviseError, UsageError, reading
from supervise.commands.kit.analysis import analyse, detail_from, prices_for, self_contained
from supervise.commands.kit.atif_files import export_atif, export_atif_folder, write_trajectories
from supervise.commands.kit.converting import Batch, converted
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.outputs import protect
from supervise.commands.kit.results import results
from supervise.commands.kit.rollout_files import join_parts, write_part, write_rollouts
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.documents.report import Report
from supervise.export.perfetto import trace_events
from supervise.export.rollout import RolloutOptions, parse_options
from supervise.export.steps import Row, step_rows
from supervise.export.tables import TABLES
from supervise.metrics.facts import Facts
from supervise.metrics.report import analyze_facts
from supervise.parse.bundle_file import dump_bundle
from supervise.parse.masking import with_masked_transcripts
from supervise.readers.find.discovery import require_runs, runs_of_file
from supervise.readers.find.recognition import recognise
from supervise.readers.source import Run
from supervise.readers.stores import locate_file, open_if_archive
from supervise.readers.stores.base import STDIN
from supervise.storage.exports import export_csv, export_otlp, export_parquet, export_perfetto
from supervise.storage.files import replacing, save
from supervise.storage.sqlite_export import export_sqlite, refuse_foreign_database, report_rows

T = TypeVar("T")


def write_bundle(given: RunLike, output: str, settings: Settings) -> None:
    settings = _writing(settings, output, given)
    save(output, dump_bundle(with_masked_transcripts(self_contained(given, settings))), private=True)


def write_export(
    source: str, output: str, settings: Settings, to: str, table: str | None, rollout: Mapping[str, object]
) -> None:
    if rollout and to != "rollout":
        raise UsageError("--suite, --split and --set are for --to rollout.")
    if table and to in ("rollout", "perfetto", "otlp", "atif"):
        raise UsageError("--table is for --to csv and --to parquet.")
    if table not in (None, *TABLES):
        raise UsageError(f"There is no table {table}. Choose from: {', '.join(TABLES)}.")
    options = parse_options(rollout)
    refuse_foreign_database(output)
    settings = _writing(settings, output, source)
    if to == "atif":
        _write_atif(source, output, settings)
        return
    with replacing(output, private=to == "rollout") as draft:
        match to:
            case "rollout":
                _write_rollouts(source, draft, settings, options)
            case "sqlite":
                export_sqlite(draft, _pieces(source, settings, _database_rows))
            case "perfetto":
                export_perfetto(draft, _pieces(source, settings, _events))
            case "otlp":
                export_otlp(draft, _pieces(source, settings, _requests))
            case "csv" | "parquet":
                write = export_csv if to == "csv" else export_parquet
                write(draft, TABLES[table or "runs"], rows_of(table or "runs", source, settings))
            case _:
                raise UsageError(f"There is no export to {to}.")


def _write_rollouts(source: str, draft: str, settings: Settings, options: RolloutOptions) -> None:
    job, runs = _as_round(source, settings)
    if not runs:
        write_rollouts(draft, options, _only_run(source, settings))
        return
    with (
        TemporaryDirectory(prefix="supervise-") as scratch,
        closing(converted(_on_this_machine(job), runs, partial(write_part, scratch, options))) as parts,
    ):
        join_parts(draft, parts)


def _write_atif(source: str, output: str, settings: Settings) -> None:
    """A trajectory holds one run, so a round goes into a folder."""
    job, runs = _as_round(source, settings)
    if os.path.isdir(output) or output.endswith("/") or (runs and not output.endswith(".json")):
        with (
            TemporaryDirectory(prefix="supervise-") as scratch,
            closing(_converted(source, _on_this_machine(job), runs, partial(write_trajectories, scratch))) as made,
        ):
            export_atif_folder(output, made)
    elif len(runs) > 1:
        raise UsageError(f"An ATIF file holds one run, and {source} has {len(runs)}. Give -o a folder.")
    else:
        (tree,) = _converted(source, _on_this_machine(job), runs, lambda batch: batch.trees)
        export_atif(output, tree, settings)


def _on_this_machine(job: Job) -> Job:
    """A cluster's workers cannot write into a scratch folder here."""
    return replace(job, settings=replace(job.settings, execution=replace(job.settings.execution, scheduler=None)))


def _writing(settings: Settings, output: str, source: RunLike) -> Settings:
    if output == "-":
        raise SuperviseError("Cannot write this to standard output. Give -o the name of a file.")
    return protect(settings, [output], [source])


def rows_of(table: str, source: str, settings: Settings) -> Iterator[Row]:
    """Saved results hold reports but no steps, so for those a round is read again."""
    if table == "steps":
        return _pieces(source, settings, _step_rows)
    job, runs = _as_round(source, settings)
    if not runs:
        return TABLES[table].rows([analyse(load(source, settings)[0], settings)])
    saved = results(job, runs, with_reports=True)
    return TABLES[table].rows(Report.model_validate_json(result.report or b"") for _, result in saved)


def _pieces(source: str, settings: Settings, convert: Callable[[Batch], Iterable[T]]) -> Iterator[T]:
    return _converted(source, *_as_round(source, settings), convert)


def _converted(
    source: str, job: Job, runs: list[Run], convert: Callable[[Batch], Iterable[T]]
) -> Generator[T, None, None]:
    if not runs:
        yield from convert(_only_run(source, job.settings))
        return
    with closing(converted(job, runs, partial(_listed, convert))) as batches:
        yield from chain.from_iterable(batches)


def _listed(convert: Callable[[Batch], Iterable[T]], batch: Batch) -> list[T]:
    return list(convert(batch))


def _only_run(source: str, settings: Settings) -> Batch:
    return Batch([load(source, settings)[0]], settings)


def _facts(batch: Batch) -> Iterator[Facts]:
    return (Facts(tree, prices_for(tree, batch.settings)) for tree in batch.trees)


def _step_rows(batch: Batch) -> Iterator[Row]:
    for facts in _facts(batch):
        yield from step_rows(facts.tree.bundle.run_ref, detail_from(facts))


def _database_rows(batch: Batch) -> Iterator[tuple[str, list[Row]]]:
    for facts in _facts(batch):
        (report,) = analyze_facts([facts], batch.settings.now())
        yield from report_rows(report)
        yield "steps", list(step_rows(report.run_ref, detail_from(facts)))


def _events(batch: Batch) -> Iterator[bytes]:
    for process, facts in enumerate(_facts(batch), batch.start + 1):
        (report,) = analyze_facts([facts], batch.settings.now())
        yield from map(msgspec.json.encode, trace_events(report, detail_from(facts), process))


def _requests(batch: Batch) -> Iterator[bytes]:
    from supervise.export.otlp import otlp_request

    return map(otlp_request, _facts(batch))


def _as_round(source: str, settings: Settings) -> tuple[Job, list[Run]]:
    """With no runs if the source is a single one."""
    if source == STDIN:
        job, runs = runs_named(source, settings)
        return (Job(job.store, job.root, settings), []) if settings.reading.session or len(runs) == 1 else (job, runs)
    given, (store, path) = settings.searching, locate_file(source)
    if not (given.session or given.reader) and len(runs := runs_of_file(store, path, given)) > 1:
        return Job(store, path, settings), runs
    with reading(store.ref(path)):
        if given.session and store.stamp(path) is not None:
            return Job(store, path, settings), []
        run = recognise(store, path, given)
        is_one = not run.is_one_of_many if run else (inside := open_if_archive(store, path))[0].list(inside[1]) is None
        if is_one:
            return Job(store, path, settings), []
    if any((given.ws, given.patch, given.supervisor, given.session)):
        raise UsageError(f"--ws, --patch, --supervisor and --session are for one run, and {source} is a round.")
    store, root, runs = require_runs(source, given)
    return Job(store, root, settings), runs
