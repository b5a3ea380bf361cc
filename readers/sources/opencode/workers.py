"""The sessions of a loops run's workers, whose tokens are in opencode's store and not in the journal."""

from supervise.base.measured import Unavailable, missing
from supervise.parse.own_spend import is_within, same_folder
from supervise.readers.kit.agents import Session
from supervise.readers.kit.artifacts import join, unreadable
from supervise.readers.kit.journal import stored_journal
from supervise.readers.source import ReadOptions
from supervise.readers.sources.opencode.agent import read_family
from supervise.readers.sources.opencode.homes import stores_in
from supervise.readers.sources.opencode.opening import children_by_parent, open_sessions
from supervise.readers.stores import locate
from supervise.readers.stores.base import Store
from supervise.record.bundle import StoredSession
from supervise.record.tree import Period, Tree

_OWN_STORE = "xdg/data/opencode"


def find_stored_sessions(tree: Tree, store: Store, run: str, options: ReadOptions) -> list[StoredSession] | Unavailable:
    """The sessions that began in a worker's folder while it was live. Whose each is, the analyzer decides."""
    workers = [worker for worker in tree.known_workers if worker.cwd and worker.periods]
    periods: dict[str, list[Period]] = {}
    for worker in workers:
        periods.setdefault(same_folder(worker.cwd or ""), []).extend(worker.periods or [])
    try:
        stores = [locate(options.opencode_db)] if options.opencode_db else []
        stores = stores or [(store, path) for path in stores_in(store, join(run, _OWN_STORE))]
        if not stores and store.on_disk:
            if all(worker.spend_source for worker in workers):
                return []
            stores = [(store, path) for path in options.user_stores]
        found = [row for source, path in stores if periods for row in _sessions_within(source, path, periods)]
    except OSError as error:
        return unreadable("the opencode store", error)
    # Two channels' databases can hold the same session.
    unique = {session.transcript.rpartition("#")[2]: session for session in found}
    return list(unique.values()) if stores else missing("no opencode store was found")


def _sessions_within(store: Store, path: str, periods: dict[str, list[Period]]) -> list[StoredSession]:
    found = []
    with open_sessions(store, path) as sessions:
        children = children_by_parent(sessions)
        for row in children[None]:
            if not is_within(row.created_at, periods.get(same_folder(row.directory or ""))):
                continue
            agents = read_family(sessions, row, children, store.ref(path)).agents
            journal = stored_journal(Session("opencode", agents))
            found.append(StoredSession(row.directory or "", row.created_at, agents[0].transcript or "", journal))
    return found
