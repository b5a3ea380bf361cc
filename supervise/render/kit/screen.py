"""Lines and tables for a terminal, through rich. All text goes in as `Text`, so none is ever read as markup."""

import io
import re
import textwrap
from typing import Literal, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table
from rich.text import Text

from supervise.base.text import one_line, shorten
from supervise.render.kit.legend import marks_in
from supervise.render.kit.values import TextTable

_WIDE_FROM = 110
_NARROWEST = 8
_BLANK = {"", "0", "n/a", "first"}
_EIGHTHS = " ▏▎▍▌▋▊▉"
_COLOUR_CODE = r"\x1b\[[\d;]*m"
FATE_COLOURS = {
    "passed": "green",
    "done": "green",
    "rejected": "yellow",
    "failed": "red",
    "cancelled": "magenta",
    "stuck": "red",
}


class Terminal(NamedTuple):
    width: int
    height: int
    colour: bool


class Screen:
    def __init__(self, terminal: Terminal) -> None:
        self.width = terminal.width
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
        """A command may run over the edge."""
        return sum(max(1, -(-cell_len(line.rstrip()) // self.width)) for line in self.text.splitlines())

    def say(self, text: str = "", style: str = "") -> None:
        """Wrapped."""
        self._console.print(Text(one_line(text), style))

    def line(self, *parts: Text | str) -> None:
        """Cut off at the edge."""
        self._console.print(Text.assemble(*parts), no_wrap=True, overflow="ellipsis")

    def command(self, words: str, command: str) -> None:
        """Never wrapped or cut, so that it can be copied."""
        self.block(Text(f"{words} {command}\n", "dim"))

    def block(self, lines: Text) -> None:
        """Lines that fit already. Thousands print far faster this way than one by one."""
        self._console.print(lines, end="", soft_wrap=True)

    def indented(self, text: str, indent: int) -> str:
        """Wrapped, for a block."""
        lines = textwrap.wrap(one_line(text), max(_NARROWEST, self.width - indent))
        return "".join(f"{' ' * indent}{line}\n" for line in lines)

    def labelled(self, rows: list[tuple[Text, str]]) -> None:
        """Each text wrapped beside its label."""
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        for label, text in rows:
            grid.add_row(label, Text(one_line(text)))
        self._console.print(grid)

    @property
    def text(self) -> str:
        """Without colour."""
        return re.sub(_COLOUR_CODE, "", self._page.getvalue())

    def legend(self, *own: str, beside: str = "", hint: str = "") -> None:
        """Explains the marks on this screen and in the text `beside` it. `own` are those that only it knows of."""
        lines: list[str] = []
        for entry in filter(None, (*own, *marks_in(beside + self.text), hint)):
            if lines and cell_len(lines[-1]) + 2 + cell_len(entry) <= self.width:
                lines[-1] += f"  {entry}"
            else:
                lines.append(entry)
        for line in lines:
            self.say(line, "dim")

    def table(
        self, table: TextTable, *, flexible: int = 0, if_wide: tuple[str, ...] = (), keeps_whole: bool = False
    ) -> None:
        """Headers wrap, then the column `flexible` is cut, then columns go on below. No number is ever cut.

        `keeps_whole` is for names that may differ only at their end: the rest of such a row goes on the next line.
        """
        uncut = flexible if keeps_whole else None
        if self.width < _WIDE_FROM:
            table = table.without(if_wide)
        widths, gap = self._layout(table, flexible)
        columns = [0]
        for at in range(1, len(widths)):
            if len(columns) > 1 and sum(widths[shown] + gap for shown in columns) + widths[at] > self.width:
                self._draw(table, {shown: widths[shown] for shown in columns}, gap, uncut)
                self.say()
                columns = [0]
            columns.append(at)
        self._draw(table, {shown: widths[shown] for shown in columns}, gap, uncut)
        if table.more:
            self.say(f"and {table.more_words}", "dim")

    def fits(self, table: TextTable) -> bool:
        """Whether no cell needs to be cut."""
        return sum(_least_widths(table)) + len(table.header) - 1 <= self.width

    def _layout(self, table: TextTable, flexible: int) -> tuple[list[int], int]:
        """The width of each column, and the gap between them."""
        widths = _least_widths(table)
        for at, name in enumerate(table.header):
            wanted = cell_len(name) if len(name) <= 12 else len(name) // 2 + 3
            widths[at] += max(0, min(wanted - widths[at], self.width - sum(widths) - 2 * len(widths)))
        gap = 2 if sum(widths) + 2 * (len(widths) - 1) <= self.width or flexible else 1
        excess = sum(widths) + gap * (len(widths) - 1) - self.width
        if excess > 0:
            is_enough = widths[flexible] - excess >= _NARROWEST
            widths[flexible] = widths[flexible] - excess if is_enough else min(widths[flexible], self.width // 3)
        return widths, gap

    def _draw(self, table: TextTable, widths: dict[int, int], gap: int, uncut: int | None) -> None:
        """Only the header is a rich table, which takes half a second for a thousand rows."""
        header = Table(box=None, padding=(0, gap, 0, 0), pad_edge=False, header_style="dim")
        for at, width in widths.items():
            justify: Literal["left", "right"] = "left" if at < table.first_number else "right"
            header.add_column(Text(one_line(table.header[at])), justify=justify, width=width)
        self._console.print(header)
        body = Text()
        for row in table.rows:
            end = -gap
            for at, width in widths.items():
                text, end = _padded(row[at].text, width, right=at >= table.first_number), end + gap + width
                if at == uncut and cell_len(whole := one_line(row[at].text)) > width:
                    text = f"{whole}\n{' ' * end}"
                body.append(" " * gap * bool(at) + text, "dim" if row[at].is_unknown else None)
            body.append("\n")
        self.block(body)


def _least_widths(table: TextTable) -> list[int]:
    return [
        max(map(cell_len, (*one_line(name).split(" "), *(one_line(row[at].text) for row in table.rows))))
        for at, name in enumerate(table.header)
    ]


def _padded(text: str, width: int, *, right: bool) -> str:
    text = one_line(text)
    room = width - cell_len(text)
    if room < 0:
        shorter = shorten(text, width)
        return shorter if cell_len(shorter) == width else set_cell_size(text, width - 1) + "…"
    return " " * room + text if right else text + " " * room


def without_blank(table: TextTable, *names: str) -> TextTable:
    """Leaves out those of these columns that say nothing in any row."""
    columns = {name: {row[at].text for row in table.rows} for at, name in enumerate(table.header)}
    return table.without(tuple(name for name in names if columns.get(name, set()) <= _BLANK))


def fitted(text: str, width: int, style: str = "", *, right: bool = False) -> Text:
    """Exactly this wide."""
    return Text(_padded(text, width, right=right), style)


def bar(share: float, width: int) -> str:
    """Padded to the width, which a share of 1 fills."""
    whole, eighths = divmod(round(8 * width * share), 8)
    return ("█" * whole + _EIGHTHS[eighths].strip()).ljust(width)
