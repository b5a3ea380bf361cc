"""A round or a comparison, for a terminal."""

from rich.text import Text

from supervise.base.command_lines import on_same_source, typed
from supervise.base.findings import is_shown
from supervise.base.measured import or_none
from supervise.base.text import listed
from supervise.documents.comparison import Arm, Comparison, Comparisons
from supervise.documents.rollup import Rollup
from supervise.render.kit.legend import WHAT_IT_BOUGHT
from supervise.render.kit.screen import Screen, Terminal, without_blank
from supervise.render.kit.sentences import round_opening, verdict_sentences
from supervise.render.profile.comparison import cause_tables
from supervise.render.round import cells as view
from supervise.render.round.behaviour import NOT_CAUSE, associations_table, behaviour_tables
from supervise.render.round.failures import failures, suspects
from supervise.render.usage import sessions_cells as sessions_view
from supervise.render.usage.names import cut_apart

_ON_THE_PAGE = "--open shows all"
_ARM_HEADING = 15
_CHANGES_SHOWN = 8
_FINDINGS_SHOWN = 5
_SESSIONS_SHOWN = _PROJECTS_SHOWN = 6
_SHORT_HEADINGS = {"Success rate": "Success", "Cost per attempt": "$/attempt", "Cost per success": "$/success"}


def round_summary(rollup: Rollup, terminal: Terminal) -> str:
    if sessions_view.holds_only_sessions(rollup):
        return _sessions_summary(rollup, terminal)
    screen = Screen(terminal)
    if rollup.title:
        screen.say(rollup.title, "bold")
    for sentence in round_opening(rollup):
        screen.say(sentence, "bold")
    _opening(screen, rollup.arms)
    _arms(screen, rollup.arms, rollup.comparisons)
    for table in behaviour_tables(rollup.arms, rollup.comparisons):
        screen.say()
        screen.table(table)
    _causes(screen, rollup.arms, rollup.comparisons)
    _findings(screen, rollup.arms)
    screen.say()
    figures = [
        f"{label.text.lower()} {value.text}" + f" ({covers.text})" * (covers.text != view.ALL_RUNS)
        for label, covers, value in view.totals_table(rollup).rows
        if label.text in ("Workers spawned", "Steers", "Most at once", "Mean utilization", "Mean idle share")
    ]
    if figures:
        screen.say(f"Over the round: {', '.join(figures)}.")
    screen.legend()
    if typed().source:
        screen.command("Each run, the costliest first:", on_same_source("runs", "--sort", "cost"))
        if len(rollup.arms) > 1 and not rollup.comparisons:
            screen.command("Test the arms against each other:", on_same_source("compare"))
    return str(screen)


def _sessions_summary(rollup: Rollup, terminal: Terminal) -> str:
    screen, section = Screen(terminal), sessions_view.sessions_section(rollup, _PROJECTS_SHOWN)
    for sentence in filter(None, (rollup.title, *section["sentences"])):
        screen.say(sentence, "bold")
    screen.say()
    screen.table(section["projects"])
    screen.say()
    screen.table(sessions_view.sessions_table(rollup, _SESSIONS_SHOWN), if_wide=("Avoidable", "Time", "Workers"))
    if section["leftovers"]:
        screen.say(section["leftovers"], "dim")
    screen.say()
    if findings := [f"{code.text} ({count.text})" for code, count in section["findings"].rows]:
        screen.labelled([(Text("findings", "dim"), listed(findings, _FINDINGS_SHOWN, _ON_THE_PAGE))])
    screen.say("Times are in UTC.", "dim")
    screen.legend()
    if typed().source:
        screen.command("The cost by project:", on_same_source("usage", "--by", "project"))
        screen.command(WHAT_IT_BOUGHT, on_same_source("profile"))
    return str(screen)


def comparison_summary(result: Comparisons, terminal: Terminal) -> str:
    screen = Screen(terminal)
    for sentence in verdict_sentences(result.arms, result.comparisons):
        screen.say(sentence, "bold")
    _opening(screen, result.arms)
    _arms(screen, result.arms, result.comparisons)
    if (repeats := view.repeats_table(result.arms)).rows:
        screen.say()
        screen.table(repeats)
        screen.say(view.REPEATS_TERMS, "dim")
    for table in (*behaviour_tables(result.arms, result.comparisons), view.changes_table(result, _CHANGES_SHOWN)):
        if table.rows:
            screen.say()
            screen.table(table)
    _causes(screen, result.arms, result.comparisons)
    _findings(screen, result.arms)
    _associations(screen, result)
    for note in result.notes:
        screen.say(note, "dim")
    screen.legend()
    return str(screen)


def _opening(screen: Screen, arms: dict[str, Arm]) -> None:
    for doubted in suspects(arms):
        screen.say(doubted.sentence, "yellow")
        for command in doubted.commands:
            screen.command("List them:", command)
    if (failed := failures(arms)).rows:
        screen.say()
        table = failed.table
        if not screen.fits(table):
            short = cut_apart(table.header[2:], _ARM_HEADING)
            table.header[2:] = [short[name] for name in table.header[2:]]
        screen.table(table, keeps_whole=True)
        for command in failed.commands:
            screen.command("List them:", command)


def _arms(screen: Screen, arms: dict[str, Arm], comparisons: list[Comparison]) -> None:
    table = without_blank(view.arms_table(arms), "Ungraded")
    table.header = [_SHORT_HEADINGS.get(name, name) for name in table.header]
    screen.say()
    screen.table(table, if_wide=("Tokens per attempt", "Time per attempt"), keeps_whole=True)
    if comparisons:
        screen.say()
        screen.table(view.comparisons_table(comparisons), keeps_whole=True)
        screen.say(view.COMPARISON_TERMS, "dim")
    if cautions := view.cautions(arms, comparisons):
        screen.say()
        screen.labelled([(Text("note", "yellow"), caution) for caution in cautions])


def _causes(screen: Screen, arms: dict[str, Arm], comparisons: list[Comparison]) -> None:
    for table, note in cause_tables(arms, comparisons):
        screen.say()
        screen.table(table)
        screen.say(note, "dim")


def _associations(screen: Screen, result: Comparisons) -> None:
    table = associations_table(result.by_finding)
    if table.rows:
        table.rows, table.more = table.rows[:_FINDINGS_SHOWN], len(table.rows[_FINDINGS_SHOWN:])
        screen.say()
        screen.table(table)
        screen.say(NOT_CAUSE, "dim")


def _most_frequent(counts: dict[str, int]) -> str:
    return listed([f"{kind} ({count:,})" for kind, count in counts.items()], 3, _ON_THE_PAGE)


def _findings(screen: Screen, arms: dict[str, Arm]) -> None:
    rows = [
        (Text("findings", "dim"), f"{name}: {_most_frequent(counts)}")
        for name, arm in arms.items()
        if (counts := {kind: runs for kind, runs in (or_none(arm.findings) or {}).items() if is_shown(kind)})
    ]
    if rows:
        screen.say()
        screen.labelled(rows)
