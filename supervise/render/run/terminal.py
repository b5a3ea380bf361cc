"""A run on one screen."""

from rich.text import Text

from supervise.base.command_lines import profile_command, show_command
from supervise.base.measured import Unavailable, known_part, or_none
from supervise.base.text import counted, one_line, shorten
from supervise.documents.report import Report
from supervise.documents.rows import Finding, Timeline, WorkerRow
from supervise.render.kit.findings import shown_findings, step_command
from supervise.render.kit.lanes import Scale, branches
from supervise.render.kit.legend import WHAT_IT_BOUGHT, WHOLE_TEXT
from supervise.render.kit.screen import FATE_COLOURS, Screen, Terminal, fitted
from supervise.render.kit.sentences import run_sentence, run_title
from supervise.render.kit.values import NOT_RECORDED, UNAVAILABLE, figure
from supervise.render.run import cells as view
from supervise.render.watch.words import live_sentences

SEVERITIES = {"error": "bold red", "warning": "yellow", "info": "dim"}
_FINDINGS_SHOWN, _GAPS_SHOWN = 3, 2
_BARS = ("█ critical path", "▒ other worker", "◆ steer")
_LIVE_SHOWN = 3
_FEWEST_WORKERS = 4
_STATUS, _TIME, _COST = 10, 8, 11


def run_summary(report: Report, terminal: Terminal) -> str:
    head, foot = Screen(terminal), Screen(terminal)
    head.line(Text(run_title(report), "bold"))
    if context := view.context(report):
        head.line(Text(one_line(" · ".join(context)), "dim"))
    head.say(run_sentence(report), "bold")
    if doing := live_sentences(report):
        more = f" There are {len(doing):,} live agents: see `supervise watch`." * (len(doing) > _LIVE_SHOWN)
        head.say(" ".join(doing[:_LIVE_SHOWN]) + more, "bold")
    if reason := or_none(report.diagnosis.failure_reason):
        head.line(Text(one_line(f"Why: {reason}")))
    if sentences := view.time_and_money(report):
        foot.say(sentences)
    for shares in view.cost_shares(report):
        foot.line(Text(one_line(shares), "dim"))
    _caveats(report, foot)
    steps = _next_steps(report, terminal)
    if rows := or_none(report.economics.per_worker):
        head.say()
        # The header, the supervisor, the count of workers, a blank line, the legend and the prompt take seven lines.
        room = max(_FEWEST_WORKERS, terminal.height - head.lines_used - foot.lines_used - steps.lines_used - 7)
        _tree(report, rows, view.notable(report, room), head)
        shown = head.text
        bars = (words for words in _BARS if words[0] in shown)
        head.legend(*bars, beside=foot.text, hint="--worker NAME shows one")
    else:
        foot.legend(beside=head.text)
    return f"{head}\n{foot}{steps}"


def _next_steps(report: Report, terminal: Terminal) -> Screen:
    """The text is that of the first agent with a finding. A finding with a step has its own command."""
    screen, avoidable = Screen(terminal), report.diagnosis.avoidable_usd
    found = next((found for found in shown_findings(report)[:_FINDINGS_SHOWN] if found.node_id), None)
    if found is None or found.step is None:
        screen.command(WHOLE_TEXT, show_command(report.run_ref, found.node_id if found else None))
    has_steps = not isinstance(avoidable, Unavailable) or avoidable.at_least is not None
    if has_steps and known_part(report.economics.all_in_usd):
        screen.command(WHAT_IT_BOUGHT, profile_command(report.run_ref))
    return screen


def draw_finding(found: Finding, text: str, report: Report, screen: Screen, label_width: int) -> None:
    screen.labelled([(Text(found.severity.ljust(label_width), SEVERITIES[found.severity]), text)])
    if command := step_command(found, report):
        screen.command(" " * label_width, command)


def _caveats(report: Report, screen: Screen) -> None:
    limit = 2 * (screen.width - 14)
    findings = shown_findings(report)
    width = max((len(found.severity) for found in findings[:_FINDINGS_SHOWN]), default=0)
    for found in findings[:_FINDINGS_SHOWN]:
        # A finding about a step gets more room, for its command, its error and its advice.
        text = shorten(found.message, limit * (1 if found.step is None else 2))
        draw_finding(found, text, report, screen, width)
    gaps = [(Text("gap".ljust(width), "dim"), shorten(gap.reason, limit)) for gap in report.gap_pairs]
    hidden = [
        counted(len(some) - shown, noun)
        for some, shown, noun in ((findings, _FINDINGS_SHOWN, "more finding"), (gaps, _GAPS_SHOWN, "more gap"))
        if len(some) > shown
    ]
    if gaps:
        screen.labelled(gaps[:_GAPS_SHOWN])
    if hidden:
        screen.say(f"{' and '.join(hidden)}: see --format markdown, or --open.", "dim")


def _tree(report: Report, everyone: list[WorkerRow], rows: list[WorkerRow], screen: Screen) -> None:
    timeline = or_none(report.timeline)
    critical = set(or_none(report.diagnosis.critical_path) or [])
    room = max(20, min(screen.width, 140) - _STATUS - _TIME - _COST - 2)
    name_of = view.worker_names(report)
    names = min(room // 2 + 2, max(12, *(len(name_of(row)) + 4 for row in rows)))
    bars = room - names

    def line(name: str, bar: Text, status: str, time: str, cost: str, style: str = "") -> None:
        numbers = [
            fitted(text.replace(NOT_RECORDED, "?").replace(UNAVAILABLE, "?"), width, style, right=True)
            for text, width in ((time, _TIME), (cost, _COST))
        ]
        state = fitted(status, _STATUS, FATE_COLOURS.get(status, style))
        screen.line(fitted(name, names, style), " ", bar, " ", state, *numbers)

    wall = figure(report.orchestration.supervisor_wall_ms, "ms")
    cost, status = view.brain_cost(report), or_none(report.outcome.sup_status) or "?"
    axis, rule = ("0".ljust(bars - len(wall)) + wall, "─" * bars) if timeline else ("", "")
    line("", fitted(axis, bars, "dim"), "status", "time", "cost", "dim")
    line("supervisor", fitted(rule, bars, "dim"), status, wall, cost)
    for branch, row in branches(rows):
        name = f"{branch} {view.shorten_name(name_of(row), max(3, names - len(branch) - 1))}"
        bar = _bar(timeline, row, bars, row.worker_id in critical) if timeline else fitted("?", bars, "dim")
        line(name, bar, view.fate(row), figure(row.wall_ms, "ms"), view.own_spend(row, row.all_in_usd, "usd").text)
    if len(rows) < len(everyone):
        shown = f"{len(rows)} of {len(everyone):,} workers"
        screen.line(Text(f"The costliest and the failed: {shown}. --open shows more.", "dim"))


def _bar(timeline: Timeline, row: WorkerRow, width: int, is_critical: bool) -> Text:
    scale, marks = Scale(timeline), [" "] * width

    def column(ms: int | None) -> int:
        return min(width - 1, int(scale.at(ms) * width))

    for start, end in timeline.live.get(row.worker_id or "", []):
        first, last = column(start), column(end)
        marks[first : last + 1] = ("█" if is_critical else "▒") * (max(0, last - first) + 1)
    for steer in timeline.steers:
        if steer.worker_id == row.worker_id:
            marks[column(steer.at_ms)] = "◆"
    return Text("".join(marks[:width]), FATE_COLOURS.get(view.fate(row), ""))
