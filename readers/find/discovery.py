"""Finds the runs under a folder, in path order. The search never enters a run or a checkout."""

import os
from collections.abc import Iterator

from supervise.base.errors import SuperviseError, reading
from supervise.readers.find.altered import how_altered
from supervise.readers.find.walk import top_of, walk
from supervise.readers.plugins import blaming, plugins, source_named
from supervise.readers.source import ReadOptions, Run, Source, built_in_sources, harnesses
from supervise.readers.stores import locate_file, open_if_archive
from supervise.readers.stores.base import Store
from supervise.readers.stores.disk import links_among
from supervise.readers.stores.kept import local_store


def find_runs(out: str, options: ReadOptions) -> tuple[Store, str, list[Run]]:
    """The store and root that `out` means, and its runs. Sources see a file before it is tried as an archive."""
    store, root = locate_file(out)
    runs = _discover(store, root, options)
    if not runs and (unpacked := open_if_archive(store, root))[0] is not store:
        return *unpacked, _discover(*unpacked, options)
    return store, root, runs


def require_runs(out: str, options: ReadOptions) -> tuple[Store, str, list[Run]]:
    store, root, runs = find_runs(out, options)
    if runs:
        return store, root, runs
    sources = [source for source in built_in_sources() if source.file_endings or _takes_folders(source)]
    raise nothing_there(store, root) or no_run_in(store, root, sources, options)


def runs_of_file(store: Store, path: str, options: ReadOptions) -> list[Run]:
    """The runs of a runner's file, such as a log of many samples. No file of results is taken for one."""
    sources = [source for source in built_in_sources() if source not in harnesses()]
    sources = [source_named(options.reader)] if options.reader else sources
    with reading(store.ref(path)):
        is_file = store.stamp(path) is not None
    offered = [
        source for source in sources if is_file and (source.takes_any_name or path.endswith(source.file_endings))
    ]
    return _Search(store, offered, options).under([path]) if offered else []


def runs_and_other_files(store: Store, folder: str, options: ReadOptions) -> tuple[list[Run], list[str]]:
    """For a source that takes any name: the runs of the other sources under a folder, and the files outside runs."""
    others = [] if options.reader else [source for source in built_in_sources() if not source.takes_any_name]
    search = _Search(store, others, options)
    return search.under([folder]), search.every_file()


def runs_at_top(store: Store, folder: str, options: ReadOptions) -> list[Run]:
    """Those in a folder's own files. No folder below it is searched."""
    return _Search(store, sources_asked(options), options).at_top(folder)


def sources_asked(options: ReadOptions) -> list[Source]:
    return [source_named(options.reader)] if options.reader else built_in_sources()


def _takes_folders(source: Source) -> bool:
    return type(source).runs_in_folder is not Source.runs_in_folder


def nothing_there(store: Store, path: str) -> SuperviseError | None:
    is_missing = store.list(path) is None and store.stamp(path) is None
    return SuperviseError(f"Cannot read {store.ref(path)}: there is no such file or folder") if is_missing else None


def why_no_run(store: Store, path: str, options: ReadOptions) -> str | None:
    """What the source whose format it is has to say."""
    sources = sources_asked(options)
    with reading(store.ref(path)):
        return next(filter(None, (source.why_no_run(store, path, options) for source in sources)), None)


def no_run_in(store: Store, path: str, sources: list[Source], options: ReadOptions, hint: str = "") -> SuperviseError:
    ref = store.ref(path)
    if why := why_no_run(store, path, options):
        return SuperviseError(f"{ref} holds {why}.")
    with reading(ref):
        altered = how_altered(store, path)
    wanted = f"what the {options.reader} reader takes" if options.reader else "; ".join(s.description for s in sources)
    if altered:
        return SuperviseError(f"{ref} holds no run as it is saved. {altered} Looked for {wanted}.")
    return SuperviseError(f"{ref} holds no run: looked for {wanted}.{hint}")


def local_sessions(options: ReadOptions, sources: list[Source] | None = None, store: Store | None = None) -> list[Run]:
    """The harness sessions on this machine, kept ones too unless `store` is the plain disk."""
    store, sources = store or local_store(), sources or harnesses()
    return [run for source in sources for run in _Search(store, [source], options).under(source.homes())]


