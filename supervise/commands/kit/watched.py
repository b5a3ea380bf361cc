"""A run and a round as snapshots, without the figures that follow from the clock."""

import os
import time

from msgspec.structs import replace

from supervise.base.errors import SuperviseError, cause
from supervise.base.measured import Measured, dollars, known_part, missing, or_none
from supervise.base.text import counted, listed
from supervise.base.times import instant
from supervise.commands.kit.analysis import analyse
from supervise.commands.kit.following import Follower
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.loose_spend import without_loose_spend
from supervise.commands.kit.results import cells_of
from supervise.commands.kit.settings import Settings
from supervise.documents.live import RoundSnapshot, RunSnapshot, WatchedAgent
from supervise.documents.report import Report
from supervise.documents.rollup import Cell
from supervise.documents.rows import Finding, LiveAgent
from supervise.readers.find.discovery import find_runs, nothing_there, runs_of_file
from supervise.readers.source import Run
from supervise.readers.stores import locate, locate_file
from supervise.readers.stores.base import Store
from supervise.readers.stores.followed import FollowedStore
from supervise.stats.instances import with_places

_HOUR_MS = 3_600_000
# These only say that the run is live.
_EXPECTED_WHILE_LIVE = ("unfinished", "never-settled")
# A round rests for this many times the CPU time of a search that found nothing new.
_REST_FACTOR = 60
_SHORTEST_REST_OF_A_BUCKET = 10


class WatchedRun:
    def __init__(self, source: str, settings: Settings) -> None:
        self._follower, self._settings = Follower(source, settings), settings
        self._first_seen: dict[tuple[str, str | None], int] = {}
        self._changes = 0
        self.report: Report | None = None
        self._snapshot: RunSnapshot

    @property
    def is_one_of_many(self) -> bool:
        return self._follower.is_one_of_many

    def look(self) -> RunSnapshot:
        if (tree := self._follower.look()) is not None:
            self.report = analyse(tree, self._settings)
            self._snapshot = self._snapshot_of(self.report)
        if self._snapshot.notes != self._follower.notes:
            self._snapshot = self._snapshot.model_copy(update={"notes": list(self._follower.notes)})
        return self._snapshot

    def _snapshot_of(self, report: Report) -> RunSnapshot:
        cost, has_ended = report.economics.all_in_usd, report.live == []
        live = _watched(report.live, report.run_ref)
        return RunSnapshot(
            at="",
            status=or_none(report.outcome.sup_status) or ("ended" if has_ended else "running"),
            ended=has_ended,
            known_usd=known_part(cost),
            all_in_usd=cost,
            estimated_usd=known_part(report.economics.estimated_usd),
            usd_per_hour=_per_hour(cost, known_part(report.orchestration.supervisor_wall_ms)),
            unrecorded_calls=report.economics.unrecorded_calls,
            unpriced_models=report.economics.unpriced_models,
            live=live,
            notes=[],
            alarms=[],
            workers_live=len(live[1:]),
            workers_settled=int(known_part(report.orchestration.workers_settled)),
            findings=self._newest_first(
                [found for found in report.findings if has_ended or found.code not in _EXPECTED_WHILE_LIVE]
            ),
        )

    def _newest_first(self, findings: list[Finding]) -> list[Finding]:
        """A finding's message changes as its counts grow, and that does not make it new."""
        self._changes += 1
        return sorted(findings, key=lambda one: -self._first_seen.setdefault((one.code, one.node_id), self._changes))


