"""Agents' entries, with the text that their sources are asked for."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from supervise.base.errors import StoreDownError, SuperviseError
from supervise.base.measured import Unavailable, or_none
from supervise.base.secrets import MASK, mask, secret_spans
from supervise.base.text import counted
from supervise.commands.kit.settings import Settings
from supervise.metrics.steps.entries import entries_of
from supervise.parse.masking import mask_json
from supervise.parse.placeholders import is_placeholder
from supervise.readers.plugins import blaming, source_named
from supervise.readers.stores import locate_file
from supervise.readers.stores.disk import DiskStore
from supervise.readers.stores.followed import FollowedStore
from supervise.record.conversation import AgentEntries, Entry
from supervise.record.text import Transcript
from supervise.record.tree import Node, Tree

# A folded result keeps no more than this.
_FOLDED_LINES, _FOLDED_CHARACTERS = 12, 1200
# No secret that reaches into an excerpt begins further before it than this.
_LONGEST_SECRET = 65_536


class EntryLoader:
    """Reads each path once for all of its agents, and lets go of its text after the last of them.

    The nodes must be loaded in the order in which they were given. Files on disk are read through `followed`, if given.
    """

    def __init__(self, nodes: Iterable[Node], settings: Settings, followed: FollowedStore | None = None) -> None:
        self._settings, self._followed = settings, followed
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._reading: dict[str, Iterator[Transcript]] = {}
        for node in nodes:
            for place, agent in map(_place_and_agent, node.transcripts):
                self._waiting[place].append(agent)

    def load(self, node: Node, tree: Tree, steps: range | None = None, *, folds: bool = False) -> AgentEntries:
        """Secrets are masked, unless the settings say not to. `steps` keeps to those, and what lies between them."""
        agent = self.load_unmasked(node, tree)
        entries = agent.entries
        if steps is not None:
            places = [place for place, entry in enumerate(entries) if entry.step is not None and entry.step in steps]
            entries = entries[places[0] : places[-1] + 1] if places else []
        for entry in entries:
            _prepare(entry, folds=folds, masks=self._settings.masks_transcripts)
        return AgentEntries(node, entries, agent.gap)

    def load_unmasked(self, node: Node, tree: Tree) -> AgentEntries:
        """For one who shows a few entries of many, each through `excerpt_of`."""
        parts = [self._next(_place_and_agent(reference)[0]) for reference in node.transcripts]
        messages = [message for part in parts for message in part.messages]
        gap = next((mask(part.gap) for part in parts if part.gap), None)
        if not (gap or messages):
            gap = self._why_no_messages(node)
        entries = entries_of(node, tree, messages)
        if not self._settings.reading.no_text:
            entries = list(filter(None, map(_without_placeholders, entries)))
        return AgentEntries(node, entries, gap)

    def _why_no_messages(self, node: Node) -> str:
        if self._settings.reading.no_text:
            return "text was left out"
        return "its transcript holds no message" if node.transcripts else "no transcript of it was found"

    def _next(self, place: str) -> Transcript:
        waiting = self._waiting[place]
        # After a failure the path is opened anew, so that one agent's fault is not the next one's.
        reading = self._reading.pop(place, None) or _read(place, list(waiting), self._followed)
        waiting.popleft()
        try:
            transcript = next(reading)
        except StoreDownError:
            raise
        except SuperviseError as error:
            return Transcript(gap=str(error))
        if waiting:
            self._reading[place] = reading
        return transcript


def entries_by_run(trees: Iterable[Tree], settings: Settings) -> Iterator[tuple[Tree, dict[str, AgentEntries]]]:
    """Each run with all of its agents' entries, by their ids."""
    for tree, loader in with_loaders(trees, settings):
        yield tree, {node.id: loader.load(node, tree) for node in _nodes(tree)}


def with_loaders(trees: Iterable[Tree], settings: Settings) -> Iterator[tuple[Tree, EntryLoader]]:
    """Runs in one file share a loader. Load each run's root, and then its workers."""
    for place, same in groupby(trees, _place_of_root):
        for group in [list(same)] if place else ([tree] for tree in same):
            loader = EntryLoader((node for tree in group for node in _nodes(tree)), settings)
            yield from ((tree, loader) for tree in group)


