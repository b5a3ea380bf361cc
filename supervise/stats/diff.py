"""Pairs the figures, workers, tools, files and findings of two reports, in time that is linear in their workers."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from supervise.base import limits
from supervise.base.measured import (
    NEVER_HAS,
    Measured,
    Unavailable,
    known_part,
    missing,
    not_applicable,
    or_none,
    reasons_of,
    unless,
)
from supervise.documents.base import Document, Unit, camel, metrics_of
from supervise.documents.diff import Change, Diff, FilePair, FindingPair, ToolPair, WorkerPair
from supervise.documents.report import Report
from supervise.documents.rows import ToolUsage, WorkerRow

# Whole paths would take room quadratic in the length of a chain of workers.
_LABELS_KEPT = 20
_SEVERITIES = ("error", "warning", "info")


class Figure(NamedTuple):
    attribute: str
    label: str
    unit: Unit


@cache
def figures() -> dict[str, Figure]:
    """Every number and flag that the report's blocks declare, by its path in the JSON."""
    return {".".join(map(camel, one.attribute.split("."))): one for one in _declared(Report, "", "")}


def _declared(model: type[Document], prefix: str, owner: str) -> Iterator[Figure]:
    metrics = metrics_of(model)
    for name, field in model.model_fields.items():
        metric = metrics.get(name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, Document):
            yield from _declared(field.annotation, f"{prefix}{name}.", metric.label if metric else "")
        elif prefix and metric and metric.unit not in ("text", "detail"):
            yield Figure(prefix + name, f"{owner}: {metric.label.lower()}" if owner else metric.label, metric.unit)


def pair_reports(a: Report, b: Report) -> Diff:
    """Without its summary, which is rendering."""
    return Diff(
        summary="",
        metrics={path: change(*map(attrgetter(one.attribute), (a, b))) for path, one in figures().items()},
        workers=_pair_workers(a.economics.per_worker, b.economics.per_worker),
        tools=_pair_tools(a, b),
        files=_pair_files(a, b),
        findings=_pair_findings(a, b),
        a=a,
        b=b,
    )


def change(a: Any, b: Any) -> Change:
    if a is None or b is None or isinstance(a, Unavailable) or isinstance(b, Unavailable):
        return Change(a=a, b=b, delta=_why_not(a, b))
    return Change(a=a, b=b, delta=round(b - a, 6))


def _why_not(a: object, b: object) -> Unavailable:
    sides = {name: missing("not recorded") if value is None else value for name, value in (("A", a), ("B", b))}
    lacking = {name: value for name, value in sides.items() if isinstance(value, Unavailable)}
    reasons = {name: value.unavailable.removeprefix(NEVER_HAS) for name, value in lacking.items()}
    if reasons.get("A") == reasons.get("B"):
        reasons = {"A and B": reasons["A"]}
    reason = "; ".join(f"in {name}, {text}" for name, text in reasons.items())
    return not_applicable(reason) if all(value.kind == "n/a" for value in lacking.values()) else missing(reason)


def proven_delta(figure: Change) -> float | None:
    """The delta, or the least that it can be when one run's floor is above the other's whole figure."""
    if not isinstance(figure.delta, Unavailable):
        return figure.delta
    for floor, whole, sign in ((figure.b, figure.a, 1), (figure.a, figure.b, -1)):
        if isinstance(floor, Unavailable) and isinstance(whole, int | float) and (floor.at_least or 0) > max(whole, 0):
            return sign * round(known_part(floor) - whole, 6)
    return None


def _pair_workers(a: Measured[list[WorkerRow]], b: Measured[list[WorkerRow]]) -> Measured[list[WorkerPair]]:
    """A's workers in spawn order, then those that only B has."""
    if isinstance(a, Unavailable) or isinstance(b, Unavailable):
        return _why_not(a, b)
    paths = _Paths()
    in_a, in_b = paths.of(a), paths.of(b)
    unpaired: dict[int, deque[int]] = defaultdict(deque)
    for at, path in enumerate(in_b):
        unpaired[path].append(at)
    pairs = [
        WorkerPair(path=paths.labels[path], a=row, b=b[unpaired[path].popleft()] if unpaired[path] else None)
        for path, row in zip(in_a, a, strict=True)
    ]
    rest = sorted(at for waiting in unpaired.values() for at in waiting)
    return pairs + [WorkerPair(path=paths.labels[in_b[at]], a=None, b=b[at]) for at in rest]


