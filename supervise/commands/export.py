"""A run or a whole round, written in a form for other programs."""

import os
from collections.abc import Iterator, Mapping

from supervise.base.errors import SuperviseError, UsageError, reading
from supervise.base.measured import is_not_applicable, or_none
from supervise.commands.kit.analysis import analyse, detail_of, prices_for, self_contained
from supervise.commands.kit.atif_files import export_atif, export_atif_folder
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.ledgers import refuse_shared_verdicts
from supervise.commands.kit.loading import RunLike, by_path, load, parse, read_each
from supervise.commands.kit.outputs import existing_outputs, protect, refuse_files_read
from supervise.commands.kit.results import results
from supervise.commands.kit.rollout_files import export_rollouts
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.documents.report import Report
from supervise.export.rollout import parse_options
from supervise.export.steps import DetailedRun
from supervise.export.tables import TABLES
from supervise.metrics.facts import Facts
from supervise.parse.bundle_file import dump_bundle
from supervise.parse.masking import with_masked_transcripts
from supervise.readers.find.discovery import require_runs, runs_of_file
from supervise.readers.find.recognition import recognise
from supervise.readers.source import Run
from supervise.readers.stores import locate_file, open_if_archive
from supervise.readers.stores.base import STDIN
from supervise.readers.stores.watched import WatchedStore
from supervise.record.tree import Tree
from supervise.storage.exports import export_csv, export_otlp, export_parquet, export_perfetto
from supervise.storage.files import replacing, save
from supervise.storage.sqlite_export import export_sqlite, refuse_foreign_database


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
                export_rollouts(draft, trees_of(source, settings), settings, options)
            case "sqlite":
                export_sqlite(draft, detailed_runs(source, settings))
            case "perfetto":
                export_perfetto(draft, detailed_runs(source, settings))
            case "otlp":
                export_otlp(draft, (Facts(tree, prices_for(tree, settings)) for tree in trees_of(source, settings)))
            case "csv" | "parquet":
                write = export_csv if to == "csv" else export_parquet
                write(draft, TABLES[table or "runs"], subjects_of(table, source, settings))
            case _:
                raise UsageError(f"There is no export to {to}.")


def _write_atif(source: str, output: str, settings: Settings) -> None:
    """A trajectory holds one run, so a round goes into a folder."""
    job, runs = _as_round(source, settings)
    trees = _trees(source, job, runs)
    if os.path.isdir(output) or output.endswith("/") or (runs and not output.endswith(".json")):
        export_atif_folder(output, trees, settings)
    elif len(runs) > 1:
        raise UsageError(f"An ATIF file holds one run, and {source} has {len(runs)}. Give -o a folder.")
    else:
        (tree,) = trees
        export_atif(output, tree, settings)


def _writing(settings: Settings, output: str, source: RunLike) -> Settings:
    if output == "-":
        raise SuperviseError("Cannot write this to standard output. Give -o the name of a file.")
    return protect(settings, [output], [source])


def trees_of(source: str, settings: Settings) -> Iterator[Tree]:
    """One at a time. In a round, a run that cannot be read is a tree that says so."""
    return _trees(source, *_as_round(source, settings))


def _trees(source: str, job: Job, runs: list[Run]) -> Iterator[Tree]:
    settings = job.settings
    if not runs:
        yield load(source, settings)[0]
    refuse_shared_verdicts(job, runs, {})
    for same in by_path(runs):
        store = WatchedStore(job.store)
        for run, bundle in zip(same, read_each(store, same, settings.reading), strict=True):
            yield parse(store, run, bundle, settings.reading)
        refuse_files_read(existing_outputs(settings), store.inputs)


def reports_of(source: str, settings: Settings) -> Iterator[Report]:
    job, runs = _as_round(source, settings)
    if not runs:
        return iter([analyse(load(source, settings)[0], settings)])
    return (Report.model_validate_json(result.report or b"") for _, result in results(job, runs, with_reports=True))


def detailed_runs(source: str, settings: Settings) -> Iterator[DetailedRun]:
    """Saved results hold no steps, so a round's runs that have some are read again."""
    job, runs = _as_round(source, settings)
    if not runs or len(by_path(runs)) < len(runs):
        # Runs that share a file are read in one pass.
        yield from ((analyse(tree, settings), detail_of(tree, settings)) for tree in _trees(source, job, runs))
        return
    for task, result in results(job, runs, with_reports=True):
        report = Report.model_validate_json(result.report or b"")
        counts = [report.diagnosis.tools, *(row.calls for row in or_none(report.economics.by_model) or ())]
        if all(map(is_not_applicable, counts)):
            yield report, None
            continue
        (bundle,) = read_each(job.store, [task.run], settings.reading)
        tree = parse(job.store, task.run, bundle, settings.reading)
        # Analysed again too, as a live run may have gone on.
        yield analyse(tree, settings), detail_of(tree, settings)


def subjects_of(table: str | None, source: str, settings: Settings) -> Iterator[Report] | Iterator[DetailedRun]:
    return detailed_runs(source, settings) if table == "steps" else reports_of(source, settings)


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
