"""What a search does with a batch of runs, in whichever process."""

from collections.abc import Iterator
from hashlib import blake2b

import msgspec

from supervise.base.secrets import mask
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.local_sessions import is_inside
from supervise.commands.kit.parsing import parsed_groups
from supervise.commands.kit.projects import project_of
from supervise.commands.kit.queries import Query, SearchTask
from supervise.commands.kit.results import is_stale
from supervise.commands.kit.transcripts import EntryLoader
from supervise.metrics.outline import nodes_to_search, outline_of
from supervise.metrics.overview import title
from supervise.metrics.steps.matches import snippet_in
from supervise.readers.kit.held_text import holding_text
from supervise.record.conversation import Entry
from supervise.record.hits import Hit, RunHits
from supervise.record.tree import Node, Tree
from supervise.record.usage import Outline, decode_usage


def place(job: Job, query: Query, tasks: list[SearchTask]) -> None:
    """Reads the runs without their text, unless a saved result has their times, sizes and what the filters ask."""
    unknown = []
    for task in tasks:
        if task.saved and not is_stale(job, RunTask(task.index, task.run, "", task.saved)):
            _place(job, query, task, decode_usage(task.saved.summary).outline)
        else:
            unknown.append(task)
    for group in _trees(job, unknown):
        for task, tree in group:
            _place(job, query, task, outline_of(tree))


def _place(job: Job, query: Query, task: SearchTask, run: Outline) -> None:
    """An unreadable run may have been in any folder, at any time."""
    task.last_at, task.steps = run.last_at, run.steps
    task.lacks_text |= run.lacks_text
    folders = run.cwd, project_of(run.cwd) if job.store.on_disk and query.cwd else None
    is_in_folder = not query.cwd or any(is_inside(folder, query.cwd, job.settings) for folder in folders)
    task.is_wanted = (
        not run.is_leftover
        and query.harness in (None, task.run.source, run.harness)
        and query.overlaps(run.started_at, run.last_at)
        and (is_in_folder or not run.has_root)
    )


@holding_text()
def find_hits(job: Job, query: Query, tasks: list[SearchTask]) -> list[SearchTask]:
    for group in _trees(job, tasks):
        loader = EntryLoader((node for _, tree in group for node in nodes_to_search(tree)), job.settings)
        for task, tree in group:
            task.found = RunHits(tree.bundle.run_ref, title(tree), tree.account.state.workspace_dir, task.last_at, [])
            for node in nodes_to_search(tree):
                agent = loader.load_unmasked(node, tree)
                task.lacks_text |= bool(agent.gap and agent.entries)
                task.found.hits += _hits(job, query, tree, node, agent.entries)
            task.lacks_text |= not nodes_to_search(tree)
    return tasks


def _trees(job: Job, tasks: list[SearchTask]) -> Iterator[list[tuple[SearchTask, Tree]]]:
    for group in parsed_groups(job, [RunTask(index, task.run, "") for index, task in enumerate(tasks)], map):
        yield [(tasks[run.task.index], run.tree) for run in group]


def _hits(job: Job, query: Query, tree: Tree, node: Node, entries: list[Entry]) -> Iterator[Hit]:
    is_root, at = node is tree.root, node.spawned_at
    # Attempts at one task may well be told the same thing at the same instant.
    may_be_copy = not (tree.traits.has_folder or tree.traits.is_graded)
    for index, entry in enumerate(entries):
        at = entry.at or at
        if (query.kinds and entry.kind not in query.kinds) or not query.overlaps(at, at):
            continue
        if snippet := snippet_in(entry, query.text, masks=job.settings.masks_transcripts):
            tool = mask(entry.name) if entry.kind == "tool" and entry.name else None
            identity = _identity(entry, at) if may_be_copy and at else None
            label = "supervisor" if is_root else node.name
            yield Hit(
                node.id or node.name, label, is_root, entry.step, entry.kind, entry.at, tool, snippet, identity, index
            )


def _identity(entry: Entry, at: int) -> bytes:
    said = entry.kind, at, entry.id, entry.text, entry.reasoning, entry.input, entry.error
    return blake2b(msgspec.msgpack.encode(said), digest_size=12).digest()
