"""Options that several commands share, each declared once."""

import os
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, TypeVar

import click
from msgspec.structs import replace

from supervise.base.times import zone_named
from supervise.cli.streams import progress_bar, show_waiting, warn
from supervise.cli.typed import also_remember
from supervise.commands.kit.outputs import Outputs
from supervise.commands.kit.settings import ExecutionOptions, Settings, resolve_settings
from supervise.readers.source import HARNESS_NAMES, built_in_sources, sources_with_options

Command = TypeVar("Command", bound=Callable[..., Any])
_DAYS_AGO = {"today": 0, "yesterday": 1}


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def format_option(*kinds: str, default: str | None = None) -> Callable[[Any], Any]:
    """Every command also takes `text`."""
    default = default or (
        "a summary on a terminal, else the headline (a few lines of key=value)" if "headline" in kinds else kinds[0]
    )
    return click.option(
        "--format",
        "kind",
        type=click.Choice([*kinds, "text"] if "text" not in kinds else kinds),
        callback=no_colour_for_text,
        help=f"What to print. text is what a terminal shows, without colour. Default: {default}.",
    )


def no_colour_for_text(ctx: click.Context, param: click.Parameter, kind: str | None) -> str | None:
    if kind == "text":
        ctx.color = False
    return kind


def examples(*commands: str) -> str:
    """For the end of a command's help. Click keeps the lines of a paragraph that opens with a backspace."""
    return f"\b\nExample{'s' * (len(commands) > 1)}:" + "".join(f"\n  supervise {command}" for command in commands)


def key_values(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for key, equals, value in (pair.partition("=") for pair in given):
        if not (key and equals) or pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"expected KEY=VALUE, each key once, not {key + equals + value!r}")
    return pairs


def moment(ctx: click.Context, param: click.Parameter, given: str | None) -> int | None:
    """A time in the zone of --timezone or the machine, or an age. A bare date is its start, but for --until its end."""
    if given is None:
        return None
    zone = zone_named(ctx.params.get("timezone"))
    if given in _DAYS_AGO:
        given = str(datetime.now(zone).date() - timedelta(days=_DAYS_AGO[given]))
    try:
        if age := re.fullmatch(r"(\d{1,5})([mhdw])", given):
            unit = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[age[2]]
            return round((datetime.now().astimezone() - timedelta(**{unit: int(age[1])})).timestamp() * 1000)
        whole_day = param.name == "until" and len(given) <= len("2000-01-01")
        time = datetime.fromisoformat(given) + timedelta(days=whole_day)
        return round(time.replace(tzinfo=time.tzinfo or zone).timestamp() * 1000) - whole_day
    except (ValueError, OverflowError):
        raise click.BadParameter(
            "expected a date (2026-07-01, today, yesterday), a time (2026-07-01T18:30) or an age (12h, 7d)"
        ) from None


def since(what: str) -> Callable[[Any], Any]:
    words = f"Only {what} since then: a date (2026-07-01, today), a time (2026-07-01T18:30) or an age (12h, 7d)."
    return click.option("--since", metavar="WHEN", callback=moment, help=words)


def until(what: str) -> Callable[[Any], Any]:
    words = f"Only {what} by then: a date, which includes its whole day, a time or an age."
    return click.option("--until", metavar="WHEN", callback=moment, help=words)


def limit(what: str, default: str, least: int = 1) -> Callable[[Any], Any]:
    words = f"List at most this many {what}. Default: {default}."
    return click.option("--limit", type=click.IntRange(min=least), metavar="N", help=words)


