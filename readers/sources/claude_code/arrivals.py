"""The messages that entered an agent's context, each once."""

from typing import Literal

from supervise.base.text import paragraphs
from supervise.readers.kit.agents import Item
from supervise.readers.kit.scribe import Scribe
from supervise.readers.sources.claude_code.lines import Attachment, ClaudeLine, Content, is_all_text, text_of
from supervise.readers.sources.claude_code.tags import MAIL, NOTIFICATIONS, letters, task_of
from supervise.record.steps import Compaction, Received

_FROM_THE_HARNESS = ("<system-reminder>", "<local-command-", "[Request interrupted")


class Arrivals:
    def __init__(self, steps: list[Item], scribe: Scribe) -> None:
        self._steps, self._scribe = steps, scribe
        self._notifications: set[int] = set()
        self._unsummarised: Compaction | None = None
        # It is written late, and again whenever the tools change.
        self.system_prompt: Received | None = None

    def compacted(self, line: ClaudeLine) -> None:
        self._unsummarised = self._scribe.compaction(line.timestamp)
        self._steps.append(self._unsummarised)

    def enqueued(self, notification: str) -> None:
        """It is news, even if an earlier one had the same words."""
        self._notifications.discard(hash(notification))

    def user(self, line: ClaudeLine, content: Content) -> None:
        compaction, self._unsummarised = self._unsummarised, None
        is_synthetic = line.is_compact_summary or line.is_synthetic
        if compaction and is_synthetic:
            compaction.said = self._scribe.compaction(compaction.at, text_of(content)).said
        else:
            self._add(line, content, "system" if is_synthetic or (line.is_meta and not line.origin) else "prompt")

    def attached(self, line: ClaudeLine, attachment: Attachment) -> None:
        if attachment.type == "queued_command":
            self._add(line, attachment.prompt, "prompt")
            return
        if attachment.system_prompt and not self.system_prompt:
            self.system_prompt = self._scribe.received(None, paragraphs(*attachment.system_prompt) or "", "system")
        for part in line.rendered or ():
            self._add(line, part.content, "system")

    def _add(self, line: ClaudeLine, content: Content, kind: Literal["system", "prompt"]) -> None:
        text, sender = text_of(content), None
        start = text.lstrip()
        if start.startswith(NOTIFICATIONS):
            if hash(start) in self._notifications:
                return
            self._notifications.add(hash(start))
            kind, sender = "prompt", task_of(text)
        elif start.startswith(MAIL):
            kind, sender = "prompt", next(letters(text))[0]
        elif start.startswith(_FROM_THE_HARNESS) and _ends_as_it_starts(start):
            kind = "system"
        if start:
            received = self._scribe.received(line.timestamp, text, kind, sender=sender, is_sized=is_all_text(content))
            self._steps.append(received)


def _ends_as_it_starts(text: str) -> bool:
    """A person's words may follow a reminder in the same message."""
    return text.rstrip().endswith((">", "]"))
