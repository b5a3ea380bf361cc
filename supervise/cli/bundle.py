"""`supervise bundle`"""

from typing import Any

import click

from supervise.cli import options as shared


@click.command("bundle")
@click.argument("run")
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@shared.run_reading
def command(run: str, output: str, **options: Any) -> None:
    """Save a run as one file that gives the same report anywhere.

    It holds the run's logs and patches, or excerpts of a session's text. Read it before you share it.
    """
    from supervise.bundle_file import dump_bundle
    from supervise.files import refuse_to_replace, save
    from supervise.loading import load
    from supervise.reporting import self_contained
    from supervise.settings import all_cores, settle

    refuse_to_replace(run, output)
    settings = settle(options, jobs=all_cores())
    save(output, dump_bundle(self_contained(load(run, settings).bundle, settings)))
