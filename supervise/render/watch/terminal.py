"""One frame of `watch`, as lines that fit the terminal. Text from a run goes in as `Text`, never as markup."""

import textwrap
from collections.abc import Callable
from functools import partial

from rich.text import Text

from supervise.base.findings import is_shown
from supervise.base.measured import Measured, Unavailable, known_part, or_none
from supervise.base.money import usd
from supervise.base.text import counted, one_line
from supervise.documents.live import RoundSnapshot, RunSnapshot, Snapshot, WatchedAgent
from supervise.documents.report import Report
from supervise.documents.rows import WorkerRow
from supervise.render.kit.lanes import branches
from supervise.render.kit.legend import WHERE_ALL_ARE, marks_in
from supervise.render.kit.screen import Terminal, fitted
from supervise.render.kit.sentences import run_title, verdict_sentences
from supervise.render.kit.values import NOT_RECORDED, UNAVAILABLE, figure
from supervise.render.run import cells as view
from supervise.render.run.terminal import SEVERITIES
from supervise.render.watch.words import WAITS, elapsed, silence_sentence

_FINDINGS_SHOWN = 3
# A window with fewer lines needs them all for the figures.
_LEGEND_FROM = 10
# Each column of figures: its heading, its width, and the narrowest terminal that shows it.
_FIGURES = (("for", 10, 60), ("silent", 10, 0), ("context", 9, 76), ("cost", 12, 46))
_ARM_FIGURES = (("finished", 9), ("pending", 8), ("success", 9), ("cost", 12))


def run_frame(snapshot: RunSnapshot, report: Report, terminal: Terminal) -> list[Text]:
    return _with_legend(partial(_run_lines, snapshot, report), terminal)


def round_frame(snapshot: RoundSnapshot, name: str, terminal: Terminal) -> list[Text]:
    return _with_legend(partial(_round_lines, snapshot, name), terminal)


def _with_legend(draw: Callable[[Terminal], list[Text]], terminal: Terminal) -> list[Text]:
    if terminal.height < _LEGEND_FROM:
        return draw(terminal)
    lines = draw(terminal._replace(height=terminal.height - 1))
    # A line that is too long is cut as it is shown.
    marks = marks_in("\n".join(line.plain + " …" * (line.cell_len > terminal.width) for line in lines))
    return [*lines, Text("  ".join(marks), "dim")] if marks else lines


