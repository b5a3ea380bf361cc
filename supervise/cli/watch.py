"""`supervise watch`"""

import io
import math
import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from supervise.base.measured import Unavailable
from supervise.base.secrets import mask_path
from supervise.cli import options as shared
from supervise.cli.streams import emit, on_terminal, show_waiting, terminal, warn
from supervise.cli.waiting import NOTICE

if TYPE_CHECKING:
    from rich.text import Text

    from supervise.commands.watch import Look
    from supervise.render.kit.screen import Terminal

_UNIT_MS = {"s": 1000, "m": 60_000, "min": 60_000, "h": 3_600_000, "d": 86_400_000}
_PART = r"(\d{1,6}(?:\.\d+)?)(s|min|m|h|d)"
_ALARM = 3


def _duration(ctx: click.Context, param: click.Parameter, given: str | None) -> int | None:
    if given is None:
        return None
    ms = round(sum(float(count) * _UNIT_MS[unit] for count, unit in re.findall(_PART, given)))
    if not (ms and re.fullmatch(f"(?:{_PART})+", given)):
        raise click.BadParameter(f"expected a duration above zero, such as 90s, 10m or 1h30m, not {given!r}")
    return ms


def _amount(ctx: click.Context, param: click.Parameter, given: float | None) -> float | None:
    if given is not None and not 0 <= given < math.inf:
        raise click.BadParameter(f"expected dollars, zero or more, not {given}")
    return given


@click.command("watch", epilog=shared.examples("watch", "watch results --until-done --max-usd 50 --max-silence 10m"))
@click.argument("source", required=False)
@shared.last
@click.option(
    "--max-usd",
    type=float,
    callback=_amount,
    metavar="N",
    help="Exit with 3 once the known cost is above this many dollars, or tokens have no price.",
)
@click.option(
    "--max-silence",
    callback=_duration,
    metavar="TIME",
    help="Exit with 3 once a live agent has recorded nothing for this long, such as 90s or 10m.",
)
@click.option("--once", is_flag=True, help="Show how things stand now, and exit.")
@click.option("--until-done", is_flag=True, help="Exit when the run, or every run, has ended.")
@shared.format_option("json", default="a live screen on a terminal, else a line of JSON for each change")
@shared.together(shared.no_write, shared.baseline, shared.run_reading)
def command(source: str | None, once: bool, until_done: bool, kind: str | None, **options: Any) -> int:
    """Follow a run, a session or a round while it is going on.

    SOURCE is anything that `supervise report` or `supervise round` takes. Without it, the newest session is followed,
    as for `report --last`. It goes on until Ctrl-C or a limit is passed, and never stops an agent.
    """
    from supervise.commands.watch import WatchOptions, looks

    how = WatchOptions(until_done, options.pop("max_usd"), options.pop("max_silence"), options.pop("baseline"))
    is_last = options.pop("last")
    settings = shared.settings_from(options, quiet=True)
    show_waiting()
    source = shared.source_or_last(source, is_last, settings) or shared.latest_session(settings)
    seen: Iterator[Look] = islice(looks(source, settings, how), 1 if once else None)
    if how.max_usd is not None:
        seen = map(_noting_unknown_cost, seen)
    if kind or not on_terminal():
        last = _print_changes(seen, source, kind or "json")
    else:
        last = next(seen) if once else _show_live(seen, source)
        emit(_frame_text(last, source))
    for alarm in last.snapshot.alarms:
        warn(f"Alarm: {alarm}")
    return _ALARM if last.snapshot.alarms else 0


def _noting_unknown_cost(look: "Look") -> "Look":
    cost = look.snapshot.all_in_usd
    # Every live run's cost is a floor, so that is worth a note only at the end.
    if isinstance(cost, Unavailable) and not look.snapshot.alarms and (look.snapshot.ended or not cost.at_least):
        what = "checked only a floor" if cost.at_least else "has nothing to check while the cost is unknown"
        note = f"--max-usd {what}: {cost.unavailable}"
        look.snapshot = look.snapshot.model_copy(update={"notes": [*look.snapshot.notes, note]})
    return look


def _print_changes(seen: Iterator["Look"], source: str, kind: str) -> "Look":
    notes: list[str] = []
    for look in seen:
        if look.is_new:
            for note in look.snapshot.notes:
                if note not in notes:
                    warn(f"Note: {note}")
            notes = look.snapshot.notes
            text = look.snapshot.model_dump_json() if kind == "json" else _frame_text(look, source)
            if not emit(text + "\n", kind):
                break
    return look


def _frame(look: "Look", source: str, size: "Terminal") -> list["Text"]:
    from supervise.render.watch.terminal import round_frame, run_frame

    if look.snapshot.schema_id == "supervise.watch-round@1":
        return round_frame(look.snapshot, mask_path(source), size)
    assert look.report
    return run_frame(look.snapshot, look.report, size)


def _frame_text(look: "Look", source: str) -> str:
    from supervise.render.kit.screen import Screen

    size = terminal()
    screen = Screen(size)
    # The prompt takes a line.
    for line in _frame(look, source, size._replace(height=size.height - 1)):
        screen.line(line)
    return str(screen)


def _show_live(seen: Iterator["Look"], source: str) -> "Look":
    """On the terminal's second screen, so that neither a resize nor Ctrl-C leaves anything behind."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    from supervise.render.kit.screen import Terminal

    look = next(seen)
    NOTICE.stop()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="supervise.text")
    console = Console()
    with Live(console=console, screen=True, auto_refresh=False) as live:
        while True:
            # Left to itself, rich keeps to COLUMNS and LINES, which a resize does not change.
            if all(size := os.get_terminal_size(sys.stdout.fileno())):
                console.size = size
            lines = _frame(look, source, Terminal(*console.size, colour=True))
            live.update(Text("\n", no_wrap=True, overflow="ellipsis").join(lines), refresh=True)
            if (following := next(seen, None)) is None:
                return look
            look = following
