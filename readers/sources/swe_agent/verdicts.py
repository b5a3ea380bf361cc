"""Finds SWE-bench's verdicts where they lie. They name no arm, so a file grades only the one batch nearest to it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from supervise.base.text import listed
from supervise.readers.kit.artifacts import for_each, read_utf8
from supervise.readers.source import Run
from supervise.readers.sources.swe_agent.layout import PREDICTIONS, batch_of, stem_of
from supervise.readers.stores import INSTANCE_REPORT
from supervise.readers.stores.base import Store

_RUN_REPORT = re.compile(rb'"(?:total_instances|(?:resolved|unresolved|submitted|completed)_ids)"\s*:')
_START_BYTES = 4096


def with_verdicts(store: Store, runs: list[Run], files: list[str]) -> list[Run]:
    batches: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        batches[batch_of(run.path)].append(run)
    batches_under: dict[str, list[str]] = defaultdict(list)
    for batch in batches:
        for folder in _upwards(batch):
            batches_under[folder].append(batch)
    own: dict[str, list[str]] = defaultdict(list)
    shared: dict[str, str] = {}
    for path in _verdict_files(store, runs, files):
        nearest = next(batches_under[folder] for folder in _upwards(path) if folder in batches_under)
        if len(nearest) == 1:
            own[nearest[0]].append(path)
        elif nearest[0] not in shared or nearest[-1] not in shared:
            shared = dict.fromkeys(nearest, path) | shared
    return [run for batch, members in batches.items() for run in _graded(store, members, own[batch], shared.get(batch))]


def _upwards(path: str) -> Iterator[str]:
    yield path
    while path != (path := posixpath.dirname(path)):
        yield path


def _instance_of(run: Run) -> str:
    return run.session or stem_of(run.path)


def _is_instance_report(path: str) -> bool:
    return posixpath.basename(path) == INSTANCE_REPORT


def _verdict_files(store: Store, runs: list[Run], files: list[str]) -> list[str]:
    instances, taken = set(map(_instance_of, runs)), {run.path for run in runs}
    documents = {path for path in files if path.endswith(".json") and not path.endswith((".traj.json", PREDICTIONS))}
    reports = {path for path in documents if _is_instance_report(path) and _folder_name(path) in instances}
    others = for_each(store, documents - reports - taken, lambda path: _is_run_report(store, path))
    return sorted([*reports, *(path for path, is_report in others.items() if is_report)])


def _folder_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _is_run_report(store: Store, path: str) -> bool:
    with suppress(OSError):
        return bool(_RUN_REPORT.search(read_utf8(store, path, _START_BYTES)))
    return False


def _graded(store: Store, runs: list[Run], files: list[str], shared: str | None) -> list[Run]:
    """An instance with no report of its own, as when its patch was empty, goes by the run report."""
    instances = set(map(_instance_of, runs))
    reports = {path for path in files if _is_instance_report(path) and _folder_name(path) in instances}
    run_reports = [path for path in files if not _is_instance_report(path)]
    evaluations = sorted({posixpath.dirname(posixpath.dirname(path)) for path in reports})
    doubt = None
    if len(candidates := evaluations or run_reports) > 1:
        doubt = f"there are several sets of verdicts: {listed([store.ref(path) for path in candidates], 3)}"
    elif shared and not candidates:
        doubt = f"{store.ref(shared)} does not say which batch it grades"
    if doubt:
        return [replace(run, doubt=f"{doubt}. None is used: name one with --ledger") for run in runs]
    by_instance = {_folder_name(path): path for path in reports}
    fallback = run_reports[0] if len(run_reports) == 1 else None
    return [replace(run, verdict_file=by_instance.get(_instance_of(run), fallback)) for run in runs]
