"""A profile on one screen, with the answer first."""

from rich.cells import cell_len
from rich.text import Text

from supervise.base.text import path_end, shorten
from supervise.documents.profile import Profile
from supervise.render.kit.screen import Screen, Terminal, bar, fitted
from supervise.render.profile.cells import CauseCells, PieceCells, ProfileCells, profile_cells

_SHOWN, _FEWEST = 5, 3
_NARROWEST_BAR, _WIDEST_BAR = 8, 40
_LEAST_FOR_A_PIECE = 20


def profile_summary(profile: Profile, command: str, terminal: Terminal) -> str:
    """A short screen loses some pieces, and then the blank lines."""
    cells = profile_cells(profile, command, _SHOWN)
    for pieces, is_spaced in ((_SHOWN, True), (_FEWEST, True), (_FEWEST, False)):
        screen = Screen(terminal)
        _draw(screen, cells._replace(pieces=cells.pieces[:pieces]), is_spaced=is_spaced)
        if screen.lines_used < terminal.height:
            break
    return str(screen)


def _draw(screen: Screen, cells: ProfileCells, *, is_spaced: bool) -> None:
    def space() -> None:
        if is_spaced:
            screen.say()

    screen.say(" ".join(filter(None, (cells.answer, cells.advice))), "bold")
    if cells.causes:
        space()
        _causes(screen, cells.causes)
    tools = ", ".join(f"{shorten(row[0].text, 40)} {row[-1].text}" for row in cells.tools.rows)
    others = [sentence for sentence in cells.what_ifs if sentence != cells.advice]
    what_ifs = " ".join([cells.assumption, *others]) if cells.what_ifs else None
    rows = (("By tool:", tools), ("Delegation:", cells.delegation), ("What if?", what_ifs))
    if labelled := [(Text(label, "dim"), text) for label, text in rows if text]:
        space()
        screen.labelled(labelled)
    if cells.pieces:
        space()
        screen.say("The costliest pieces, paid for again by each call that carried them:", "dim")
        _pieces(screen, cells.pieces)
    if cells.causes or cells.what_ifs:
        space()
    _closing(screen, cells)


def _causes(screen: Screen, causes: list[CauseCells]) -> None:
    """Several small ones share a line."""
    small = [f"{one.name.lower()} {one.cost}" for one in causes if one.is_small]
    _bars(screen, [one for one in causes if not one.is_small or len(small) == 1])
    if len(small) > 1:
        screen.say(f"Under 1%: {', '.join(small)}.", "dim")


def _bars(screen: Screen, causes: list[CauseCells]) -> None:
    name, cost, share = (max(len(getattr(one, part)) for one in causes) for part in ("name", "cost", "share"))
    room = screen.width - name - cost - share - 6
    beside = room - 2 - max(len(one.meaning) for one in causes)
    width = min(_WIDEST_BAR, beside if beside >= _NARROWEST_BAR else room)
    for one in causes:
        screen.line(
            f"{one.name:{name}}  {one.cost:>{cost}}  {one.share:>{share}}  ",
            Text(bar(one.length, width), "blue"),
            Text(f"  {one.meaning}" if beside >= _NARROWEST_BAR else "", "dim"),
        )


def _pieces(screen: Screen, pieces: list[PieceCells]) -> None:
    """A piece takes two lines where one would cut too much."""
    places = [f"{shorten(one.agent, max(10, screen.width // 6))}, step {one.step}" for one in pieces]
    cost, size = max(len(one.cost) for one in pieces), max(len(one.size) for one in pieces)
    place_width = max(map(cell_len, places))
    room = screen.width - cost - size - place_width - 6
    longest = max(cell_len(one.what) for one in pieces)
    is_one_line = room >= min(longest, _LEAST_FOR_A_PIECE)
    width = min(longest, room if is_one_line else screen.width - cost - 2)
    for one, place in zip(pieces, places, strict=True):
        start = f"{one.cost:>{cost}}  ", fitted(_what(one, width), width)
        if is_one_line:
            screen.line(*start, Text(f"  {one.size:>{size}}  ", "dim"), fitted(place, cell_len(place), "dim"))
        else:
            screen.line(*start)
            screen.line(" " * (cost + 2), fitted(f"{one.size}, {one.where}", screen.width - cost - 2, "dim"))


def _what(piece: PieceCells, width: int) -> str:
    """A path that is too long keeps its file name."""
    if cell_len(piece.what) <= width or not piece.target:
        return piece.what
    kind = shorten(piece.kind, max(8, width // 2))
    return f"{kind} {shorten(path_end(piece.target), max(2, width - cell_len(kind) - 1))}"


def _closing(screen: Screen, cells: ProfileCells) -> None:
    way = cells.pieces[0].way if cells.pieces else None
    for note in cells.notes:
        screen.say(note, "yellow")
    screen.legend()
    if way:
        screen.command("The costliest piece:", way.command)
    if cells.replay:
        screen.command(*cells.replay)