def _discover(store: Store, root: str, options: ReadOptions) -> list[Run]:
    if options.reader:
        return _Search(store, [source_named(options.reader)], options).under([root])
    runs = _Search(store, built_in_sources(), options).under([root])
    preferred = [one for run in runs for one in prefer_plugin(store, run, options)]
    # Files that are taken whatever their names may be parts of a plug-in's runs.
    is_sure = any(not source_named(name).takes_any_name for name in {run.source for run in preferred})
    return preferred if is_sure else _runs_of_plugins(store, root, options) or preferred


def _runs_of_plugins(store: Store, root: str, options: ReadOptions) -> list[Run]:
    return _Search(store, installed, options).under([root]) if (installed := list(plugins())) else []


def prefer_plugin(store: Store, run: Run, options: ReadOptions) -> list[Run]:
    """What plug-ins find in a run that was only a guess, else the run itself."""
    return (_runs_of_plugins(store, run.path, options) if run.is_guess else []) or [run]


def _without_second_names(paths: list[str]) -> list[str]:
    """Without the links that lead to another of these files."""
    links = links_among(paths)
    if not links:
        return paths
    by_target: dict[str, str] = {}
    for path in sorted(paths, key=lambda path: (path in links, path)):
        by_target.setdefault(os.path.realpath(path), path)
    return list(by_target.values())


class _Search:
    def __init__(self, store: Store, sources: list[Source], options: ReadOptions) -> None:
        self._store, self._sources, self._options = store, sources, options
        self._folder_sources = list(filter(_takes_folders, sources))
        self._endings = tuple(ending for source in sources for ending in source.file_endings)
        self._runs: list[Run] = []
        self._files: list[str] = []

    def every_file(self) -> list[str]:
        """Those that the search came by, whatever they are called."""
        return _without_second_names(self._files) if self._store.on_disk else self._files

    def under(self, roots: list[str]) -> list[Run]:
        """A root that is a file is offered to every source, whatever it is called."""
        named: list[str] = []
        for root in roots:
            with reading(self._store.ref(root)):
                runs, files = walk(self._store, root, self._folder_sources, self._options)
                self._runs += runs
                self._files += files
                named += [root] if self._store.stamp(root) else []
        return self._offer_files(named, roots[0]) if roots else []

    def at_top(self, folder: str) -> list[Run]:
        with reading(self._store.ref(folder)):
            self._runs, self._files = top_of(self._store, folder, self._folder_sources, self._options)
        return self._offer_files([], folder)

    def _offer_files(self, named: list[str], root: str) -> list[Run]:
        """Lets each source find its runs in the files that the search came by, and returns all the runs."""
        files = [path for path in self._files if path.endswith(self._endings)]
        files = _without_second_names(files) if self._store.on_disk else files
        has_folders = any(run.owns_folder for run in self._runs)
        for source in self._sources:
            if has_folders and source.holds_workers:
                self._runs = [run for run in self._runs if run.source != source.name]
                continue
            taken = {path for run in self._runs for path in (run.path, *run.members)}
            if source.takes_any_name and all(one.takes_any_name for one in self._finders()):
                offered = named + self.every_file()
            else:
                offered = named + [path for path in files if path.endswith(source.file_endings)]
            if paths := sorted(set(offered) - taken):
                with blaming(source.name, self._store.ref(root)):
                    self._runs += source.runs_in_files(self._store, paths, self._options)
        for source in self._sources:
            with blaming(source.name, self._store.ref(root)):
                self._drop_copies(source)
                self._find_verdicts(source)
        return sorted(self._runs, key=lambda run: (run.path.split("/"), run.session or ""))

    def _drop_copies(self, source: Source) -> None:
        own = [run for run in self._runs if run.source == source.name]
        copies = set(source.copies_among(self._store, own) if len(own) > 1 else ())
        copies.update(self._told_by_sessions(source, own))
        if copies:
            self._runs = [run for run in self._runs if run not in copies]

    def _find_verdicts(self, source: Source) -> None:
        if self._options.ledger or type(source).with_verdicts is Source.with_verdicts:
            return
        if own := [run for run in self._runs if run.source == source.name]:
            others = [run for run in self._runs if run.source != source.name]
            self._runs = others + source.with_verdicts(self._store, own, self.every_file())

    def _finders(self) -> Iterator[Source]:
        return map(source_named, {run.source for run in self._runs})

    def _told_by_sessions(self, source: Source, runs: list[Run]) -> list[Run]:
        if not runs or type(source).copied_session is Source.copied_session:
            return []
        keepers = {one.name: one for one in harnesses()}
        ids = {keepers[run.source].session_id(run) for run in self._runs if run.source in keepers}
        return [run for run in runs if source.copied_session(self._store, run) in ids] if ids else []
