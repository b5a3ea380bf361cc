"""A source is a format that holds runs. This is the interface that all have, and the registry of our own."""

import os
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from hashlib import blake2b
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol, TypeAlias, TypedDict, runtime_checkable

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import SuperviseError
from supervise.base.measured import Unavailable
from supervise.readers.stores.base import Listing, Store
from supervise.readers.stores.kept import Extract
from supervise.record.bundle import Bundle, StoredSession
from supervise.record.text import Transcript
from supervise.record.tree import Tree


class Registration(NamedTuple):
    """What is known of a source before it is imported. A command imports only the sources that it comes to ask."""

    target: str
    # It keeps sessions on this machine, and gives their `homes`.
    is_harness: bool = False
    # It has `flags`, or options to `prepare`.
    has_options: bool = False
    # The harness deletes old sessions by itself.
    deletes: bool = False


# Asked in this order. A search asks them all, so each `source.py` leaves its reader until a run is read.
BUILT_IN = {
    "harbor": Registration("harbor.source:HarborSource"),
    "directory": Registration("directory.source:DirectorySource", has_options=True),
    "bundle": Registration("bundle.source:BundleSource"),
    "logbook": Registration("logbook.source:LogbookSource"),
    "codex": Registration("codex.source:CodexSource", is_harness=True),
    "gemini-cli": Registration("gemini_cli.source:GeminiCliSource", is_harness=True, deletes=True),
    "claude-code": Registration("claude_code.source:ClaudeCodeSource", is_harness=True, deletes=True),
    "opencode": Registration("opencode.source:OpencodeSource", is_harness=True, has_options=True),
    "copilot-cli": Registration("copilot_cli.source:CopilotSource", is_harness=True),
    "pi": Registration("pi.source:PiSource", is_harness=True),
    "inspect": Registration("inspect_ai.source:InspectSource"),
    "swe-agent": Registration("swe_agent.source:SweAgentSource"),
    "claude-stream": Registration("claude_stream.source:ClaudeStreamSource"),
    "codex-stream": Registration("codex_stream.source:CodexStreamSource"),
    "otel": Registration("otel.source:OtelSource"),
}
HARNESS_NAMES = [name for name, entry in BUILT_IN.items() if entry.is_harness]

PathLike: TypeAlias = str | os.PathLike[str]


class RoundOptions(TypedDict, total=False):
    """The command line's options that apply to every run of a round."""

    reader: str | None
    ledger: PathLike | None
    opencode_db: PathLike | None
    no_opencode: bool
    prices: PathLike | None
    no_text: bool


class RunOptions(RoundOptions, total=False):
    """Those, and the ones that only make sense for one run."""

    ws: PathLike | None
    patch: PathLike | None
    supervisor: str | None
    session: str | None


# The options that name a file which every run of a round may rest on.
SHARED_FILES = ("ledger", "opencode_db", "prices")


class ReadOptions(Struct, frozen=True, kw_only=True):
    """`RunOptions` as sources get them, with absolute paths."""

    reader: str | None = None
    ws: str | None = None
    patch: str | None = None
    ledger: str | None = None
    # Changes with the ledger. For a folder it takes a search, so it is worked out once.
    ledger_stamp: str | None = None
    supervisor: str | None = None
    session: str | None = None
    opencode_db: str | None = None
    no_opencode: bool = False
    # The pipeline takes the text out afterwards, so a source need not look at this.
    no_text: bool = False
    # A search also gives the spend that it finds outside runs, for a total.
    with_loose_spend: bool = False
    # Where workers' sessions are on the machine that runs the command, which need not be the one that reads.
    user_stores: tuple[str, ...] = ()
    # How many processes one run may be read with.
    jobs: int = 1


class Flag(NamedTuple):
    """A command line option that belongs to one source. Without a `metavar` it takes no value."""

    name: str
    help: str
    metavar: str | None = None


class RunCell(Struct, frozen=True, array_like=True):
    """A run's place in its round, where only a search can work that out. It outranks what the run says of itself."""

    instance_id: str | None
    arm: str | None
    rep: int | None
    tag: str | None = None


class _RunKeywords(Struct, frozen=True, array_like=True, kw_only=True):
    cell: RunCell | None = None
    # Where finding the run took reading it: what its source will need of that, in a form of the source's own.
    contents: bytes = b""
    # Its path holds other runs too, and none was asked for.
    is_one_of_many: bool = False
    # It is no run, but spend outside them all. Only a search `with_loose_spend` gives it.
    is_loose_spend: bool = False
    # The file with its verdict that a search found outside it, or why none of those that it found is used.
    verdict_file: str | None = None
    doubt: str | None = None


class Run(_RunKeywords, frozen=True):
    """A run that has been found, and not yet read."""

    source: str
    path: str
    # Which one, where the path holds many.
    session: str | None = None
    # The other files that it spans.
    members: tuple[str, ...] = ()
    # Whether the path is the run's own folder, into which its report is written.
    owns_folder: bool = False
    # Taken only for where it lies, so a plug-in that knows its content comes first.
    is_guess: bool = False

    def ref(self, store: Store) -> str:
        return store.ref(self.path) + (f"#{self.session}" if self.session else "")

    def as_saved(self) -> "Run":
        """With a digest for its contents, which is enough to tell whether it is still the same run."""
        return replace(self, contents=blake2b(self.contents, digest_size=16).digest()) if self.contents else self


