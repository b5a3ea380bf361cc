"""What the list of runs can be filtered by."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from supervise.base.findings import rank_of
from supervise.base.text import shorten
from supervise.record.listed import ListedRun
from supervise.render.usage.names import cut_apart, path_ends
from supervise.render.usage.sessions_list import status_name

_LONGEST_OPTION = 60


class Facet(NamedTuple):
    label: str
    values: Callable[[ListedRun], Sequence[str | None]]
    # Without one, it is only reached by a link.
    has_menu: bool = True


def status_of(run: ListedRun) -> str:
    if "unreadable-run" in (run.findings or ()):
        return "unreadable"
    return status_name(run.status) if run.status else "unknown"


FACETS = {
    "project": Facet("Project", lambda run: [run.project]),
    "arm": Facet("Arm", lambda run: [run.arm]),
    "harness": Facet("Harness", lambda run: [run.harness]),
    "model": Facet("Model", lambda run: run.models),
    "status": Facet("Status", lambda run: [status_of(run)]),
    "outcome": Facet("Outcome", lambda run: [run.outcome]),
    "cause": Facet("Cause", lambda run: [run.cause]),
    "finding": Facet("Finding", lambda run: run.findings or ()),
    "instance": Facet("Instance", lambda run: [run.instance], has_menu=False),
}


class Menu(NamedTuple):
    name: str
    label: str
    # Each value with its words.
    options: list[tuple[str, str]]
    chosen: str | None


def menus(runs: list[ListedRun], wanted: dict[str, str], unwanted: Sequence[str]) -> list[Menu]:
    """Only those that would change the list, or that are in use."""
    found = []
    for name, facet in FACETS.items():
        counts = Counter(value for run in runs for value in set(facet.values(run)) if value)
        is_offered = facet.has_menu and name not in unwanted and min(counts.values(), default=len(runs)) < len(runs)
        values = set(counts) if is_offered else set()
        if name in wanted:
            values.add(wanted[name])
        if values:
            words = _words(name, values)
            order = sorted(values, key=lambda value: (name == "finding" and rank_of(value), words[value].casefold()))
            options = [(value, f"{words[value]} ({counts[value]:,})") for value in order]
            found.append(Menu(name, facet.label, options, wanted.get(name)))
    return found


def _words(name: str, values: set[str]) -> dict[str, str]:
    words = {value: value for value in values}
    if name == "project":
        words = path_ends(values)
    elif name in ("outcome", "cause"):
        from supervise.render.kit.sentences import CAUSES, OUTCOMES

        words = {value: (OUTCOMES if name == "outcome" else CAUSES).get(value, value) for value in values}
    short = cut_apart(words.values(), _LONGEST_OPTION)
    return {value: shorten(short[whole], 4 * _LONGEST_OPTION) for value, whole in words.items()}
