"""Findings about how the run behaved. A healthy run raises none."""

import ntpath
import posixpath
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from supervise.base.findings import Note
from supervise.base.measured import known_part, or_none
from supervise.base.text import counted, duration, error_excerpt, listed, shorten, tool_words
from supervise.metrics.facts import Facts
from supervise.metrics.findings.cheating import cheating_findings
from supervise.metrics.findings.claims import unbacked_claims
from supervise.metrics.findings.failed_calls import failed_call_findings
from supervise.metrics.findings.steps import step_findings
from supervise.metrics.time.concurrency import worker_wall_ms
from supervise.parse.patch_notes import patch_notes
from supervise.record.tree import NO_OWN_TRANSCRIPT, Node

if TYPE_CHECKING:
    from supervise.documents.blocks import Diagnosis, Outcome
    from supervise.documents.rows import LiveAgent

_STRAGGLER_FACTOR = 3
_SMALLEST_WAVE = 3
_SHORTEST_LOOP = 3


def behaviour(facts: Facts, outcome: "Outcome", diagnosis: "Diagnosis", live: list["LiveAgent"]) -> Iterator[Note]:
    if outcome.sup_status == "running":
        # With no transcript, nothing shows whether it ended. A gap says that already.
        if NO_OWN_TRANSCRIPT not in facts.lost_workers:
            doing = _doing("The supervisor", live[0] if live else None)
            yield Note("unfinished", f"The run is still live or was killed, so its totals may be too low{doing}")
    elif facts.tree.traits.needs_score and outcome.judge_resolved is None and outcome.judge_score is None:
        yield Note("ungraded", "The attempt has no valid score, so it counts neither as a success nor as a failure")
    if outcome.verify_pass is True and outcome.judge_resolved is False:
        yield Note("false-accept", "The run's own verify step passed, but the judge did not resolve it")
    if (patch := or_none(outcome.patch)) and patch.test_files_touched:
        files = listed(patch.test_files_touched, 5, "see outcome.patch in the JSON")
        yield Note("tests-touched", f"The patch changes {files}")
    yield from patch_notes(or_none(facts.tree.bundle.patch) or b"")
    if patch and not patch.files and outcome.delivered is True:
        yield Note("patch-mismatch", "The run says that it delivered a patch, but the patch is empty")
    yield from cheating_findings(facts.tree)
    shared = {file.path: file.workers for file in or_none(diagnosis.shared_files) or []}
    yield from agent_findings(facts, live, shared)


def agent_findings(facts: Facts, live: list["LiveAgent"], shared_files: dict[str, list[str]]) -> Iterator[Note]:
    """Those that do not depend on the run's outcome."""
    if cut_off := known_part(facts.tree.cut_off_replies):
        yield Note("brain-truncated", f"The output limit cut off {cut_off} of the supervisor's replies")
    if (journal := or_none(facts.tree.journal)) is None:
        return
    if facts.tree.traits.expects_workers and not journal.workers and not journal.lost_workers:
        yield Note("no-delegation", "The supervisor spawned no worker")
    if facts.avoidable.agents:
        yield from step_findings(facts)
        yield from unbacked_claims(facts)
        yield from failed_call_findings(facts)
    live_by_id = {agent.node_id: agent for agent in live}
    for worker in journal.workers:
        if worker.outcome is None and not worker.lacks_outcome:
            doing = _doing("It", live_by_id.get(worker.id))
            yield Note("never-settled", f"{_name(worker)} has no recorded end{doing}", worker.id)
        yield from _about_worker(worker)
    for path, editors in shared_files.items():
        names = listed([_name(journal.nodes[key]) for key in editors], 5, "see diagnosis.sharedFiles in the JSON")
        yield Note("duplicate-work", f"{path} was changed at the same time by {names}", editors[0])
    if concurrency := or_none(facts.concurrency):
        for wave in concurrency.waves:
            if len(wave) >= _SMALLEST_WAVE:
                yield from _stragglers(wave)
        if len(journal.workers) >= _SHORTEST_LOOP:
            yield from _retry_loops(journal.workers)


def _name(worker: Node) -> str:
    label = f'"{shorten(worker.label, 60)}"{worker.name_ending}'
    return f"{label} ({worker.files.stem})" if worker.files and worker.files.stem != worker.label else label


def _doing(who: str, agent: "LiveAgent | None") -> str:
    """A further sentence, for an agent that is in a tool."""
    if agent is None or agent.tool is None:
        return ""
    since = f" since {agent.tool_since[:16].replace('T', ' ')} UTC" if agent.tool_since else ""
    return f". {who} has been in {tool_words(agent.tool, agent.target)}{since}"


def _about_worker(worker: Node) -> Iterator[Note]:
    if worker.has_short_log:
        yield Note("short-log", f"The log of {_name(worker)} has no finished row", worker.id)
    if worker.error or worker.status == "down":
        why = error_excerpt(worker.error) or "no reason was recorded"
        yield Note("worker-error", f"{_name(worker)} failed: {why}", worker.id)
    if worker.steers and (lost := sum(steer.delivered is False for steer in worker.steers.values())):
        yield Note("steer-undelivered", f"{counted(lost, 'steer')} never reached {_name(worker)}", worker.id)
    if worker.cwd and worker.edited and (leaks := sorted({p for p in worker.edited if _outside(worker.cwd, p)})):
        files = listed(leaks, 3, "see its filesChanged in the JSON" if {*leaks} <= {*(worker.changed or ())} else "")
        yield Note("worktree-leak", f"{_name(worker)} wrote {files} outside {worker.cwd}", worker.id)


def _outside(folder: str, path: str) -> bool:
    if folder[0] == "/" and path.startswith(folder + "/") and ".." not in path:
        return False
    paths = ntpath if "\\" in folder else posixpath
    home = paths.normcase(paths.normpath(folder)).rstrip(paths.sep) + paths.sep
    return not paths.normcase(paths.normpath(paths.join(folder, path))).startswith(home)


def _stragglers(wave: list[Node]) -> Iterator[Note]:
    times = [(ms, worker) for worker in wave if (ms := worker_wall_ms(worker)) is not None]
    if len(times) < _SMALLEST_WAVE:
        return
    ordered = sorted(ms for ms, _ in times)
    # Importing `statistics` for its median would add a twentieth to a small report's time.
    typical = (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
    for ms, worker in times:
        if ms > _STRAGGLER_FACTOR * typical:
            message = f"{_name(worker)} took {duration(ms)}; the median of its wave was {duration(typical)}"
            yield Note("straggler", message, worker.id)


def _retry_loops(workers: list[Node]) -> Iterator[Note]:
    tries: dict[tuple[str | None, str], list[Node]] = defaultdict(list)
    for worker in workers:
        tries[worker.parent_id, worker.label].append(worker)
    for same in (same for same in tries.values() if len(same) >= _SHORTEST_LOOP):
        streak = longest = 1
        for last, retry in pairwise(same):
            went_wrong = last.settled and (last.status == "down" or last.passed is False)
            streak = streak + 1 if went_wrong and (last.ended_at or 0) <= (retry.spawned_at or 0) else 1
            longest = max(longest, streak)
        if longest >= _SHORTEST_LOOP:
            label = shorten(same[0].label, 60)
            message = f'"{label}" was tried {longest} times in a row, each after the last went wrong'
            yield Note("retry-loop", message, same[-1].id)
