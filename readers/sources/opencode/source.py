"""How opencode's stores, and the sessions in them, are found."""

import os
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, UsageError
from supervise.readers.source import Flag, ReadOptions, Run, Source
from supervise.readers.sources.opencode.homes import data_folder, holds_json_store, is_opencode_database, user_stores
from supervise.readers.stores import locate
from supervise.readers.stores.base import Listing, Store, is_sqlite
from supervise.readers.stores.kept import Extract, local_store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript


class OpencodeSource(Source):
    description = "an opencode database"
    file_endings = (".db",)
    holds_workers = True
    flags = (
        Flag("--opencode-db", "The opencode database with workers' tokens. Default: the run's, then yours.", "FILE"),
        Flag("--no-opencode", "Do not look for workers' tokens in any opencode database."),
    )

    def prepare(self, options: ReadOptions) -> ReadOptions:
        if options.opencode_db:
            if options.no_opencode:
                raise UsageError("Give --opencode-db or --no-opencode, not both.")
            store, path = locate(options.opencode_db)
            if store.stamp(path) is None and not holds_json_store(store, path):
                raise SuperviseError(f"Cannot read {store.ref(path)}: there is no such file")
        return replace(options, user_stores=tuple(user_stores()))

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        folder, inside, session_file = path.rpartition("/storage/session/")
        if inside and session_file.endswith(".json") and store.stamp(path):
            return Run(self.name, folder, session_file.rpartition("/")[2].removesuffix(".json"))
        is_store = (
            ("storage" in (store.list(path) or {}) and holds_json_store(store, path))
            or (is_opencode_database(path.rpartition("/")[2]) and store.stamp(path))
            or is_sqlite(store, path)
        )
        return Run(self.name, path, options.session) if is_store else None

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        if not (folder.endswith("/storage") and listing.get("session")):
            return None
        # A database holds what was migrated from the JSON files beside it.
        is_migrated = any(map(is_opencode_database, parent or ()))
        return [] if is_migrated else self._root_sessions(store, folder.removesuffix("/storage"))

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        """A database of another name counts only if it has opencode's tables."""
        named = [path for path in paths if is_opencode_database(path.rpartition("/")[2])]
        others = [path for path in paths if path not in named and is_sqlite(store, path)]
        runs = [run for path in (*named, *others) for run in self._root_sessions(store, path)]
        return [run for run in runs if run.session or run.path in named]

    def copies_among(self, store: Store, runs: list[Run]) -> Collection[Run]:
        from supervise.readers.sources.opencode.opening import copied_sessions

        return copied_sessions(store, runs)

    def _root_sessions(self, store: Store, path: str) -> list[Run]:
        """A store that cannot be read stands as one run, whose report says why."""
        from supervise.readers.sources.opencode.opening import children_by_parent, open_sessions

        try:
            with open_sessions(store, path) as sessions:
                return [Run(self.name, path, row.id) for row in children_by_parent(sessions)[None]]
        except OSError:
            return [Run(self.name, path)]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        return next(self.read_many(store, [run], options))

    def read_many(self, store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
        from supervise.readers.sources.opencode.reader import read_sessions

        return iter(read_sessions(store, runs[0].path, [run.session for run in runs]))

    def homes(self) -> list[str]:
        stores = [path if local_store().stamp(path) else f"{path}/storage" for path in user_stores()]
        return stores or [os.path.join(data_folder(), os.environ.get("OPENCODE_DB") or "opencode.db")]

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[Sequence[str | Extract]]:
        from supervise.readers.sources.opencode.opening import own_files

        return own_files(store, runs[0].path, [run.session for run in runs])

    def home_folders(self) -> list[str]:
        folders = (os.path.dirname(home) for home in self.homes())
        return list(dict.fromkeys(map(os.path.abspath, (data_folder(), *folders))))

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.opencode import reader, solo

        # A solo run's event stream names no session.
        if not any(agents):
            return (solo.read_transcript(store, path) for _ in agents)
        return reader.read_transcripts(store, path, agents)
