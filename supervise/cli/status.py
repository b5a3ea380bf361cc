"""`supervise status`"""

import click

from supervise.base.command_lines import on_same_source
from supervise.base.text import listed, one_line
from supervise.cli import options as shared
from supervise.cli.showing import print_document
from supervise.cli.streams import emit
from supervise.render.kit.legend import WHERE_ALL_ARE


@click.command("status", epilog=shared.examples("status results"))
@click.argument("out", metavar="FOLDER")
@click.option("--report-dir", metavar="DIR", help="The --report-dir that was given to `supervise round`, if any.")
@shared.format_option("headline", "json")
def command(out: str, report_dir: str | None, kind: str | None) -> None:
    """Show a round's saved summary, and what has changed since.

    FOLDER is one that `supervise round` has reported on. This lists the runs that are new, changed or gone since then.
    It reads no run in full, and writes nothing.
    """
    from supervise.commands.status import status_of

    status = status_of(out, report_dir, shared.settings_from({}))
    if kind == "json":
        emit(status.to_json().decode(), kind)
        return
    print_document(status.rollup, kind)
    groups = {
        "new": status.new,
        "changed": status.changed,
        "gone": status.gone,
        "with no saved result to check": status.unchecked,
    }
    lines = [
        f"{len(runs):,} {what}: {listed(['/'.join(run.split('/')[-4:]) for run in runs], 5, WHERE_ALL_ARE)}"
        for what, runs in groups.items()
        if runs
    ]
    closing = f"To bring the rollup up to date: {on_same_source('round')}" if lines else "The rollup is up to date."
    emit("".join(one_line(line) + "\n" for line in [*lines, closing]))
