"""What a search does with a batch of runs, in whichever process."""

from collections.abc import Iterator
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from supervise.base.measured import or_none
from supervise.base.secrets import mask
from supervise.base.times import instant
from supervise.commands.kit.jobs import Job, RunTask
from supervise.commands.kit.local_sessions import is_inside
from supervise.commands.kit.parsing import parsed_groups
from supervise.commands.kit.projects import project_of
from supervise.commands.kit.queries import Query, SearchTask
from supervise.commands.kit.transcripts import EntryLoader
from supervise.metrics.overview import title
from supervise.metrics.steps.matches import snippet_in
from supervise.metrics.time.wall import started_at
from supervise.record.conversation import Entry
from supervise.record.hits import Hit, RunHits
from supervise.record.journal import Event
from supervise.record.tree import Node, Tree


def place(job: Job, query: Query, tasks: list[SearchTask]) -> None:
    """Reads the runs without their text, for their times, their sizes and what the filters ask."""
    for group in _trees(job, tasks):
        for task, tree in group:
            nodes = _nodes(tree)
            task.last_at = _last_at(nodes)
            task.steps = sum(len(node.steps) + 1 for node in nodes)
            task.is_wanted = _is_wanted(job, query, task, tree)
            task.lacks_text |= not (nodes and all(node.transcripts for node in nodes))


def find_hits(job: Job, query: Query, tasks: list[SearchTask]) -> list[SearchTask]:
    unmasked = replace(job.settings, masks_transcripts=False)
    for group in _trees(job, tasks):
        loader = EntryLoader((node for _, tree in group for node in _nodes(tree)), unmasked)
        for task, tree in group:
            task.found = RunHits(tree.bundle.run_ref, title(tree), _project(tree), task.last_at, [])
            for node in _nodes(tree):
                agent = loader.load(node, tree)
                task.lacks_text |= bool(agent.gap and agent.entries)
                task.found.hits += _hits(job, query, tree, node, agent.entries)
            task.lacks_text |= not _nodes(tree)
    return tasks


def _trees(job: Job, tasks: list[SearchTask]) -> Iterator[list[tuple[SearchTask, Tree]]]:
    for group in parsed_groups(job, [RunTask(index, task.run, "") for index, task in enumerate(tasks)], map):
        yield [(tasks[run.task.index], run.tree) for run in group]


def _nodes(tree: Tree) -> list[Node]:
    root = or_none(tree.root)
    logs = [Node("", "", Event(), files=files) for files in tree.unmatched_files]
    return [*([root] if root else []), *tree.known_workers, *logs]


def _project(tree: Tree) -> str | None:
    return tree.account.state.workspace_dir


def _last_at(nodes: list[Node]) -> int | None:
    steps = (instant(step.at) for node in nodes for step in node.steps[-1:])
    return max(filter(None, (*steps, *(at for node in nodes for at in (node.spawned_at, node.ended_at)))), default=None)


def _is_wanted(job: Job, query: Query, task: SearchTask, tree: Tree) -> bool:
    """An unreadable run may have been in any folder, at any time."""
    cwd = _project(tree)
    folders = cwd, project_of(cwd) if job.store.on_disk else None
    is_in_folder = not query.cwd or any(is_inside(folder, query.cwd, job.settings) for folder in folders)
    return (
        not _is_leftover(tree)
        and query.harness in (None, task.run.source, tree.bundle.harness)
        and query.overlaps(started_at(tree), task.last_at)
        and (is_in_folder or not or_none(tree.root))
    )


def _is_leftover(tree: Tree) -> bool:
    """A warm-up file of Claude Code's is a session in which nothing was said, so no text of it is missing."""
    root = or_none(tree.root)
    has_conversation = root is None or root.transcripts or root.spawned_at or tree.known_workers or title(tree)
    return tree.bundle.harness == "claude-code" and not (has_conversation or tree.traits.is_graded)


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
