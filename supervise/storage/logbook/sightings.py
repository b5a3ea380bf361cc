"""What one look at a session's files gives the logbook."""

import os
import platform
from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

import supervise
from supervise.base.findings import KINDS
from supervise.base.secrets import mask_path
from supervise.base.times import instant
from supervise.readers.source import Run, built_in
from supervise.readers.sources.logbook.entries import Entry, Facts, Origin, journal_of, pack
from supervise.readers.sources.logbook.marks import call_digests, digest, first_marks, is_call
from supervise.readers.stores.disk import DISK, size_in
from supervise.readers.stores.watched import WatchedStore
from supervise.record.bundle import Bundle
from supervise.record.journal import Event, JournalRows
from supervise.storage.logbook.textless import textless_rows


class Outline(Struct):
    """Enough of a look to tell whether the files have lost anything since an earlier one. Its entry has no names."""

    entry: Entry
    origin: Origin
    journal: JournalRows
    root: str


class Sighting(Struct):
    entry: Entry
    origin: Origin
    # Packed.
    facts: bytes
    has_names: bool
    workers: tuple[str, ...]
    # The entries that it has taken up.
    parts: tuple[int, ...] = ()


def machine_name() -> str:
    return os.environ.get("SUPERVISE_MACHINE") or platform.node()


def storable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def place_of(run: Run) -> int:
    return digest(run.ref(DISK))


def session_of(run: Run) -> str:
    return storable(built_in(run.source).session_id(run))


def outline_of(run: Run, home: str, store: WatchedStore, bundle: Bundle, now: int) -> Outline | None:
    """`bundle` has been parsed, which masks its rows. None for a session that could not be read."""
    if not isinstance(journal := bundle.journal, JournalRows) or (root := bundle.supervisor_id) is None:
        return None
    calls = [row for steps in journal.steps.values() for row in steps if type(row) is Event and is_call(row)]
    summary = journal.summary or Event()
    started_at = instant(summary.at)
    ends = [instant(row.at) for row in journal.closing if row.kind == "activity"]
    entry = Entry(
        id=0,
        harness=run.source,
        home=storable(home),
        session=session_of(run),
        place=place_of(run),
        path=None,
        cwd=None,
        project=None,
        machine=storable(machine_name()),
        started_at=started_at,
        last_at=max(filter(None, [started_at, instant(summary.until), *ends]), default=None),
        first_look=now,
        last_look=now,
        read_from=0,
        calls=len(calls),
        marks=first_marks(calls, root),
        is_restored=False,
    )
    # A database's size says nothing of one session, and neither does that of a file which could not be read.
    sizes = {} if run.session or store.faulted else _sizes(run, bundle, store.inputs.files)
    origin = Origin(supervise.__version__, sizes, call_digests(calls))
    origin.is_at_home = home.startswith(os.path.join(os.path.abspath(os.path.expanduser("~")), "."))
    return Outline(entry, origin, journal, root)


def _sizes(run: Run, bundle: Bundle, stamps: Mapping[str, str | None]) -> dict[str, dict[int, int]]:
    """From the stamps, which were taken before the reading. Names are relative, so that a session may move."""
    files = [(agent, place.partition(":")[2].rpartition("#")[0]) for agent, place in bundle.transcripts]
    files += [("", path) for path in {run.path, *run.members} - {path for _, path in files}]
    folder = os.path.dirname(run.path)
    sizes: dict[str, dict[int, int]] = defaultdict(dict)
    for agent, path in files:
        if stamp := stamps.get(path):
            sizes[agent][digest(path.removeprefix(folder))] = size_in(stamp)
    return dict(sizes)


def sight(run: Run, bundle: Bundle, outline: Outline, *, has_names: bool) -> Sighting:
    entry, journal = replace(outline.entry), outline.journal
    if has_names:
        entry.path, entry.cwd = storable(mask_path(run.ref(DISK))), (journal.summary or Event()).cwd
    rows = textless_rows(journal, keeps_names=has_names)
    notes = tuple(note for note in bundle.notes if note.code in KINDS)
    facts = Facts(bundle.harness, bundle.harness_version, outline.root, notes, journal_of(rows))
    workers = tuple(storable(row.id) for row in journal.opening if row.kind == "spawned" and row.parent and row.id)
    return Sighting(entry, outline.origin, pack(facts), has_names, workers)
