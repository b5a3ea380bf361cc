"""A search's hits as text. Only our own lines start at the left edge, so none of a run's can pass for one."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from supervise.base.command_lines import show_command
from supervise.base.text import counted, one_line, printable_lines, shorten
from supervise.record.hits import Hit, RunHits, SearchEnd, Snippet
from supervise.render.conversation.terminal import styled

if TYPE_CHECKING:
    from supervise.render.kit.screen import Terminal

_BOLD, _DIM, _AGENT, _MATCH, _WARNING = "1", "2", "36", "1;31", "33"
_MARGIN = "    "


def hits_text(
    runs: Iterable[RunHits], end: SearchEnd, terminal: "Terminal | None", zone: tzinfo | None
) -> Iterator[str]:
    """A piece for each run. With no terminal, nothing is cut or coloured."""
    hits = found_in = 0
    for run in runs:
        hits, found_in = hits + len(run.hits), found_in + 1
        lines = [line for hit in run.hits for line in _hit(run, hit, terminal)]
        yield "\n".join([*_heading(run, terminal, zone), *lines, "", ""])
    yield f"{counted(hits, 'hit')} in {counted(found_in, 'run')}." if hits else "No hits."
    yield " There are more: raise --limit to see them.\n" if end.more else "\n"
    if words := not_searched_words(end):
        yield styled(words, _WARNING, terminal) + "\n"


def not_searched_words(end: SearchEnd) -> str | None:
    runs = counted(end.not_searched, "run")
    return f"Not fully searched: {runs} with text that is gone or unreadable." if end.not_searched else None


def _heading(run: RunHits, terminal: "Terminal | None", zone: tzinfo | None) -> Iterator[str]:
    when = datetime.fromtimestamp(run.last_at / 1000, zone).strftime("%Y-%m-%d %H:%M") if run.last_at else "no time"
    yield styled(_fitted(f"{when}  {run.title or run.run_ref}", terminal), _BOLD, terminal)
    if run.project:
        yield styled(_fitted(f"in {run.project}", terminal), _DIM, terminal)


def _hit(run: RunHits, hit: Hit, terminal: "Terminal | None") -> Iterator[str]:
    parts = shorten(hit.label, 40), None if hit.step is None else f"step {hit.step}", hit.tool or hit.kind
    yield "  " + styled(_fitted(" · ".join(filter(None, parts)), terminal), _AGENT, terminal)
    yield _MARGIN + _words(hit.snippet, terminal)
    # Never cut, so that it can be copied.
    yield _MARGIN + styled(show_command(run.run_ref, None if hit.is_root else hit.node_id, hit.step), _DIM, terminal)


def _fitted(text: str, terminal: "Terminal | None") -> str:
    return shorten(one_line(text), terminal.width - 2) if terminal else one_line(text)


def _words(snippet: Snippet, terminal: "Terminal | None") -> str:
    parts = snippet.before, snippet.match, snippet.after
    before, match, after = (printable_lines(re.sub(r"\s+", " ", part)) for part in parts)
    if terminal:
        from rich.cells import cell_len

        room = max(terminal.width - len(_MARGIN) - cell_len(match), 2)
        before = _cut(before[::-1], max(room // 2, room - cell_len(after)))[::-1]
        after = _cut(after, room - cell_len(before))
    return before + styled(match, _MATCH, terminal) + after


def _cut(text: str, columns: int) -> str:
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= columns else set_cell_size(text, columns - 1) + "…"
