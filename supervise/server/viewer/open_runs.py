"""The few runs and conversations that are being looked at, kept in step with their files."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Generic, TypeVar

from msgspec.structs import replace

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

T = TypeVar("T", "OpenRun", "OpenConversation")

# An open page asks several times a second. Of what none has asked for lately, only a few small things are kept.
_LATELY_SECONDS, _UNUSED_KEPT = 2, 3
_SMALL_STEPS, _SMALL_CHARACTERS = 4000, 5_000_000


class Recent(Generic[T]):
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # With when each was asked for, the oldest first.
        self._kept: dict[str | None, tuple[float, T]] = {}

    def get(self, key: str | None, make: Callable[[], T]) -> T:
        with self._lock:
            now = time.monotonic()
            wanted = self._kept.pop(key)[1] if key in self._kept else make()
            unused = [other for other, (at, _) in self._kept.items() if now - at > _LATELY_SECONDS]
            for other in unused:
                if other in unused[:-_UNUSED_KEPT] or self._kept[other][1].is_large:
                    del self._kept[other]
            self._kept[key] = now, wanted
            return wanted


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
    is_large = False

    def __init__(self, agent: str | None, settings: Settings) -> None:
        self._agent, self._settings = agent, settings
        self._store = FollowedStore(local_store())
        self._read_for = self.version = 0
        self._with_text: PricedEntries | None = None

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
        if any(entry.is_in_transcript for entry in agent.entries):
            self._with_text = priced
        elif self._with_text:
            # What is being read stays on screen.
            priced = replace(self._with_text, gap="its files are gone, and this is what they last held")
        self.page = ConversationPage(reading.key, priced, tree, reading.report)
        self.is_large = sum(len(entry.text or "") for entry in priced.entries) > _SMALL_CHARACTERS
        self._read_for, self.version = reading.version, time.time_ns()


class OpenRun:
    reading: Reading
    is_large = False

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._found: Found | None = None
        self._conversations = Recent[OpenConversation]()

    @property
    def notes(self) -> list[str]:
        return self._follower.notes

    def renew(self, found: Found, settings: Settings) -> None:
        if self._found is None or _is_another(found, self._found):
            self._follower = FoundFollower(found.store, found.run, settings)
        self._found = found
        if (tree := self._follower.look()) is not None:
            self.reading = Reading(found.key, tree, settings)
            nodes = [*filter(None, [or_none(tree.root)]), *tree.known_workers]
            self.is_large = sum(len(node.steps) + 1 for node in nodes) > _SMALL_STEPS

    def conversation(self, agent: str | None, settings: Settings) -> OpenConversation:
        root = or_none(self.reading.tree.root)
        agent = None if root and agent == root.id else agent
        opened = self._conversations.get(agent, partial(OpenConversation, agent, settings))
        opened.renew(self.reading)
        return opened


def _is_another(found: Found, before: Found) -> bool:
    """A session's follower sees its changes itself. Those of other runs may show only in a new search."""
    if found is before or (
        found.run.source == before.run.source in HARNESS_NAMES and found.run.path == before.run.path
    ):
        return False
    return (found.run, found.listed) != (before.run, before.listed)


_OPEN_RUNS = Recent[OpenRun]()


@contextmanager
def looking_at(found: Found, agent: str | None, settings: Settings) -> Iterator[tuple[OpenRun, OpenConversation]]:
    """As their files are now, for one request at a time."""
    run = _OPEN_RUNS.get(found.key, OpenRun)
    with run.lock:
        run.renew(found, settings)
        yield run, run.conversation(agent, settings)
