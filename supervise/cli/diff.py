"""`supervise diff`"""

from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.showing import open_page, print_document
from supervise.storage.pages import save_page


@click.command("diff", epilog=shared.examples("diff runs/task-1/old runs/task-1/new --open"))
@click.argument("a")
@click.argument("b")
@shared.together(shared.document_format, shared.opening, shared.run_reading)
def command(a: str, b: str, kind: str | None, opens: bool, **options: Any) -> None:
    """Show how run B differs from run A.

    A and B are each anything that `supervise report` takes, or a saved run-report.json. Options such as --prices apply
    to both. Nothing is written, except the page that --open shows.
    """
    from supervise.commands.diff import diff_runs

    shared.repeat_in_show_commands(options)
    diff = diff_runs(a, b, shared.settings_from(options, saves_results=False))
    print_document(diff, kind)
    if opens:
        from supervise.render.html import render_html

        open_page(save_page("diff", render_html(diff)))
