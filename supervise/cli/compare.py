"""`supervise compare`"""

import os
from typing import Any

import click

from supervise.cli import options as shared
from supervise.cli.gating import Gates
from supervise.cli.showing import open_page, print_document
from supervise.cli.streams import emit
from supervise.cli.typed import also_remember
from supervise.readers.stores import read_named
from supervise.storage.pages import save_page


@click.command(
    "compare", epilog=shared.examples("compare results --baseline solo", "compare old=monday.csv new=friday.csv")
)
@click.argument("sources", nargs=-1, required=True, metavar="[NAME=]SOURCE...")
@shared.baseline
@click.option(
    "--threshold",
    type=float,
    metavar="REWARD",
    help="Count an attempt as a success if its score is at least this. For scores that are not just 0 or 1.",
)
@click.option(
    "--attempts",
    type=click.IntRange(min=1),
    metavar="K",
    help="Give pass@k (any of k attempts succeeds) and pass^k (all of them do) up to this k.",
)
@click.option(
    "--expect",
    metavar="FILE",
    help="A list of the instances that every arm should have. A missing one counts as an attempt with no verdict.",
)
@shared.format_option("headline", "markdown", "json", "html", "csv", "latex")
@shared.together(shared.opening, shared.no_write, shared.quiet, shared.history_file)
@shared.together(shared.execution, shared.round_reading, shared.arm_gates)
def command(sources: tuple[str, ...], kind: str | None, opens: bool, quiet: bool, **options: Any) -> int:
    """Say whether one setup beats another, and at what price.

    Each setup that was tried is an arm, and each task is an instance. Every arm is compared with one of them, the
    baseline, on the instances that both have a verdict for. Without --baseline, that is the first source's first arm by
    name.

    A SOURCE is a folder of runs or its run-report-round.json; a table of results (CSV, TSV, JSON Lines, Parquet); a
    SWE-bench run report; a ledger whose rows have solo_resolved and sup_resolved; or history:N, for sweep N of
    `supervise history`. NAME=SOURCE puts all that SOURCE holds in one arm, called NAME.

    The format csv gives only the table of arms, and latex that and their differences.
    """
    how = {name: options.pop(name) for name in ("baseline", "threshold", "attempts", "history")}
    gates, expect = Gates(options, how["baseline"]), options.pop("expect")
    from supervise.commands.compare import CompareOptions, compare_sources

    settings, expected = shared.settings_from(options, quiet=quiet), []
    if expect:
        from supervise.readers.results.expected import expected_instances

        expected = expected_instances(read_named(expect), expect)
    named = [_named(source) for source in sources]
    settings = gates.protect(settings, [*(source for _, source in named), expect])
    result, origins = compare_sources(named, settings, CompareOptions(**how, expected=expected))
    also_remember(origins=origins)
    failed_gates = gates.check(result)
    if kind == "csv" and not quiet:
        from supervise.export.arms import arms_csv

        emit(arms_csv(result), kind)
    elif kind == "latex" and not quiet:
        from supervise.export.arms import arms_latex

        emit(arms_latex(result), kind)
    elif not quiet:
        print_document(result, kind, failed_gates)
    if opens:
        from supervise.render.html import render_html

        open_page(save_page("comparison", render_html(result)))
    return gates.exit_code()


def _named(argument: str) -> tuple[str | None, str]:
    """A path can have `=` in it too, as in `results/model=a.csv`."""
    name, equals, source = argument.partition("=")
    is_named = name and equals and "://" not in name and not os.path.exists(argument)
    return (name, os.path.expanduser(source)) if is_named else (None, argument)
