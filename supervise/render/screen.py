"""Lines and tables for a terminal, through rich. All text goes in as `Text`, so none is ever read as markup."""

import io
from typing import NamedTuple

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from supervise.render.values import Table
from supervise.text import one_line

_WIDE_FROM = 110


class Terminal(NamedTuple):
    width: int
    height: int
    colour: bool


class Screen:
    def __init__(self, terminal: Terminal) -> None:
        self.width, self.height = terminal.width, terminal.height
        self._page = io.StringIO()
        self._console = Console(
            file=self._page,
            width=terminal.width,
            height=terminal.height,
            force_terminal=terminal.colour,
            color_system="standard" if terminal.colour else None,
        )

    def __str__(self) -> str:
        return "".join(line.rstrip() + "\n" for line in self._page.getvalue().splitlines())

    @property
    def lines_used(self) -> int:
        return self._page.getvalue().count("\n")

    def say(self, text: str = "", style: str = "") -> None:
        """Wrapped."""
        self._console.print(Text(one_line(text), style))

    def line(self, *parts: Text) -> None:
        """Cut off at the edge."""
        self._console.print(Text.assemble(*parts), no_wrap=True, overflow="ellipsis")

    def labelled(self, rows: list[tuple[Text, str]]) -> None:
        """Each text wrapped beside its label."""
        grid = RichTable.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for label, text in rows:
            grid.add_row(label, Text(one_line(text)))
        self._console.print(grid)

    def table(self, table: Table, *, flexible: int = 0, if_wide: tuple[str, ...] = ()) -> None:
        """Headers wrap, and then the column `flexible` is cut, before any number is."""
        if self.width < _WIDE_FROM:
            table = table.without(if_wide)
        texts = [[one_line(cell.text) for cell in row] for row in table.rows]
        widths = [
            max(Text(text).cell_len for text in (*one_line(name).split(" "), *(row[at] for row in texts)))
            for at, name in enumerate(table.header)
        ]
        for at, name in enumerate(table.header):
            wanted = Text(name).cell_len if len(name) <= 12 else len(name) // 2 + 3
            widths[at] += max(0, min(wanted - widths[at], self.width - sum(widths) - 2 * len(widths)))
        gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= self.width or flexible else 1
        widths[flexible] = max(
            min(widths[flexible], 8), widths[flexible] - max(0, sum(widths) + gap * (len(widths) - 1) - self.width)
        )
        drawn = RichTable(box=None, padding=(0, gap, 0, 0), pad_edge=False, header_style="dim")
        for at, name in enumerate(table.header):
            drawn.add_column(
                Text(one_line(name)), justify="left" if at < table.first_number else "right", width=widths[at]
            )
        for row, cells in zip(texts, table.rows, strict=True):
            styles = ["dim" if cell.is_unknown else "" for cell in cells]
            drawn.add_row(
                *(Text(text, style, no_wrap=True, overflow="ellipsis") for text, style in zip(row, styles, strict=True))
            )
        self._console.print(drawn)
        if table.more:
            self.say(f"and {table.more:,} more", "dim")


def fitted(text: str, width: int, style: str = "", *, right: bool = False) -> Text:
    """Exactly this wide."""
    piece = Text(one_line(text), style)
    piece.truncate(width, overflow="ellipsis")
    piece.align("right" if right else "left", width)
    return piece
