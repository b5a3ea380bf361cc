"""`supervise view`"""

import threading
from contextlib import suppress
from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.streams import emit, warn


@click.command("view", epilog=shared.examples("view", "view results --port 8000 --no-open"))
@click.argument("source", metavar="[SOURCE]", required=False)
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address, and open no browser.")
@shared.together(shared.no_write, shared.jobs, shared.round_reading)
def command(source: str | None, port: int, no_open: bool, **options: Any) -> None:
    """Browse, search and read runs in a browser.

    It shows this machine's sessions, or the runs in SOURCE, which is anything that `supervise round` takes. It prints
    its address, which works only on this machine, and runs until Ctrl-C.
    """
    from supervise.server.viewer.serving import serve

    def announce(address: str) -> None:
        emit(address + "\n")
        warn("Press Ctrl-C to stop.")
        if not no_open:
            # Some browsers are waited for until they are closed.
            threading.Thread(target=_open, args=(address,), daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(source, shared.settings_from(options, quiet=True), port, announce)


def _open(address: str) -> None:
    import webbrowser

    if not webbrowser.open(address):
        warn("No browser could be opened. Open the address above.")
