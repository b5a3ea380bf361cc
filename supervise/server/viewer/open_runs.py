"""The few runs and conversations that are being looked at, kept in step with their files."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache, partial
from typing import Any

from supervise.base.measured import or_none
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.following import FoundFollower
from supervise.commands.kit.profiling import page_detail_from
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import EntryLoader, why_text_lacks
from supervise.commands.show import find_agent
from supervise.metrics.facts import Facts
from supervise.metrics.report import analyze_facts
from supervise.metrics.steps.detail import steps_of
from supervise.metrics.time.wall import started_at
from supervise.readers.source import HARNESS_NAMES
from supervise.readers.stores.followed import FollowedStore
from supervise.readers.stores.kept import local_store
from supervise.record.conversation import PricedEntries
from supervise.record.tree import Tree
from supervise.render.conversation.page import ConversationPage
from supervise.render.kit.addresses import run_address
from supervise.render.run.page import run_page
from supervise.server.viewer.found import Found

_RUNS_KEPT, _CONVERSATIONS_KEPT = 3, 2


class Reading:
    """A run as it was at one moment. Its figures are worked out when they are first shown."""

    def __init__(self, key: str, tree: Tree, settings: Settings) -> None:
        self.key, self.tree, self.version = key, tree, time.time_ns()
        self.facts = Facts(tree, prices_for(tree, settings))
        (self.report,) = analyze_facts([self.facts], settings.now())

    @cached_property
    def page(self) -> dict[str, Any]:
        return run_page(self.report, page_detail_from(self.facts), None, partial(run_address, self.key))


class OpenConversation:
    """Its entries are not masked, so each is shown through `excerpt_of`."""

    page: ConversationPage

    def __init__(self, agent: str | None, settings: Settings) -> None:
        self._agent, self._settings = agent, settings
        self._store = FollowedStore(local_store())
        self._read_for = self.version = 0

    def renew(self, reading: Reading) -> None:
        if self._read_for == reading.version and not self._store.has_changed():
            return
        tree = reading.tree
        node = find_agent(tree, self._agent)
        self._store.begin_reading()
        agent = EntryLoader([node], self._settings, self._store).load_unmasked(node, tree)
        self._store.end_reading()
        steps = or_none(steps_of(node, reading.facts)) or []
        gap = why_text_lacks(agent, tree)
        priced = PricedEntries(node, agent.entries, gap, tree.bundle.run_ref, started_at(tree), steps)
        self.page = ConversationPage(reading.key, priced, tree, reading.report)
        self._read_for, self.version = reading.version, time.time_ns()


class OpenRun:
    reading: Reading

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._found: Found | None = None
        self._conversations: dict[str | None, OpenConversation] = {}

    @property
    def notes(self) -> list[str]:
        return self._follower.notes

    def renew(self, found: Found, settings: Settings) -> None:
        if self._found is None or _is_another(found, self._found):
            self._follower = FoundFollower(found.store, found.run, settings)
        self._found = found
        if (tree := self._follower.look()) is not None:
            self.reading = Reading(found.key, tree, settings)

    def conversation(self, agent: str | None, settings: Settings) -> OpenConversation:
        root = or_none(self.reading.tree.root)
        agent = None if root and agent == root.id else agent
        opened = self._conversations.pop(agent, None) or OpenConversation(agent, settings)
        opened.renew(self.reading)
        self._conversations = dict([*self._conversations.items(), (agent, opened)][-_CONVERSATIONS_KEPT:])
        return opened


def _is_another(found: Found, before: Found) -> bool:
    """A session's follower sees its changes itself. Those of other runs may show only in a new search."""
    if found is before or (
        found.run.source == before.run.source in HARNESS_NAMES and found.run.path == before.run.path
    ):
        return False
    return (found.run, found.listed) != (before.run, before.listed)


@lru_cache(maxsize=_RUNS_KEPT)
def _open_run(key: str) -> OpenRun:
    return OpenRun()


@contextmanager
def looking_at(found: Found, agent: str | None, settings: Settings) -> Iterator[tuple[OpenRun, OpenConversation]]:
    """As their files are now, for one request at a time."""
    run = _open_run(found.key)
    with run.lock:
        run.renew(found, settings)
        yield run, run.conversation(agent, settings)
