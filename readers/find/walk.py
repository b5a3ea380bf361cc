"""Goes through the folders of a search, level by level, so that a bucket's folders are listed side by side."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import TypeAlias

from supervise.base import limits
from supervise.base.errors import SuperviseError
from supervise.readers.find.private import home_endings, searchable
from supervise.readers.kit.artifacts import join
from supervise.readers.plugins import blaming
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import LEFT_OUT, Listing, Store
from supervise.readers.stores.disk import links_among
from supervise.readers.stores.threads import concurrent_map

# A folder, with the listing of its parent if that was searched.
_Visit: TypeAlias = tuple[str, Listing | None]
# The runs that folders are or hold, and the files outside those.
Found: TypeAlias = tuple[list[Run], list[str]]

_NEVER_ENTERED = {"node_modules", ".git"}
# These hold no runs either, unless an instance, an arm or a project is called so.
_PARTS_OF_RUNS = {"ws", "subagents", "patches"}
_LISTINGS_AT_ONCE = 32


def walk(store: Store, root: str, sources: list[Source], options: ReadOptions) -> Found:
    return _Walk(store, root, sources, options).advance()


def top_of(store: Store, folder: str, sources: list[Source], options: ReadOptions) -> Found:
    """What a walk finds before it enters any folder below."""
    top = _Walk(store, folder, sources, options)
    top.visit((folder, None))
    return top.found


class _Walk:
    def __init__(self, store: Store, root: str, sources: list[Source], options: ReadOptions) -> None:
        self._store, self._root, self._sources, self._options = store, root, sources, options
        # The folders to search next.
        self._level: list[_Visit] = [(root, None)]
        self._depth = 0
        self._seen = [os.path.realpath(root) + os.sep] if store.on_disk else []
        self._links: list[_Visit] = []
        self._runs: list[Run] = []
        self._files: list[str] = []

    @property
    def found(self) -> Found:
        return self._runs, self._files

    def advance(self) -> Found:
        with concurrent_map(_LISTINGS_AT_ONCE, self._store.remote) as each:
            while self._level:
                if self._depth > limits.FOLDER_DEPTH:
                    where = self._store.ref(self._root)
                    raise SuperviseError(f"{where} is nested deeper than the limit of {limits.FOLDER_DEPTH} folders")
                self._level = [child for children in each(self.visit, self._level) for child in children]
                self._level += self._new_links()
                self._depth += 1
        return self.found

    @cached_property
    def _home_endings(self) -> tuple[str, ...]:
        return home_endings()

    def _holds_any_name(self, folder: str) -> bool:
        return "runs" in folder.rsplit("/", 2)[-2:] or folder.endswith(self._home_endings)

    def _new_links(self) -> Iterator[_Visit]:
        """A link to where the search has been, or will be, would count those runs twice."""
        links, self._links = self._links, []
        for link, parent in sorted(links, key=lambda visit: visit[0]):
            target = os.path.realpath(link) + os.sep
            if not any(target.startswith(place) or place.startswith(target) for place in self._seen):
                self._seen.append(target)
                yield link, parent

    def visit(self, visit: _Visit) -> list[_Visit]:
        """Notes what a folder holds, and returns the folders to search next."""
        store, (folder, parent) = self._store, visit
        if folder.endswith(LEFT_OUT):
            self._runs.append(Run("directory", folder))
            return []
        try:
            listing = store.list(folder)
        except OSError:
            if parent is None or store.remote:
                raise
            # It may be a run, so it stays in the round as one that could not be read.
            self._runs.append(Run(self._options.reader or "directory", folder))
            return []
        if listing is None:
            return []
        for source in self._sources:
            try:
                runs = source.runs_in_folder(store, folder, listing, parent, self._options)
            except Exception:
                # Entered only now, as it takes longer than most sources do to pass a folder over.
                with blaming(source.name, store.ref(folder)):
                    raise
            if runs is not None:
                self._runs += runs
                return []
        children: list[str] = []
        for name, is_folder in searchable(folder, listing).items():
            path = join(folder, name)
            if not is_folder:
                self._files += [path] if name[0] != "." else []
            elif name not in _NEVER_ENTERED and (name not in _PARTS_OF_RUNS or self._holds_any_name(folder)):
                children.append(path)
        links = links_among(children) if store.on_disk and children else set()
        self._links += [(path, listing) for path in links]
        return [(path, listing) for path in children if path not in links]
