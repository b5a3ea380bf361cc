"""A profile as finished cells, for the terminal, Markdown and pages."""

from functools import partial
from typing import NamedTuple

from supervise.base.measured import NEVER_HAS, Measured, Unavailable, known_part, or_none
from supervise.base.text import counted, one_line
from supervise.documents.profile import Piece, Profile
from supervise.render.kit.values import TextCell, TextTable, cell, figure, percent
from supervise.render.profile import what_ifs
from supervise.render.profile.causes import CAUSES
from supervise.render.profile.flame import Frame, flame_graph
from supervise.render.profile.ways import Way, WayTo, by_command

_COMPACT_AT = 100_000
# Below this share of the cost, a saving is not worth the headline.
_WORTH_SAYING = 0.02


class CauseCells(NamedTuple):
    key: str
    name: str
    meaning: str
    cost: str
    share: str
    # Of its bar, from 0 to 1.
    length: float
    is_small: bool


class PieceCells(NamedTuple):
    cost: str
    # The tool, or else the kind of piece.
    kind: str
    target: str
    size: str
    agent: str
    step: int
    way: Way | None

    @property
    def what(self) -> str:
        return f"{self.kind} {self.target}".rstrip()

    @property
    def where(self) -> str:
        return f"{self.agent}, step {self.step}"


class ProfileCells(NamedTuple):
    answer: str
    # The best saving, if there is one worth having.
    advice: str | None
    causes: list[CauseCells]
    tools: TextTable
    pieces: list[PieceCells]
    delegation: str | None
    what_ifs: list[str]
    assumption: str
    # Words and a command, for a what-if that is worth asking for.
    replay: tuple[str, str] | None
    notes: list[str]
    flame: Frame | None


def profile_cells(profile: Profile, command: str, shown: int, way_to: WayTo = by_command) -> ProfileCells:
    """`command` is the one that gives this profile. `shown` is how many tools and pieces to list."""
    amount, ranked = partial(_amount, profile), what_ifs.ranked(profile.what_if)
    cost = known_part(profile.all_in_usd)
    is_split = cost > 0 and not isinstance(profile.top, Unavailable)
    saves = cost > 0 and bool(ranked) and known_part(ranked[0].saves_usd) >= _WORTH_SAYING * cost
    pieces = [piece for piece in or_none(profile.top) or [] if known_part(piece.usd) > 0]
    return ProfileCells(
        answer=_answer(profile),
        advice=what_ifs.sentence(ranked[0]) if saves else None,
        causes=_causes(profile) if is_split else [],
        tools=_tools(profile, shown),
        pieces=[_piece(piece, amount(piece.usd), way_to) for piece in pieces[:shown]],
        delegation=_delegation(profile) if is_split else None,
        what_ifs=what_ifs.sentences(profile.what_if) if cost else [],
        assumption=what_ifs.ASSUMPTION,
        replay=_replay(profile, command) if is_split else None,
        notes=_notes(profile),
        flame=flame_graph(profile.slices, amount, way_to) if is_split else None,
    )


def _amount(profile: Profile, usd: Measured[float]) -> str:
    """A part of the cost. Where that is a floor all its parts are, which one note says in place of many marks."""
    if isinstance(usd, Unavailable) and usd.at_least is None:
        return figure(usd, "usd")
    if isinstance(profile.all_in_usd, Unavailable):
        return figure(known_part(usd), "usd")
    return figure(usd, "usd")


def _answer(profile: Profile) -> str:
    if not profile.runs:
        return "No session was found."
    whole, known = profile.all_in_usd, known_part(profile.all_in_usd)
    if not known:
        is_unknown = isinstance(whole, Unavailable)
        return "The cost is unknown, so it cannot be split." if is_unknown else "Nothing was spent."
    cost = figure(whole, "usd", estimated=profile.estimated_usd > 0)
    cost += f" over {counted(profile.runs, 'run')}" if profile.runs > 1 else ""
    if isinstance(profile.top, Unavailable) and profile.runs > 1:
        return f"The cost, {cost}, cannot be split: none of them records steps."
    if isinstance(profile.top, Unavailable):
        return f"The cost, {cost}, cannot be split: {profile.top.unavailable.removeprefix(NEVER_HAS)}."
    largest = profile.by_cause[0]
    return f"{CAUSES[largest.cause].name} took {_share(known_part(largest.usd) / known)} of {cost}."


def _share(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else percent(share)


def _causes(profile: Profile) -> list[CauseCells]:
    whole, most = known_part(profile.all_in_usd), known_part(profile.by_cause[0].usd)
    return [
        CauseCells(
            one.cause, *CAUSES[one.cause], _amount(profile, one.usd), _share(usd / whole), usd / most, usd < whole / 100
        )
        for one in profile.by_cause
        if (usd := known_part(one.usd))
    ]


def _tools(profile: Profile, shown: int) -> TextTable:
    rows = [
        [
            TextCell(tool.tool),
            cell(tool.calls, "count"),
            cell(tool.tokens, "tokens"),
            TextCell(_amount(profile, tool.usd), known_part(tool.usd)),
        ]
        for tool in (or_none(profile.by_tool) or [])[:shown]
        if known_part(tool.usd)
    ]
    return TextTable(["Tool", "Results", "Tokens", "Cost"], rows)


def _piece(piece: Piece, cost: str, way_to: WayTo) -> PieceCells:
    kinds = {
        "replies": "A reply",
        "prompts": "A prompt",
        "summaries": "A summary",
        "worker-results": "A worker's result",
    }
    kind = piece.tool or kinds.get(piece.cause, CAUSES[piece.cause].name)
    size = f"{counted(piece.tokens, 'token')} × {counted(piece.carried_calls, 'call')}"
    return PieceCells(cost, kind, one_line(piece.target or ""), size, piece.agent, piece.step, way_to(piece))


def _delegation(profile: Profile) -> str | None:
    results = next((one.usd for one in profile.by_cause if one.cause == "worker-results"), 0.0)
    polls = counted(int(known_part(profile.polling_calls)), "polling call")
    bill = [
        f"{words} cost {_amount(profile, usd)}"
        for words, usd in (
            ("workers' start-up", profile.worker_startup_usd),
            ("carrying their results" if known_part(profile.worker_startup_usd) else "workers' results", results),
            (polls, profile.polling_usd),
        )
        if known_part(usd)
    ]
    return f"{'; '.join(bill).capitalize()}." if bill else None


def _replay(profile: Profile, command: str) -> tuple[str, str] | None:
    peak = int(known_part(profile.peak_tokens))
    if peak <= _COMPACT_AT or any(one.change.startswith("compact-at") for one in profile.what_if):
        return None
    return f"To price compacting before {peak:,} tokens:", f"{command} --compact-at {_COMPACT_AT}"


def _notes(profile: Profile) -> list[str]:
    whole = profile.all_in_usd
    if not isinstance(whole, Unavailable):
        return []
    if not known_part(whole):
        return [f"Why: {whole.unavailable}."]
    return [f"Every cost here is a floor: {whole.unavailable}."]
