"""A diff on a terminal."""

from rich.text import Text

from supervise.base.measured import Unavailable
from supervise.base.text import duration, one_line
from supervise.documents.diff import Diff
from supervise.render.diff import cells as view
from supervise.render.diff.lanes import LANE_MARKS, longest_ms, tracks
from supervise.render.kit.legend import WHERE_ALL_ARE, WHOLE_TEXT
from supervise.render.kit.screen import FATE_COLOURS, Screen, Terminal, fitted

_FIGURES_SHOWN, _LANES_SHOWN, _ROWS_SHOWN = 8, 5, 6
_FATE = 10


def diff_summary(diff: Diff, terminal: Terminal) -> str:
    screen = Screen(terminal)
    screen.say(diff.summary, "bold")
    screen.say()
    for side in view.sides(diff):
        screen.line(Text(f"{side.letter} {side.name}", "bold"))
        screen.labelled([(Text(" "), side.sentence)])
    if (figures := view.figures_table(diff, _FIGURES_SHOWN)).rows:
        screen.say()
        screen.table(figures)
    screen.say()
    _timelines(diff, screen)
    if isinstance(diff.workers, Unavailable):
        screen.say(view.workers_note(diff))
    for _, table in view.tables(diff, _ROWS_SHOWN):
        screen.say()
        screen.table(table)
    screen.say()
    shown = screen.text
    screen.say(f"{view.CHANGES} --open shows more, on a page.", "dim")
    screen.legend(*(words for words in LANE_MARKS if words[0] in shown), view.UNDER if " › " in shown else "")
    for side in view.sides(diff):
        screen.command(f"{side.letter}. {WHOLE_TEXT}", side.show_command)
    return str(screen)


def _timelines(diff: Diff, screen: Screen) -> None:
    room = max(20, min(screen.width, 140) - _FATE - 2)
    names = min(room // 3, 30)
    bars = room - names
    if longest := longest_ms(diff):
        screen.line(Text(" " * (names + 1) + "0" + duration(longest).rjust(bars - 1), "dim"))
    for track in tracks(diff, _LANES_SHOWN):
        if not track.lanes:
            screen.line(Text(track.letter, "bold"), Text(one_line(f" {track.note}"), "dim"))
        for lane in track.lanes:
            name = "  " * min(lane.depth, 4) + lane.name if lane.depth else f"{track.letter} {lane.name}"
            colour = FATE_COLOURS.get(lane.fate, "")
            end = fitted(lane.fate if lane.depth else track.note, _FATE, colour)
            screen.line(
                fitted(name, names, "" if lane.depth else "bold"), " ", Text(lane.drawn(bars), colour), " ", end
            )
        if track.more:
            screen.say(f"  and {track.more:,} more: {WHERE_ALL_ARE}", "dim")
