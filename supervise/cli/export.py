"""`supervise export`"""

from typing import Any

import click
from msgspec.structs import replace

from supervise.cli import options as shared
from supervise.cli.streams import on_terminal, warn


@click.command("export")
@click.argument("source")
@click.option(
    "--to",
    "kind",
    required=True,
    type=click.Choice(["rollout", "csv", "parquet", "sqlite", "perfetto", "otlp", "atif"]),
    help="The form to write.",
)
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write; a folder for a round as atif.")
@click.option("--table", type=click.Choice(["runs", "workers", "steps"]), help="For csv and parquet. Default: runs.")
@click.option("--suite", metavar="NAME", help="For rollout rows: the task's suite.")
@click.option("--split", metavar="NAME", help="For rollout rows: search (the default), dev, holdout or canary.")
@click.option(
    "--set",
    "given",
    multiple=True,
    metavar="KEY=VALUE",
    callback=shared.key_values,
    help="Any other option of rollout rows.",
)
@click.option("--mask-secrets", is_flag=True, help="For rollout rows and atif: mask secrets in the transcripts too.")
@shared.together(shared.quiet, shared.execution, shared.run_reading)
def command(source: str, kind: str, output: str, table: str | None, quiet: bool, **options: Any) -> None:
    """Write a run or a round as rollout rows, ATIF, tables or a trace.

    SOURCE is whatever `report` or `round` takes. Rollout rows and ATIF hold whole transcripts,
    with their secrets unless you give --mask-secrets.
    """
    given, masks = options.pop("given"), options.pop("mask_secrets")
    for key in ("suite", "split"):
        if (value := options.pop(key)) is not None and given.setdefault(key, value) != value:
            raise click.UsageError(f"--{key} and --set {key} disagree.")
    from supervise.pipeline.export import write_export

    settings = replace(shared.settings_from(options, quiet=quiet), masks_transcripts=masks)
    write_export(source, output, settings, kind, table, given)
    if on_terminal() and not quiet:
        warn(f"Wrote {output}")