class WatchedRound:
    report = None

    def __init__(self, source: str, settings: Settings, baseline: str | None) -> None:
        self._source, self._settings, self._baseline = source, settings, baseline
        self._cells: list[Cell] = []
        self._loose: list[Cell] = []
        self._snapshot = self._settled = _round_snapshot([], [], None)
        self._rest = self._next_search = 0.0
        # A file that grows is not read from its start each time.
        self._file = FollowedStore() if os.path.isfile(source) and locate(source)[0].on_disk else None

    @property
    def is_empty_folder(self) -> bool:
        return not (self._file or self._cells)

    @property
    def is_file_of_one_run(self) -> bool:
        return self._file is not None and len(self._cells) == 1

    def look(self) -> RoundSnapshot:
        if time.monotonic() >= self._next_search:
            try:
                self._search()
                self._snapshot = self._settled
            except (SuperviseError, OSError) as error:
                self._snapshot = self._settled.model_copy(update={"notes": [cause(error)]})
            self._next_search = time.monotonic() + self._rest
        return self._snapshot

    def _search(self) -> None:
        began = time.process_time()
        if (
            (file := self._file)
            and file.inputs.files
            and not (file.faulted or file.may_be_behind or file.has_changed())
        ):
            return
        store, root, found = self._find()
        runs, loose = without_loose_spend(Job(store, root, self._settings), found)
        if not runs and (gone := nothing_there(store, root)):
            raise gone
        cells = with_places(cells_of(Job(store, root, self._settings), runs)[0], store.ref(root)) if runs else []
        if (cells, loose) == (self._cells, self._loose):
            self._rest = 0 if self._file else _REST_FACTOR * (time.process_time() - began)
        else:
            self._cells, self._loose, self._settled = cells, loose, _round_snapshot(cells, loose, self._baseline)
            # Once polars has started its threads, worker processes can no longer be forked.
            self._settings = replace(self._settings, execution=replace(self._settings.execution, jobs=1))
        if store.remote:
            self._rest = max(self._rest, _SHORTEST_REST_OF_A_BUCKET)

    def _find(self) -> tuple[Store, str, list[Run]]:
        options = replace(self._settings.reading, with_loose_spend=True)
        if self._file is None:
            return find_runs(self._source, options)
        store, path = locate_file(self._source)
        self._file.begin_reading()
        try:
            return store, path, runs_of_file(self._file, path, options)
        finally:
            self._file.end_reading()


def _round_snapshot(cells: list[Cell], loose: list[Cell], baseline: str | None) -> RoundSnapshot:
    pending = [cell.arm_name for cell in cells if cell.live != []]
    cost: Measured[float] = missing("the round has no run yet")
    arms, comparisons, estimated, notes = {}, [], 0.0, []
    if cells:
        from supervise.stats.rollups import roll_up_cells

        names = sorted({cell.arm_name for cell in cells})
        baseline = baseline or names[0]
        if baseline not in names:
            notes.append(f"The baseline {baseline} has no run yet. The arms so far: {listed(names)}.")
        rollup = roll_up_cells(cells, None, baseline if baseline in names and len(names) > 1 else None, loose=loose)
        arms = {name: arm.model_copy(update={"pending": pending.count(name)}) for name, arm in rollup.arms.items()}
        comparisons, cost, estimated = rollup.comparisons, rollup.all_in_usd_total, rollup.estimated_usd_total
    if unreadable := [cell.run_ref for cell in cells if "unreadable-run" in cell.findings]:
        notes.append(f"{counted(len(unreadable), 'run')} could not be read: {listed(unreadable, 2)}")
    times = [at for cell in cells for at in (instant(cell.started_at), instant(cell.ended_at)) if at is not None]
    has_ended = bool(cells) and not pending
    return RoundSnapshot(
        at="",
        status="completed" if has_ended else "running",
        ended=has_ended,
        known_usd=known_part(cost),
        all_in_usd=cost,
        estimated_usd=estimated,
        unrecorded_calls=sorted({kind for cell in cells for kind in cell.unrecorded_calls}),
        unpriced_models=sorted({model for cell in (*cells, *loose) for model in cell.unpriced_models}),
        usd_per_hour=_per_hour(cost, max(times) - min(times) if times else 0),
        live=[agent for cell in cells for agent in _watched(cell.live, cell.run_ref)],
        notes=notes,
        alarms=[],
        runs=len(cells),
        pending=len(pending),
        arms=arms,
        comparisons=comparisons,
    )


def _watched(agents: Measured[list[LiveAgent]], run_ref: str) -> list[WatchedAgent]:
    return [WatchedAgent(**dict(agent), run_ref=run_ref) for agent in or_none(agents) or []]


def _per_hour(cost: Measured[float], ms: float) -> float | None:
    is_known = known_part(cost) or or_none(cost) is not None
    return dollars(known_part(cost) * _HOUR_MS / ms) if ms and is_known else None
