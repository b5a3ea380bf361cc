"""From what names a run to its tree: found, read and parsed."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TypeAlias

from msgspec.structs import asdict, replace

from supervise.base.errors import StoreDownError, SuperviseError, cause, reading
from supervise.base.findings import Note
from supervise.base.measured import broken, or_none
from supervise.commands.kit.outputs import existing_outputs, refuse_files_read
from supervise.commands.kit.scan_cache import with_scan_cache
from supervise.commands.kit.session_ids import gone_sessions
from supervise.commands.kit.settings import Settings, path_text
from supervise.parse.run import add_stored_sessions, parse_tree
from supervise.readers.find.recognition import find_run
from supervise.readers.kit.places import Place, place_of
from supervise.readers.plugins import accept_bundle, blaming, source_named
from supervise.readers.source import BUILT_IN, HARNESS_NAMES, PathLike, Reader, ReadOptions, Run
from supervise.readers.stores.base import LEFT_OUT, STDIN_REF, Store
from supervise.readers.stores.watched import WatchedStore, report_fault
from supervise.record.bundle import Bundle
from supervise.record.tree import Tree

RunLike: TypeAlias = PathLike | Reader | Bundle


def load(given: RunLike, settings: Settings, *, records: bool = False) -> tuple[Tree, str | None]:
    """The parsed run, and its own folder if that is one which reports are written into.

    A session of this machine has what the logbook holds of its lost files. With `records`, the logbook gets it too.
    """
    if isinstance(given, Bundle):
        return _as_asked(parse_tree(given), settings.reading), None
    with reading(str(given)):
        if isinstance(given, Reader):
            return _as_asked(parse_tree(given.read()), settings.reading), None
        options = replace(settings.reading, jobs=settings.execution.jobs)
        store, run = find_run(path_text(given, "A run"), options, partial(gone_sessions, settings))
    return load_found(store, run, settings, records=records), run.path if run.owns_folder and store.on_disk else None


def load_found(store: Store, run: Run, settings: Settings, *, records: bool = False) -> Tree:
    options = replace(settings.reading, jobs=settings.execution.jobs)
    is_session = store.on_disk and run.source in HARNESS_NAMES
    store = with_scan_cache(store, run, settings)
    # Remembering every file of a large run takes memory, so it is done only where one might be overwritten.
    outputs, watched = existing_outputs(settings), store if isinstance(store, WatchedStore) else WatchedStore(store)
    if is_session:
        from supervise.commands.kit.recording import with_logbook

        (bundle,) = _read(watched, [run], options)
        tree = parse(watched, run, bundle, options)
        if restored := with_logbook(run, watched, bundle, tree, settings, records=records):
            tree = parse(watched, run, restored, options)
    else:
        tree = read_tree(watched if outputs else store, run, options)
    refuse_files_read(outputs, watched.inputs)
    if tree.bundle.run_ref == STDIN_REF and (root := or_none(tree.root)):
        # So that two piped runs can be told apart in a log, and get two reports in one folder.
        tree.bundle = replace(tree.bundle, run_ref=f"{STDIN_REF}#{root.id}")
    return tree


def read_tree(store: Store, run: Run, options: ReadOptions) -> Tree:
    (bundle,) = _read(store, [run], options)
    return parse(store, run, bundle, options)


def _read(store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
    name = runs[0].source
    if runs[0].path.endswith(LEFT_OUT):
        raise SuperviseError("files here have //, /./ or /../ in their paths, lie too deep, or link out of the archive")
    with blaming(name, runs[0].ref(store)):
        for run, bundle in zip(runs, source_named(name).read_many(store, runs, options), strict=True):
            yield _in_its_cell(bundle if name in BUILT_IN else accept_bundle(bundle, run), run)


def _in_its_cell(bundle: Bundle, run: Run) -> Bundle:
    if run.cell is None:
        return bundle
    return replace(bundle, **{name: value for name, value in asdict(run.cell).items() if value is not None})


def by_path(runs: list[Run]) -> list[list[Run]]:
    return [list(same) for _, same in groupby(runs, lambda run: (run.source, run.path))]


def read_each(store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
    """Runs that share a path, in one pass. One bad run never stops a round, or drops out of it."""
    done, alone = 0, False
    while rest := runs[done : done + 1 if alone else None]:
        start = done
        try:
            for bundle in _read(store, rest, options):
                done += 1
                yield bundle
            alone = False
        except StoreDownError:
            raise
        except Exception as error:
            # The fault may be a later run's, so a run is only blamed when it is read alone.
            alone = len(rest) > 1
            if not alone and done == start:
                done += 1
                yield unreadable_run(store, rest[0], cause(error))


def unreadable_run(store: Store, run: Run, why: str) -> Bundle:
    """Stands in for a run, with nothing measured."""
    report_fault(store)
    reason = broken(f"the run is unreadable ({why})")
    place = run.cell or (Place() if run.path.endswith(LEFT_OUT) else place_of(run.path))
    return Bundle(
        run_ref=run.ref(store),
        instance_id=place.instance_id,
        arm=place.arm,
        rep=place.rep,
        tag=place.tag,
        journal=reason,
        state=reason,
        result=reason,
        judge=reason,
        notes=(Note("unreadable-run", f"The run could not be read: {why}"),),
    )


def parse(store: Store, run: Run, bundle: Bundle, options: ReadOptions) -> Tree:
    tree = parse_tree(bundle)
    if (sessions := source_named(run.source).worker_sessions(store, run, tree, options)) is not None:
        tree = add_stored_sessions(tree, sessions)
    return _as_asked(tree, options)


def _as_asked(tree: Tree, options: ReadOptions) -> Tree:
    if not options.no_text:
        return tree
    from supervise.parse.placeholders import TextRemover

    return parse_tree(TextRemover(tree).bundle())
