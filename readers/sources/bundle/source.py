"""A bundle that `supervise bundle` saved."""

import re

from msgspec.structs import replace

from supervise.parse.bundle_file import load_bundle
from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.source import ReadOptions, Run, Source
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle


class BundleSource(Source):
    description = "a file that `supervise bundle` saved"

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        start = read_utf8(store, path, FIRST_LOOK) if store.stamp(path) else b""
        key = re.match(rb'\s*\{\s*"(\w+)"', start)
        # A tool that sorts keys moves the schema's id from the start.
        if key and key[1].decode() in Bundle.__struct_fields__ and path.endswith(".json"):
            start = read_utf8(store, path)
        is_bundle = start and (options.reader or re.search(rb'"schema"\s*:\s*"supervise\.bundle@', start))
        return Run(self.name, path) if is_bundle else None

    def names_for(self, store: Store, path: str) -> list[str]:
        return ["stdin.json"]

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        bundle = load_bundle(read_utf8(store, run.path), store.ref(run.path))
        # The file may be a stranger's, so what it says of where transcripts are must not be followed.
        sessions = bundle.stored_sessions
        if isinstance(sessions, list):
            sessions = [replace(session, transcript="") for session in sessions]
        return replace(bundle, transcripts=(), stored_sessions=sessions)