class TakesRun(click.Command):
    """Its help ends with what each source takes, which means importing them all."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_epilog(ctx, formatter)
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text("\b\nRUN can be:" + "".join(f"\n  {one.description}" for one in built_in_sources()))


harness = click.option("--harness", type=click.Choice(sorted(HARNESS_NAMES)), help="Only the sessions of this program.")
document_format = format_option("headline", "markdown", "json", "html")
cwd = click.option("--cwd", metavar="DIR", help="Only the sessions that ran in this folder or below it.")
timezone = click.option(
    "--timezone",
    metavar="ZONE",
    is_eager=True,
    help="The time zone of days and times, such as UTC or Asia/Tokyo. Default: this machine's.",
)
last = click.option(
    "--last", is_flag=True, help="Take the newest session of the current folder, or else of this machine."
)
worker = click.option(
    "--worker", metavar="ID", help="Only this agent. Give its id, its name or a part of either, or `supervisor`."
)
keep_secrets = click.option("--keep-secrets", is_flag=True, help="Do not mask the secrets in transcripts.")
no_write = click.option(
    "--no-write", is_flag=True, help="Write no report, and add nothing to the logbook or the cache."
)
force = click.option("--force", is_flag=True, help="Read every run again, even if it has not changed.")
quiet = click.option("--quiet", is_flag=True, help="Print nothing but errors.")
prices = click.option(
    "--prices",
    metavar="FILE",
    help="A TOML file of dollars per million tokens, which is used before the built-in prices.",
)
no_text = click.option(
    "--no-text",
    is_flag=True,
    help="Leave out the run's own text, such as tasks, answers and commands. Every figure stays.",
)
history_file = click.option(
    "--history", metavar="FILE", help="The history file. Default: $SUPERVISE_HISTORY, else .supervise/history.db."
)
baseline = click.option(
    "--baseline", metavar="ARM", help="The arm (a setup that was tried) to compare the others with."
)

reader = click.option(
    "--reader", metavar="NAME", help="Read the input as this format, in place of the one that is detected."
)
source_flags = together(
    *(
        click.option(flag.name, metavar=flag.metavar, is_flag=flag.metavar is None, help=flag.help)
        for source in sources_with_options()
        for flag in source.flags
    )
)
round_reading = together(
    reader,
    click.option(
        "--ledger",
        metavar="PATH",
        help="Verdicts for runs that have none: SWE-bench's logs folder or run report, a results table, or JSON Lines.",
    ),
    source_flags,
    prices,
    no_text,
)
run_reading = together(
    round_reading,
    click.option(
        "--ws", metavar="DIR", help="The folder that the supervisor worked in, if it is not ws/ in the run's folder."
    ),
    click.option("--patch", metavar="FILE", help="The patch that the run delivered, if it is not where the run says."),
    click.option(
        "--supervisor",
        metavar="ID",
        help="Which supervisor to read, if the run has several. Default: the last to start.",
    ),
    click.option("--session", metavar="ID", help="Which run to read, if the file holds several. Default: the newest."),
)
writing = together(
    click.option(
        "--report-dir",
        metavar="DIR",
        help="Write reports into this folder or bucket URL, and leave the input as it is.",
    ),
    no_write,
    click.option(
        "--html", is_flag=True, help="Also write the report as an HTML page. Once there, it is kept up to date."
    ),
    click.option("--log", metavar="FILE", help="Append the headline (a few lines of key=value) to this file."),
)
opening = click.option("--open", "opens", is_flag=True, help="Write an HTML page, and open it in a browser.")
jobs = click.option(
    "--jobs", type=click.IntRange(min=1), metavar="N", help="How many processes to use. Default: one for each core."
)
execution = together(
    jobs,
    click.option("--scheduler", metavar="ADDRESS", help="Read the runs on the Dask cluster whose scheduler is here."),
    force,
)
gates = together(
    click.option(
        "--require",
        multiple=True,
        metavar="'PATH OP VALUE'",
        help="Exit with 3 unless this is true of the JSON output. PATH names a field, and OP is one of == != < <= > "
        ">=. Repeatable.",
    ),
    click.option("--strict", is_flag=True, help="Exit with 3 if any finding is an error."),
    click.option("--junit", metavar="FILE", help="Write the results of checks such as --require as JUnit XML, for CI."),
)
arm_gates = together(
    gates,
    click.option(
        "--allow-ungraded",
        is_flag=True,
        help="Let --require and --fail-on-regression ignore attempts that have no verdict.",
    ),
    click.option(
        "--fail-on-regression",
        is_flag=True,
        help="Exit with 3 if an arm is worse than --baseline, or would be had it failed the attempts that have no "
        "verdict.",
    ),
)


def take_outputs(options: dict[str, Any]) -> Outputs:
    """Takes the `writing` and `opening` options out of `options`."""
    no_write, report_dir, html, log = map(options.pop, ("no_write", "report_dir", "html", "log"))
    if no_write and report_dir:
        raise click.UsageError("Give --no-write or --report-dir, not both.")
    return Outputs(writes=not no_write, report_dir=report_dir, html=html, log=log, opens=options.pop("opens", False))


def latest_session(settings: Settings, *, quiet: bool = False) -> str:
    """What --last stands for. The user is told which session that is."""
    from supervise.commands.sessions import last_session

    run, which = last_session(settings)
    also_remember(source=run)
    if not quiet:
        warn(which)
    return run


def source_or_last(source: str | None, last: bool, settings: Settings, *, quiet: bool = False) -> str | None:
    if source is not None and last:
        raise click.UsageError("Give SOURCE or --last, not both.")
    return latest_session(settings, quiet=quiet) if last else source


def one_run(run: str | None, last: bool, settings: Settings, *, quiet: bool = False) -> str:
    if (run is None) != last:
        raise click.UsageError("Give either RUN (a file, a folder or a session's id) or --last.")
    return latest_session(settings, quiet=quiet) if run is None else run


def settings_from(options: dict[str, Any], *, quiet: bool = False, saves_results: bool = True) -> Settings:
    """From the options on how to read and work, which are all that is left in `options`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    jobs, scheduler, force = (options.pop(name, None) for name in ("jobs", "scheduler", "force"))
    saves_results = not options.pop("no_write", False) and saves_results
    masks = not options.pop("keep_secrets", False)
    progress = None if quiet else progress_bar
    if not quiet:
        show_waiting()
    execution = ExecutionOptions(
        jobs or cores, scheduler, bool(force), saves_results, saves_results, progress, warn=warn
    )
    return replace(resolve_settings(options, execution), masks_transcripts=masks)


session_filters = together(since("the sessions active"), until("the sessions that had started"), harness, cwd)
spend_filters = together(since("the model calls made"), until("the model calls made"), harness, cwd, timezone)
