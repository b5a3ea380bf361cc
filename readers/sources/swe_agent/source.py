"""Finds mini-swe-agent and SWE-agent trajectories, and the instances of a batch that left none."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from supervise.base.text import encodable
from supervise.readers.kit.artifacts import join, read_utf8
from supervise.readers.kit.places import REP_FOLDER
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.source import ReadOptions, Run, RunCell, Source
from supervise.readers.sources.swe_agent.layout import ENDINGS, PREDICTIONS, batch_of, predicted, stem_of, trajectory_in
from supervise.readers.stores import INSTANCE_REPORT
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle
from supervise.record.text import Transcript

# How mini-swe-agent begins a trajectory, which `mini -o` may have given any name.
_OPENING = rb'\s*\{\s*"info"\s*:\s*\{\s*"model_stats"'
_FIRST_KEY = rb'\s*\{\s*"(?:environment|trajectory|history|info|messages|instance_id)"'


class SweAgentSource(Source):
    description = "a mini-swe-agent or SWE-agent trajectory"
    file_endings = (*ENDINGS, PREDICTIONS)

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        if store.stamp(path) is None:
            inside = trajectory_in(store, path) if store.list(path) else None
            if inside and not options.ledger and store.stamp(report := join(path, INSTANCE_REPORT)):
                return Run(self.name, inside, verdict_file=report)
            return Run(self.name, inside) if inside else None
        if posixpath.basename(path) == PREDICTIONS:
            if options.session is None or options.session not in predicted(store, path):
                return None
            own = trajectory_in(store, join(posixpath.dirname(path), options.session))
            return Run(self.name, own) if own else Run(self.name, path, options.session)
        return Run(self.name, path) if _is_trajectory(store, path) else None

    def runs_in_files(self, store: Store, paths: list[str], options: ReadOptions) -> list[Run]:
        every: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            if not path.endswith(PREDICTIONS) and _is_trajectory(store, path):
                every[batch_of(path)].append(path)
        trajectories = every
        if len(every) > 1:
            from supervise.readers.sources.swe_agent.copies import without_copied_runs

            trajectories = without_copied_runs(store, every)
        batches = {folder: [Run(self.name, path) for path in own] for folder, own in trajectories.items()}
        found = set(paths)
        for folder, runs in batches.items():
            if (predictions := join(folder, PREDICTIONS)) in found:
                started = {stem_of(path) for path in (*every[folder], *trajectories[folder])}
                runs += [Run(self.name, predictions, key) for key in predicted(store, predictions) - started]
        cells = _cells(list(batches))
        return [replace(run, cell=cells.get(folder)) for folder, runs in batches.items() for run in runs]

    def with_verdicts(self, store: Store, runs: list[Run], files: list[str]) -> list[Run]:
        from supervise.readers.sources.swe_agent.verdicts import with_verdicts

        return with_verdicts(store, runs, files)

    def names_for(self, store: Store, path: str) -> list[str]:
        """Any file with its ending is taken, so the content must show that it is one."""
        return [f"stdin{ENDINGS[0]}"] if re.match(_FIRST_KEY, read_utf8(store, path, FIRST_LOOK)) else []

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        return next(self.read_many(store, [run], options))

    def read_many(self, store: Store, runs: list[Run], options: ReadOptions) -> Iterator[Bundle]:
        from supervise.readers.sources.swe_agent.reader import read_never_started, read_trajectory

        if runs[0].session:
            return read_never_started(store, runs, options)
        return (read_trajectory(store, run, options) for run in runs)

    def transcripts(self, store: Store, path: str, agents: list[str]) -> Iterator[Transcript]:
        from supervise.readers.sources.swe_agent.reader import read_transcripts

        return read_transcripts(store, path, agents)


def _is_trajectory(store: Store, path: str) -> bool:
    if path.endswith(".traj.json"):
        return True
    if path.endswith(".traj"):
        # Simulations give this ending to binary files.
        return read_utf8(store, path, 64).lstrip()[:1] in (b"{", b"")
    return path.endswith(".json") and bool(re.match(_OPENING, read_utf8(store, path, 256)))


def _cells(folders: list[str]) -> dict[str, RunCell]:
    """Batches of one model are kept apart by their folders' names. A `rep-<n>` folder numbers a repetition."""
    if len(folders) < 2:
        return {}
    shared = len(posixpath.commonprefix([folder.split("/") for folder in folders]))
    cells = {}
    for folder in folders:
        own = folder.split("/")[shared:]
        tag = "/".join(part for part in own if not REP_FOLDER.fullmatch(part))
        cells[folder] = RunCell(None, None, None, encodable(tag) or None)
    return cells
