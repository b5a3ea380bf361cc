"""Gathers the attempts of every source, and compares their arms."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from supervise.base.command_lines import Origin
from supervise.base.errors import SuperviseError, reading
from supervise.base.secrets import mask, mask_path
from supervise.base.text import counted
from supervise.commands.kit.jobs import Job
from supervise.commands.kit.ledgers import Graded, refuse_shared_verdicts
from supervise.commands.kit.loading import read_tree
from supervise.commands.kit.results import cells_of
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.sources import runs_named
from supervise.documents.comparison import Comparisons
from supervise.documents.rollup import Cell, Rollup
from supervise.readers.find.discovery import runs_of_file, why_no_run
from supervise.readers.find.recognition import recognise
from supervise.readers.results.recognition import opens_as_table
from supervise.readers.source import Run
from supervise.readers.stores import locate_file, open_if_archive, read_named
from supervise.readers.stores.base import STDIN, STDIN_REF, is_sqlite
from supervise.render.kit.sentences import verdict_sentences
from supervise.stats.arms import arms, associations
from supervise.stats.instances import with_places

if TYPE_CHECKING:
    import polars as pl

_HISTORY = "history:"


class CompareOptions(Struct, frozen=True):
    baseline: str | None
    threshold: float | None
    # The largest k of pass@k.
    attempts: int | None
    expected: list[str]
    history: str | None


def compare_sources(
    sources: "Sequence[tuple[str | None, str | Rollup | pl.DataFrame]]", settings: Settings, options: CompareOptions
) -> tuple[Comparisons, dict[str, list[Origin]]]:
    """Each source comes with the arm name that it was given, if any. Also says where each arm's runs are."""
    notes: list[str] = []
    graded: Graded = {}
    read = [_attempts(source, settings, options, notes, graded) for _, source in sources]
    frames = [frame for frame, _ in read]

    # Only now: once polars has started its threads, worker processes can no longer be forked.
    from supervise.stats.attempts import by_instance, join_sources, totals_of_table, with_expected
    from supervise.stats.behaviour import with_behaviour
    from supervise.stats.paired import changes, comparisons

    attempts = join_sources(frames, [name for name, _ in sources])
    if options.expected:
        attempts = with_expected(attempts, list(map(mask_path, options.expected)))
    first_arm = attempts["arm"].head(frames[0].height).min()
    baseline = options.baseline or str(first_arm or sources[0][0] or attempts["arm"].min())
    instances = by_instance(attempts)
    totals = totals_of_table(attempts, instances)
    compared, by_name = comparisons(instances, baseline), arms(totals, options.attempts)
    by_name = {baseline: by_name[baseline], **by_name}
    result = Comparisons(
        summary=" ".join(verdict_sentences(by_name, compared)),
        arms=by_name,
        comparisons=with_behaviour(compared, attempts),
        changes=changes(attempts, compared),
        by_finding=associations(totals),
        notes=list(map(mask, notes)),
    )
    origins: dict[str, list[Origin]] = {}
    for (name, source), (frame, has_runs) in zip(sources, read, strict=True):
        if has_runs:
            for arm, own in _arm_names(name, frame["arm"].unique().sort().to_list(), by_name).items():
                origins.setdefault(arm, []).append(Origin(str(source), own))
    return result, origins


def _arm_names(name: str | None, own: list[str], compared: Container[str]) -> dict[str, str | None]:
    """Each arm of a source by its name in the comparison, with its name in the source if that holds others too."""
    if name and not all(f"{name}/{arm}" in compared for arm in own):
        return {name: None}
    return {f"{name}/{arm}" if name else arm: arm if len(own) > 1 else None for arm in own}


def _attempts(
    source: "str | Rollup | pl.DataFrame", settings: Settings, options: CompareOptions, notes: list[str], graded: Graded
) -> "tuple[pl.DataFrame, bool]":
    """And whether `supervise runs` can list them."""
    if not isinstance(source, str | Rollup):
        from supervise.readers.results.files import attempts_of_frame

        return attempts_of_frame(source, options.threshold), False
    cells = source.per_cell if isinstance(source, Rollup) else _cells(source, settings, options.history, graded)
    if cells is None:
        from supervise.readers.results.files import attempts_of_file

        name = STDIN_REF if source == STDIN else str(source)
        return attempts_of_file(read_named(name), name, options.threshold, notes), False
    from supervise.stats.attempts import attempts_of_cells

    if ungraded := sum("ungraded" in cell.findings for cell in cells):
        notes.append(
            f"{counted(ungraded, 'attempt')} of {len(cells):,} had no valid score. Such attempts are ungraded and left "
            "out of the success rate. In the JSON, rateBounds also gives the rate if they all failed."
        )
    return attempts_of_cells(cells, options.threshold), isinstance(source, str) and not (
        source.startswith(_HISTORY) or source == STDIN
    )


def _cells(source: str, settings: Settings, history: str | None, graded: Graded) -> list[Cell] | None:
    """None for a file of results."""
    if source.startswith(_HISTORY):
        from supervise.storage.history import history_path, recorded_cells

        return recorded_cells(history_path(history), source.removeprefix(_HISTORY))
    if source == STDIN:
        return None if opens_as_table(*locate_file(STDIN_REF)) else _cells_of_source(source, settings, graded)
    store, path = locate_file(source)
    with reading(store.ref(path)):
        # To rule out a stream or a trace, a source may have to look through megabytes.
        if not settings.reading.reader and opens_as_table(store, path):
            return None
    if runs := runs_of_file(store, path, settings.searching):
        cells = _cells_of_runs(Job(store, path, settings), runs, graded)
        if all("unreadable-run" in cell.findings for cell in cells):
            # Nothing is left to compare, so reading it again gives the error itself.
            read_tree(store, runs[0], settings.reading)
        return with_places(cells, store.ref(path))
    store, path = open_if_archive(store, path)
    with reading(store.ref(path)):
        if store.stamp(path) is not None and not is_sqlite(store, path):
            if (run := recognise(store, path, settings.reading)) and not run.is_guess:
                return _cells_of_source(source, settings, graded)
            if why := why_no_run(store, path, settings.reading):
                raise SuperviseError(f"{store.ref(path)} holds {why}.")
            return None
        if "[Content_Types].xml" in (store.list(path) or {}):
            raise SuperviseError(f"{source} is a spreadsheet's own format. Save it as CSV.")
    return _cells_of_source(source, settings, graded)


def _cells_of_source(source: str, settings: Settings, graded: Graded) -> list[Cell]:
    job, runs = runs_named(source, settings)
    return with_places(_cells_of_runs(job, runs, graded), job.store.ref(job.root))


def _cells_of_runs(job: Job, runs: list[Run], graded: Graded) -> list[Cell]:
    """Nor may two sources share a verdict."""
    refuse_shared_verdicts(job, runs, graded)
    return cells_of(job, runs)[0]
