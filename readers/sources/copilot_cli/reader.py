"""A Copilot CLI session as a bundle."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from supervise.readers.kit.artifacts import join, read_utf8
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.resuming import scan
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.transcripts import transcript_of
from supervise.readers.sources.copilot_cli.scanner import CopilotScanner
from supervise.readers.stores.base import Store
from supervise.readers.stores.watched import report_fault
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

# A plain or single-quoted value on one line. A name in any other form gives way to the first prompt.
_NAME = re.compile(r"""^name: (?:'(.*)'|([^'"|>\s].*?))\r?$(?!\n )""", re.MULTILINE)


def read_session(store: Store, path: str, session_id: str) -> Bundle:
    ref = store.ref(path)
    found = scan(store, [path], lambda: CopilotScanner(ref.rpartition("/")[2], session_id, Scribe()), purpose="agents")
    if any(file.failure for _, file in found.faults):
        report_fault(store)
    root = found.agents[0]
    agents = [replace(one, transcript=f"copilot-cli:{ref}#{'' if one is root else one.id}") for one in found.agents]
    return session_bundle(ref, replace(found, agents=agents, title=_name(store, path) or found.title))


def read_transcripts(store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
    """The root's id is empty here."""
    scanner = CopilotScanner(store.ref(path).rpartition("/")[2], "", Scribe(keeps_text=True))
    root, *workers = scanner.read(store, path).agents
    found = {worker.id: worker for worker in workers} | {"": root}
    return (transcript_of(found.get(key), [scanner.faults.loss]) for key in agents)


def _name(store: Store, path: str) -> str | None:
    workspace = join(os.path.dirname(path), "workspace.yaml")
    with suppress(OSError):
        start = read_utf8(store, workspace, 65536) if store.stamp(workspace) else b""
        if found := _NAME.search(start.decode(errors="replace")):
            return found[2] or found[1].replace("''", "'")
    return None
