"""One entry of a conversation, as the viewer draws it."""

import re
from typing import NamedTuple

from markupsafe import Markup

from supervise.base.text import duration, one_line, shorten
from supervise.record.conversation import Entry
from supervise.record.detail import PricedStep
from supervise.render.conversation.cells import EntryPart, argument_lines, harmless, parts_of, title_of
from supervise.render.conversation.edits import edit_in, line_style
from supervise.render.conversation.prose import prose
from supervise.render.run.steps import fold_steps

# A longer prompt, or a longer diff, starts folded.
_OPEN_CHARACTERS, _OPEN_DIFF_LINES = 6000, 40
_GIST_CHARACTERS = 200


class ShownPart(NamedTuple):
    kind: str
    text: str
    # A reply's Markdown.
    html: Markup | None = None
    # How many characters come after it, and their address.
    rest: int = 0
    rest_address: str | None = None

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Of a diff, each with its style."""
        return [(line_style(line), line) for line in self.text.split("\n")]

    @property
    def gist(self) -> str:
        return gist_of(self.text)


class EntryHeading(NamedTuple):
    title: str
    # What stands for its text while that is folded.
    gist: str
    # Such as "took 3s" and "12k in, 80 out".
    figures: list[str]
    # Such as "failed".
    ending: str
    cost: str


def gist_of(text: str) -> str:
    return shorten(one_line(text[: 2 * _GIST_CHARACTERS]), _GIST_CHARACTERS)


def size_shown(entry: Entry) -> int:
    """How many characters of a text come with the page."""
    return 20_000 if entry.kind in ("reply", "prompt") else 4000


def whole_parts(entry: Entry) -> list[EntryPart]:
    """An edit's arguments are a diff."""
    parts = parts_of(entry)
    if not (entry.input and (edit := edit_in(entry.input))):
        return parts
    given = [EntryPart("input", harmless(argument_lines(edit.others))), EntryPart("diff", harmless(edit.diff))]
    return [part for part in given if part.text] + [part for part in parts if part.kind != "input"]


def shown_part(entry: Entry, part: EntryPart, rest: int, rest_address: str) -> ShownPart:
    html = prose(part.text) if entry.kind == "reply" and part.kind == "text" else None
    return ShownPart(part.kind, part.text, html, rest, rest_address if rest else None)


def starts_open(entry: Entry, parts: list[ShownPart]) -> bool:
    if entry.kind == "tool":
        is_small_edit = any(part.kind == "diff" and part.text.count("\n") < _OPEN_DIFF_LINES for part in parts)
        return is_small_edit or entry.status == "error"
    if entry.kind == "prompt":
        return len(entry.text or "") <= _OPEN_CHARACTERS and not is_wrapped(entry)
    return entry.kind == "reply"


def is_wrapped(entry: Entry) -> bool:
    """Whether it begins as a harness's own messages do, such as `<task-notification>`."""
    return bool(re.match(r"\s*<[a-z]+-[a-z-]+>", entry.text or ""))


def heading_of(entry: Entry, step: PricedStep | None, parts: list[ShownPart], cwd: str | None) -> EntryHeading:
    gist = parts[0].gist if parts else ""
    if step is None:
        return EntryHeading(title_of(entry), gist, [], "failed" * (entry.status == "error"), "")
    (row,) = fold_steps([step], [], None)
    took = [] if step.duration_ms is None else [duration(step.duration_ms)]
    if entry.kind == "reply":
        title = title_of(entry) if parts else "Model call"
        return EntryHeading(title, gist, [*filter(None, [entry.name]), row.what, *took], row.ending, row.cost)
    styles = [style for part in parts if part.kind == "diff" and not part.rest for style, _ in part.lines]
    changed = [f"+{styles.count('added')} −{styles.count('removed')}"] if styles else []
    # Paths differ at their ends, which a narrow line would cut off.
    target = row.what.removeprefix(f"{cwd}/") if cwd else row.what
    return EntryHeading(title_of(entry), target or gist, changed + took, "" if row.status == "ok" else row.ending, "")
