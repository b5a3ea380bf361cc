"""A pi session as a bundle. One file holds the root and all its workers."""

from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.readers.kit.journal import session_bundle
from supervise.readers.kit.resuming import scan
from supervise.readers.sources.pi.header import Header, read_header
from supervise.readers.sources.pi.scanner import PiScanner
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import remembered
from supervise.readers.stores.watched import report_fault
from supervise.schema.bundle import Bundle


def read_session(store: Store, path: str) -> Bundle:
    ref, header = store.ref(path), required_header(store, path)
    found = scan(store, [path], lambda: PiScanner(ref.rpartition("/")[2], header), purpose="agents", given=header)
    if any(file.failure for _, file in found.faults):
        report_fault(store)
    agents = [
        replace(agent, transcript=f"pi:{ref}#{agent.id if agent.parent else ''}") if agent.has_steps else agent
        for agent in found.agents
    ]
    return session_bundle(ref, replace(found, agents=agents))


def required_header(store: Store, path: str) -> Header:
    if header := remembered(read_header, store, path):
        return header
    # If it cannot be read at all, this says why.
    store.read(path, 1)
    raise SuperviseError(f"{store.ref(path)} no longer begins as a pi session does")