class TextFiles(NamedTuple):
    """The JSON files that all of a run's text comes from, the supervisor's first."""

    paths: list[str]
    # A pattern for the workers' ids in the first. A worker whose id is in none of the paths has lost its file.
    worker_ids: bytes | None = None
    # Whether a message's `text` parts are joined with nothing between, so that a word may span two.
    joins_parts: bool = False


@runtime_checkable
class Reader(Protocol):
    """One run, ready to be read."""

    def read(self) -> Bundle: ...


class Source:
    """Only `recognise` and `read` are needed. Read through the store, and buckets and archives work too."""

    # What it takes, for help and errors: "a crew log".
    description = "its own files"
    # The files that a search offers to `runs_in_files`.
    file_endings: tuple[str, ...] = ()
    # Whether it is offered files of every name, unless a source that goes by names has found a run.
    takes_any_name = False
    # Whether, beside run folders, its sessions are those runs' workers and no runs of their own.
    holds_workers = False
    flags: tuple[Flag, ...] = ()

    def __init__(self, name: str) -> None:
        self.name = name

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        """The one run that a file or folder stands for; None if it is not this source's."""
        raise NotImplementedError

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        raise NotImplementedError

    def read_many(self, store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
        """Runs that share a path, in their order. Override it to read that file once."""
        return (self.read(store, run, options) for run in runs)

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        """A search does not enter a folder that gets a list here. `parent` is None where the search began."""
        return None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        """All the files of a search at once, since one run may span several."""
        return [run for path in paths if (run := self.recognise(store, path, options))]

    def copies_among(self, store: Store, runs: list[Run]) -> Collection[Run]:
        """Given all its runs that a search found, in folders and in files: those that another of them stands for."""
        return ()

    def with_verdicts(self, store: Store, runs: list[Run], files: list[str]) -> list[Run]:
        """Its runs that a search found, each with its `verdict_file` among the files outside runs."""
        return runs

    def names_for(self, store: Store, path: str) -> list[str]:
        """The names to try for a file that came through a pipe, and that `recognise` did not take without one."""
        return [] if self.takes_any_name else [f"stdin{ending}" for ending in self.file_endings]

    def why_no_run(self, store: Store, path: str, options: ReadOptions) -> str | None:
        """Ends "<path> holds …", for a path in its format where it found no run. One may yet be written there."""
        return None

    def copied_session(self, store: Store, run: Run) -> str | None:
        """The id of a harness's session of which this run tells a part. A search that finds both keeps the session."""
        return None

    def homes(self) -> list[str]:
        """The files and folders where its sessions are on this machine. They need not exist."""
        return []

    def home_folders(self) -> list[str]:
        """What the logbook remembers its sessions by. They stay the same when its files are deleted."""
        return self.homes()

    def session_id(self, run: Run) -> str:
        """As far as it can be told without reading the run."""
        return run.session or os.path.basename(run.path).partition(".")[0]

    def own_files(self, store: Store, runs: list[Run]) -> Iterator[Sequence[str | Extract]]:
        """What `keep` copies of each of the sessions that share a path: nothing of another's, and no settings."""
        return ([run.path, *run.members] for run in runs)

    def messages(self, store: Store, path: str, agent: str) -> Transcript:
        """The transcript that `Bundle.transcripts` refers to as `<source>:<path>#<agent>`."""
        raise SuperviseError(f"the {self.name} reader gives no transcripts")

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        """Those of several agents that share a path, in their order. Override it to read that file once."""
        return (self.messages(store, path, agent) for agent in agents)

    def text_files(self, store: Store, run: Run) -> TextFiles | None:
        """Lets `search` pass over a run whose bytes rule its text out. With None, the run is always read."""
        return None

    def paths_in_hook(self, payload: dict[str, Any]) -> list[str] | None:
        """What a hook's JSON asks to have reported, which may be nothing; None if the payload is not this source's."""
        return None

    def prepare(self, options: ReadOptions) -> ReadOptions:
        """Checks and completes its own options, so that a wrong one fails before any work is done."""
        return options

    def worker_sessions(
        self, store: Store, run: Run, tree: Tree, options: ReadOptions
    ) -> list[StoredSession] | Unavailable | None:
        """Sessions that are kept elsewhere, and that take the parsed run to find."""
        return None


@cache
def built_in(name: str) -> Source:
    source: Source = resolve_name(f"supervise.readers.sources.{BUILT_IN[name].target}")(name)
    return source


def built_in_sources() -> list[Source]:
    return list(map(built_in, BUILT_IN))


def harnesses() -> list[Source]:
    return list(map(built_in, HARNESS_NAMES))


def sources_with_options() -> list[Source]:
    return [built_in(name) for name, entry in BUILT_IN.items() if entry.has_options]


def home_folder(variable: str, default: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or default))