class _Paths:
    """Numbers each distinct path of labels. The root's is 0."""

    def __init__(self) -> None:
        self.labels: list[list[str]] = [[]]
        self._numbers: dict[tuple[int, str], int] = {}

    def of(self, rows: list[WorkerRow]) -> list[int]:
        ids = {row.worker_id for row in rows}
        children: dict[str | None, list[int]] = defaultdict(list)
        for at, row in enumerate(rows):
            children[row.parent_id if row.parent_id in ids else None].append(at)
        numbers, waiting = {}, [(0, at) for at in children.pop(None, [])]
        while waiting:
            parent, at = waiting.pop()
            numbers[at] = self._below(parent, rows[at])
            waiting += [(numbers[at], child) for child in children.pop(rows[at].worker_id, [])]
        return [numbers.get(at) or self._below(0, row) for at, row in enumerate(rows)]

    def _below(self, parent: int, row: WorkerRow) -> int:
        label = row.label or row.worker
        number = self._numbers.setdefault((parent, label), len(self.labels))
        if number == len(self.labels):
            labels = [*self.labels[parent], label]
            self.labels.append(labels if len(labels) <= _LABELS_KEPT else ["…", *labels[1 - _LABELS_KEPT :]])
        return number


def _pair_tools(a: Report, b: Report) -> Measured[list[ToolPair]]:
    """The largest difference in calls first."""
    sides = [report.diagnosis.tools for report in (a, b)]
    if all(isinstance(side, Unavailable) for side in sides):
        return _why_not(*sides)
    used = [{tool.name: tool for tool in or_none(side) or []} for side in sides]
    others = [_count_of_unlisted(side) for side in sides]

    def counts(name: str | None, field: str) -> list[object]:
        return [getattr(tools.get(name), field, other) for tools, other in zip(used, others, strict=True)]

    pairs = [
        ToolPair(name=name, calls=change(*counts(name, "calls")), errors=change(*counts(name, "errors")))
        for name in used[0] | used[1]
    ]
    return sorted(pairs, key=lambda pair: -abs(proven_delta(pair.calls) or 0) - abs(proven_delta(pair.errors) or 0))


def _count_of_unlisted(tools: Measured[list[ToolUsage]]) -> Measured[int]:
    if isinstance(tools, Unavailable):
        return tools
    if len(tools) >= limits.TOOLS_LISTED:
        return missing("the report lists only the most called tools")
    return unless(reasons_of(*(tool.calls for tool in tools))[:1], 0)


def _changed_files(report: Report) -> tuple[set[str], bool | None]:
    """The files within the run's folder, and what holds of any other: unchanged, or unknown."""
    rows = or_none(report.economics.per_worker) or []
    folder = f"{report.cwd.rstrip('/')}/" if report.cwd else ""
    paths = {path.removeprefix(folder) for row in rows for path in row.files_changed or []}
    is_whole = or_none(report.orchestration.workers_spawned) is not None and all(
        row.files_changed is not None or row.patch_bytes == 0 for row in rows
    )
    return paths, False if is_whole else None


def _pair_files(a: Report, b: Report) -> list[FilePair]:
    (in_a, else_a), (in_b, else_b) = _changed_files(a), _changed_files(b)
    paths = sorted(in_a ^ in_b) + sorted(in_a & in_b)
    return [FilePair(path=path, a=path in in_a or else_a, b=path in in_b or else_b) for path in paths]


def _pair_findings(a: Report, b: Report) -> list[FindingPair]:
    pairs: dict[str, FindingPair] = {}
    sides = [("a", finding) for finding in a.findings] + [("b", finding) for finding in b.findings]
    for side, finding in sorted(sides, key=lambda one: _SEVERITIES.index(one[1].severity)):
        getattr(pairs.setdefault(finding.code, FindingPair(code=finding.code, a=[], b=[])), side).append(finding)
    return list(pairs.values())