def _without_placeholders(entry: Entry) -> Entry | None:
    """The logbook has these in the place of text, and nobody said them. A step stays, though nothing else is left."""
    if entry.is_in_transcript:
        return entry
    entry.text, entry.input, entry.error = (
        None if text and is_placeholder(text) else text for text in (entry.text, entry.input, entry.error)
    )
    return entry if entry.step is not None or entry.text or entry.error else None


def _nodes(tree: Tree) -> list[Node]:
    root = or_none(tree.root)
    return [root, *tree.known_workers] if root else []


def _place_of_root(tree: Tree) -> str | None:
    root = or_none(tree.root)
    return _place_and_agent(root.transcripts[0])[0] if root and root.transcripts else None


def _place_and_agent(reference: str) -> tuple[str, str]:
    """Of `<source>:<path or URL>#<agent>`."""
    place, _, agent = reference.rpartition("#")
    return place, agent


def _read(place: str, agents: list[str], followed: FollowedStore | None) -> Iterator[Transcript]:
    name, _, path = place.partition(":")
    with blaming(name, path):
        store, inside = locate_file(path)
        store = followed if followed and isinstance(store, DiskStore) else store
        for _, transcript in zip(agents, source_named(name).transcripts(store, inside, agents), strict=True):
            if not isinstance(transcript, Transcript):
                raise SuperviseError(f"the {name} reader gave something other than a transcript")
            yield transcript


def _prepare(entry: Entry, *, folds: bool, masks: bool) -> None:
    """Only what will be shown is masked. `mask` looks past the cut, so no secret is shown in part."""
    if entry.text:
        kept = _fold_at(entry.text) if folds and entry.kind == "tool" else len(entry.text)
        entry.folded = len(entry.text) - kept
        entry.text = mask(entry.text, kept if entry.folded else None) if masks else entry.text[:kept]
    if masks:
        _mask_all_but_text(entry)


def _mask_all_but_text(entry: Entry) -> None:
    entry.reasoning, entry.error, entry.name = (
        text and mask(text) for text in (entry.reasoning, entry.error, entry.name)
    )
    entry.input = entry.input and mask_json(entry.input)


def excerpt_of(entry: Entry, start: int, size: int, settings: Settings) -> Entry:
    """A copy of an unmasked entry that may be shown, with only so much of its text."""
    text, stop = entry.text or "", start + size
    shown = replace(entry, text=text[start:stop], folded=max(0, len(text) - stop))
    if settings.masks_transcripts:
        shown.text = _masked_stretch(text, start, stop)
        _mask_all_but_text(shown)
    return shown


def _masked_stretch(text: str, start: int, stop: int) -> str:
    """A secret that lies across either end is masked too."""
    first = max(0, start - _LONGEST_SECRET)
    around = text[first : stop + _LONGEST_SECRET]
    pieces, at = list[str](), start - first
    for begin, end in secret_spans(around, stop - first):
        if end > at:
            pieces += around[at:begin], MASK
            at = end
    return "".join([*pieces, around[at : stop - first]])


def why_text_lacks(agent: AgentEntries, tree: Tree) -> str | None:
    """A step outside the agent's own context never has text."""
    if isinstance(tree.journal, Unavailable):
        return tree.journal.unavailable
    count = sum(not (entry.is_in_transcript or (entry.row and entry.row.internal)) for entry in agent.entries)
    return agent.gap or (f"its transcript lacks {counted(count, 'step')}" if count else None)


def _fold_at(text: str) -> int:
    """How much of a result to show. Folding a few more lines would save nothing."""
    if len(text) <= 2 * _FOLDED_CHARACTERS and text.count("\n") <= 2 * _FOLDED_LINES:
        return len(text)
    return len("\n".join(text[:_FOLDED_CHARACTERS].split("\n")[:_FOLDED_LINES]))