def _run_lines(snapshot: RunSnapshot, report: Report, terminal: Terminal) -> list[Text]:
    workers = f"{counted(snapshot.workers_live, 'worker')} live, {snapshot.workers_settled:,} finished"
    if cancelled := known_part(report.orchestration.workers_cancelled):
        workers += f", {int(cancelled):,} cancelled"
    lines = [Text(run_title(report), "bold"), *_totals(snapshot, workers, terminal)]
    shown = [found for found in snapshot.findings if is_shown(found.code)]
    lines += [
        Text.assemble((found.severity, SEVERITIES[found.severity]), " ", one_line(found.message))
        for found in shown[: min(_FINDINGS_SHOWN, terminal.height // 7)]
    ]
    lines += [Text()] * (terminal.height > 12)
    return lines + _tree(snapshot, report, terminal.width, terminal.height - len(lines))


def _round_lines(snapshot: RoundSnapshot, name: str, terminal: Terminal) -> list[Text]:
    runs = f"{counted(snapshot.runs - snapshot.pending, 'run')} finished, {snapshot.pending:,} pending"
    lines = [Text(one_line(name), "bold"), *_totals(snapshot, runs, terminal), Text()]
    if not snapshot.arms:
        return [*lines, Text("No run has begun yet.")]
    sentences = verdict_sentences(snapshot.arms, snapshot.comparisons)
    verdict = [Text(), Text("Provisional verdict", "bold"), *_wrapped(" ".join(sentences), terminal)]
    names = max(4, min(30, terminal.width - sum(width for _, width in _ARM_FIGURES)))

    def row(arm: str, figures: list[str], style: str = "") -> Text:
        cells = (fitted(text, width, right=True) for text, (_, width) in zip(figures, _ARM_FIGURES, strict=True))
        return Text.assemble(fitted(arm, names), *cells, style=style)

    arms = []
    for key, arm in snapshot.arms.items():
        pending, rate = int(known_part(arm.pending)), figure(arm.success_rate, "share").replace(UNAVAILABLE, "?")
        arms.append(
            row(key, [f"{arm.attempts - pending:,}", f"{pending:,}", rate, _cost(arm.total_usd, arm.estimated_usd)])
        )
    lines.append(row("arm", [heading for heading, _ in _ARM_FIGURES], "dim"))
    lines += _at_most(arms, max(2, terminal.height - len(lines) - len(verdict)), "more arm") + verdict
    busy = sorted((one for one in snapshot.live if one.silent_ms and not one.waits_for), key=_longest_silent_first)
    if busy and (room := terminal.height - len(lines) - 1) > 1:
        silences = [
            Text(one_line(f"{'/'.join(one.run_ref.split('/')[-2:])}: {silence_sentence(one, one.silent_ms or 0)}"))
            for one in busy
        ]
        lines += [Text(), *_at_most(silences, room, "more live agent")]
    return lines


def _longest_silent_first(agent: WatchedAgent) -> int:
    return -(agent.silent_ms or 0)


def _at_most(lines: list[Text], room: int, noun: str) -> list[Text]:
    return (
        lines
        if len(lines) <= room
        else [*lines[: room - 1], Text(f"and {counted(len(lines) - room + 1, noun)}: {WHERE_ALL_ARE}", "dim")]
    )


def _wrapped(text: str, terminal: Terminal, style: str = "") -> list[Text]:
    return [Text(line, style) for line in textwrap.wrap(one_line(text), max(1, terminal.width))]


def _cost(amount: Measured[float], estimated: float) -> str:
    is_unknown = isinstance(amount, Unavailable) and not amount.at_least
    return "?" if is_unknown else figure(amount, "usd", estimated=estimated > 0)


def _totals(snapshot: Snapshot, counts: str, terminal: Terminal) -> list[Text]:
    cost = _cost(snapshot.all_in_usd, snapshot.estimated_usd)
    parts = [snapshot.status, "cost unknown" if cost == "?" else cost]
    if snapshot.usd_per_hour is not None:
        parts.append(f"{'~' * (snapshot.estimated_usd > 0)}{usd(snapshot.usd_per_hour)} an hour")
    notes = [Text.assemble(("note", "yellow"), " ", one_line(note)) for note in snapshot.notes]
    return [*_wrapped(" · ".join([*parts, counts]), terminal), *_at_most(notes, 3, "more note")]


def _chosen(rows: list[WorkerRow], live: dict[str, WatchedAgent], room: int) -> list[WorkerRow]:
    """The live workers, the longest silent first, and then those that ended last."""
    ranked = sorted(rows, key=lambda row: row.ended_at or "", reverse=True)
    ranked.sort(key=lambda row: _longest_silent_first(agent) if (agent := live.get(row.worker_id or "")) else 1)
    kept = set(map(id, ranked[:room]))
    return [row for row in rows if id(row) in kept]


def _tree(snapshot: RunSnapshot, report: Report, width: int, height: int) -> list[Text]:
    live = {agent.node_id: agent for agent in snapshot.live}
    everyone = or_none(report.economics.per_worker) or []
    rows = everyone if len(everyone) + 2 <= height else _chosen(everyone, live, max(1, height - 3))
    room = width - sum(size for _, size, narrowest in _FIGURES if width >= narrowest)
    name_of = view.worker_names(report)
    names = max(2, min(room // 2, max([10, *(len(name_of(row)) + 4 for row in rows)])))

    def line(name: str, doing: str, figures: list[str], style: str = "") -> Text:
        cells = (
            fitted(text.replace(NOT_RECORDED, "?").replace(UNAVAILABLE, "?"), size, right=True)
            for text, (_, size, narrowest) in zip(figures, _FIGURES, strict=True)
            if width >= narrowest
        )
        return Text.assemble(fitted(name, names), " ", fitted(doing, max(2, room - names - 1)), *cells, style=style)

    def live_line(name: str, agent: WatchedAgent) -> Text:
        tool = " ".join(filter(None, (agent.tool, agent.target)))
        doing = WAITS["person"] if agent.waits_for == "person" else tool or WAITS.get(agent.waits_for or "", "working")
        in_tool = "" if agent.tool_ms is None else elapsed(agent.tool_ms)
        silent = "" if agent.waits_for else "?" if agent.silent_ms is None else elapsed(agent.silent_ms)
        context = figure(agent.context_tokens, "tokens")
        return line(name, doing, [in_tool, silent, context, _cost(agent.all_in_usd, agent.estimated_usd)])

    lines = [line("", "doing", [heading for heading, _, _ in _FIGURES], "dim")]
    if snapshot.live:
        lines.append(live_line("supervisor", snapshot.live[0]))
    else:
        lines.append(line("supervisor", snapshot.status, ["", "", "", view.brain_cost(report)]))
    for branch, row in branches(rows):
        name = f"{branch} {view.shorten_name(name_of(row), max(3, names - len(branch) - 1))}"
        if agent := live.get(row.worker_id or ""):
            lines.append(live_line(name, agent))
        else:
            lines.append(
                line(name, view.fate(row), ["", "", "", view.own_spend(row, row.all_in_usd, "usd").text], "dim")
            )
    if len(rows) < len(everyone):
        lines.append(Text(f"and {counted(len(everyone) - len(rows), 'more worker')}: see `supervise report`", "dim"))
    return lines
