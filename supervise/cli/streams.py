"""Data goes to standard output; warnings and progress go to standard error."""

import codecs
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

import click

from supervise.base.errors import SuperviseError, cause
from supervise.base.secrets import mask
from supervise.base.text import CONTROLS, one_line
from supervise.cli.waiting import NOTICE

if TYPE_CHECKING:
    from supervise.render.kit.screen import Terminal

_IN_ASCII = {
    **dict(zip("—–−·×…█▒◆├└│─✓✗◐", "---|x~#=*+`|-+x~", strict=True)),
    **dict.fromkeys("▏▎▍▌▋▊▉", "|"),
    "›": ">",
    "≥": ">=",
    "→": "->",
}
_FEW_RUNS = 20
_CONTROL = f"[{CONTROLS}]"


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_IN_ASCII.get(mark, "?") for mark in error.object[error.start : error.end]), error.end


def _json_escape(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return json.dumps(error.object[error.start : error.end])[1:-1], error.end


codecs.register_error("supervise.text", _stand_in)
codecs.register_error("supervise.json", _json_escape)


def without_controls(text: str, kind: str) -> str:
    """JSON and HTML spell them out. Plain text may have our own colours."""
    if kind == "json":
        return re.sub(_CONTROL, lambda found: f"\\u{ord(found[0]):04x}", text)
    if kind == "html":
        return re.sub(_CONTROL, lambda found: f"&#{ord(found[0])};", text)
    return re.sub(rf"(?!\x1b\[[\d;]*m){_CONTROL}" if kind == "text" else _CONTROL, " ", text)


def _write(stream: TextIO | None, text: str, kind: str) -> None:
    """Files and pipes get UTF-8. On a terminal that has not, JSON and HTML lose nothing, and text gets ASCII."""
    if stream is None:
        return
    encoding = codecs.lookup(stream.encoding or "ascii").name if stream.isatty() else "utf-8"
    if stream.isatty():
        text = without_controls(text, kind)
    if encoding != "utf-8" and kind in ("json", "html"):
        data = text.encode("ascii", "supervise.json" if kind == "json" else "xmlcharrefreplace")
    else:
        data = text.encode(encoding, "supervise.text")
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError:
        # Python would try the flush again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise


def emit(text: str, kind: str | None = None) -> bool:
    """False when the reader has gone."""
    NOTICE.stop()
    try:
        _write(sys.stdout, text, kind or "text")
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Gates still decide the exit code.
        return False
    except OSError as error:
        raise SuperviseError(f"Cannot write standard output: {cause(error)}") from None
    return True


def emit_paged(text: str, kind: str) -> None:
    """For a run's whole text. It has no control characters in a pipe either, which may well end at a terminal."""
    if kind == "json":
        text = without_controls(text, kind)
    if not on_terminal():
        emit(text, kind)
        return
    NOTICE.stop()
    # As git has it: colours are kept, and what fits on one screen is just printed.
    os.environ.setdefault("LESS", "FRX")
    encoding = sys.stdout.encoding or "ascii"
    fitting = text.encode(encoding, "supervise.json" if kind == "json" else "supervise.text").decode(encoding)
    click.echo_via_pager(fitting.removesuffix("\n"))


def warn(line: str) -> None:
    with NOTICE.paused(), suppress(OSError):
        _write(sys.stderr, one_line(mask(line)) + "\n", "text")


def on_terminal() -> bool:
    return sys.stdout is not None and sys.stdout.isatty()


def terminal() -> "Terminal":
    """Piped, it is wide enough that nothing is cut."""
    from supervise.render.kit.screen import Terminal

    if not on_terminal():
        return Terminal(400, 24, colour=False)
    width, height = shutil.get_terminal_size()
    is_plain = click.get_current_context().color is False or os.environ.get("NO_COLOR")
    return Terminal(max(width, 40), height, colour=not is_plain and os.environ.get("TERM") != "dumb")


def show_waiting() -> None:
    """From a second after now, until the command prints its result or ends."""
    NOTICE.start()
    click.get_current_context().call_on_close(NOTICE.stop)


@contextmanager
def progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    if total < _FEW_RUNS or sys.stderr is None or not sys.stderr.isatty():
        yield lambda count: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("Reading runs", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # With no refreshing thread, the workers can still be forked.
    with (
        NOTICE.paused(),
        Progress(
            *columns, console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False
        ) as bar,
    ):
        task = bar.add_task("", total=total)
        yield lambda count: bar.update(task, advance=count, refresh=True)
