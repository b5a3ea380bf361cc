"""What one session file says, gathered in a stream."""

from msgspec import Struct

from supervise.base.text import error_excerpt, excerpt
from supervise.base.times import instant
from supervise.readers.kit.agents import UNKNOWN_USAGE, Agent, End, Session, Turn
from supervise.readers.kit.scribe import Scribe
from supervise.readers.kit.streaming import Scanner
from supervise.readers.kit.titles import asked_in
from supervise.readers.sources.pi.conversation import ENDINGS, Conversation
from supervise.readers.sources.pi.delegation import FileClues
from supervise.readers.sources.pi.header import Header
from supervise.readers.sources.pi.lines import FORMAT_VERSION, SKIPPED, SUMMARIES, Message, PiLine
from supervise.readers.sources.pi.ownership import OwnLines


class Scanned(Struct):
    session: Session
    clues: list[FileClues]


class PiScanner(Scanner[PiLine, Scanned]):
    def __init__(self, name: str, header: Header, scribe: Scribe) -> None:
        super().__init__(name, PiLine)
        self._header, self._own, self._scribe = header, OwnLines(header), scribe
        self._root = Agent(header.id or "", cwd=header.cwd, started_at=instant(header.timestamp), has_steps=True)
        self._conversation = Conversation(self._root, scribe)
        self._title: str | None = None
        self._asked: str | None = None
        # The model and provider of the last reply, for the calls that name none.
        self._model: tuple[str | None, str | None] = (None, None)

    def _take(self, rows: list[PiLine]) -> None:
        for line in filter(self._own.includes, rows):
            if line.type == "message":
                self._message(line.message or Message(), instant(line.timestamp))
            elif line.type == "usage" or line.type in SUMMARIES:
                self._side_call(line)
            elif line.type == "custom_message":
                self._conversation.hear(Message("custom", line.content), instant(line.timestamp))
            elif line.type == "session_info":
                self._title = excerpt(line.name)
            elif line.type not in SKIPPED:
                self.faults.unknown_types[line.type or "(none)"] += 1
                if line.message:
                    self._root.lost_lines.append("a line of unknown type has a message")
                elif line.usage:
                    self._root.losses.append(UNKNOWN_USAGE)

    def _found(self) -> Scanned:
        root, version = self._root, self._header.version or 0
        signs = {
            "the session's first line is lost": self._header.is_lost,
            "a line follows one that is not in the file": self._own.has_gap,
            # Only its result lists the later workers of a chain, and the workers' own.
            "the last line is cut off, and may be the result of a call for workers": bool(
                self.faults.damage.torn and self._conversation.awaits_workers
            ),
            f"the file's format, version {version}, is newer than this reader": version > FORMAT_VERSION,
        }
        root.lost_lines += [sign for sign, is_seen in signs.items() if is_seen]
        if root.turns and not root.end:
            root.losses.append("the last turn has no end, and a reply is recorded only once it is over")
        agents = self._conversation.finish()
        session = Session("pi", agents, title=self._title or self._asked, faults=[(root.id, self.faults)])
        return Scanned(session, self._conversation.clues)

    def _side_call(self, line: PiLine) -> None:
        if line.usage:
            model, provider = (line.model, line.provider) if line.model else self._model
            self._conversation.add_side_call(line.usage, instant(line.timestamp), model, provider)
        elif line.type in SUMMARIES:
            self._root.losses.append(f"{SUMMARIES[line.type]} has no recorded usage")
        if line.type == "compaction":
            self._root.steps.append(self._scribe.compaction(line.timestamp, line.summary))
        elif line.summary:
            self._root.steps.append(self._scribe.received(line.timestamp, line.summary, "system"))

    def _message(self, message: Message, written_at: int | None) -> None:
        root, (start, end) = self._root, message.span(written_at)
        if message.role == "user":
            root.task = root.task or excerpt(message.text)
            self._asked = self._asked or asked_in(message.text)
            if self._conversation.abandon_open_calls() and not root.end:
                # The program was killed in the turn before.
                root.turns[-1].end = End(root.last_at, "cancelled")
        if message.role in ("user", "assistant", "toolResult") and (root.end or not root.turns):
            root.turns.append(Turn(start, has_prompt=message.role == "user"))
        self._conversation.hear(message, written_at)
        if message.role == "assistant":
            self._model = message.model, message.provider
            if how := ENDINGS.get(message.stop_reason):
                text = error_excerpt(message.error_message) if how == "down" else excerpt(message.text)
                root.turns[-1].end = End(end, how, text)
