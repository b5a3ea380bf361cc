"""`supervise export`"""

from typing import Any

import click
from msgspec.structs import replace

from supervise.cli import options as shared
from supervise.cli.streams import on_terminal, warn


@click.command(
    "export",
    epilog=shared.examples(
        "export results --to csv --table workers -o workers.csv",
        "export results --to rollout -o rows.jsonl",
    ),
)
@click.argument("source", required=False)
@shared.last
@click.option(
    "--to",
    "kind",
    required=True,
    type=click.Choice(["rollout", "csv", "parquet", "sqlite", "perfetto", "otlp", "atif"]),
    help="The form to write.",
)
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="The file to write. For many runs as atif, a folder."
)
@click.option(
    "--table",
    type=click.Choice(["runs", "workers", "steps"]),
    help="For csv and parquet: which table to write. Default: runs.",
)
@click.option("--suite", metavar="NAME", help="For rollout: the name of the set of tasks.")
@click.option(
    "--split",
    metavar="NAME",
    help="For rollout: the data split, which is search (the default), dev, holdout or canary.",
)
@click.option(
    "--set",
    "given",
    multiple=True,
    metavar="KEY=VALUE",
    callback=shared.key_values,
    help="For rollout: another value for every row, such as seed=1 or experiment_id=a7. Repeatable.",
)
@click.option(
    "--mask-secrets/--keep-secrets",
    default=True,
    help="For rollout and atif: mask the secrets in transcripts (the default), or keep them as they were.",
)
@shared.together(shared.quiet, shared.execution, shared.run_reading)
def command(
    source: str | None, last: bool, kind: str, output: str, table: str | None, quiet: bool, **options: Any
) -> None:
    """Write a run or a round in a form that other tools read.

    SOURCE is anything that `supervise report` or `supervise round` takes.

    csv, parquet and sqlite are tables. perfetto is a timeline for the Perfetto viewer, and otlp is OpenTelemetry
    traces. rollout is a line of JSON for each agent, with its messages, outcome and cost. atif is the trajectory format
    that Harbor uses.

    rollout and atif hold whole transcripts, so only you can read a new file. Masking can miss a secret.
    """
    given, masks = options.pop("given"), options.pop("mask_secrets")
    for key in ("suite", "split"):
        if (value := options.pop(key)) is not None and given.setdefault(key, value) != value:
            raise click.UsageError(f"--{key} and --set {key} disagree.")
    from supervise.commands.export import write_export

    settings = replace(shared.settings_from(options, quiet=quiet), masks_transcripts=masks)
    write_export(shared.one_run(source, last, settings, quiet=quiet), output, settings, kind, table, given)
    if on_terminal() and not quiet:
        warn(f"Wrote {output}")
