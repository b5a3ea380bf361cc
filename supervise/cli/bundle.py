"""`supervise bundle`"""

from typing import Any

import click

from supervise.cli import options as shared


@click.command(
    "bundle", epilog=shared.examples("bundle --last -o session.json", "bundle runs/task-1/baseline -o run.json")
)
@click.argument("run", required=False)
@shared.last
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@shared.run_reading
def command(run: str | None, last: bool, output: str, **options: Any) -> None:
    """Save a run as one file that gives the same report anywhere.

    RUN is anything that `supervise report` takes. The file holds the run's logs and patches, or excerpts of a session's
    text, with secrets masked. Masking can miss some, so read the file before you share it, or give --no-text.
    """
    from supervise.commands.export import write_bundle

    settings = shared.settings_from(options)
    write_bundle(shared.one_run(run, last, settings), output, settings)
