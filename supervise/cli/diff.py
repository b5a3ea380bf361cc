"""`supervise diff`"""

from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.showing import open_page, print_document


@click.command("diff", epilog=shared.examples("diff runs/task-1/old runs/task-1/new --open"))
@click.argument("a")
@click.argument("b")
@shared.together(shared.document_format, shared.opening, shared.run_reading)
def command(a: str, b: str, kind: str | None, opens: bool, **options: Any) -> None:
    """Show how run B differs from run A.

    A and B are each anything that `supervise report` takes, or a saved run-report.json. Options such as --prices apply
    to both. Nothing is written, except the pages that --open shows.
    """
    from supervise.commands.diff import diff_runs, diff_with_pages

    settings = shared.settings_from(options, saves_results=False)
    if not opens:
        print_document(diff_runs(a, b, settings), kind)
        return
    diff, page = diff_with_pages(a, b, settings)
    print_document(diff, kind)
    open_page(page)
