"""A run as a search first sees it: without its text."""

from supervise.base.measured import or_none
from supervise.base.times import instant
from supervise.metrics.overview import title
from supervise.metrics.time.wall import started_at
from supervise.record.journal import Event
from supervise.record.tree import Node, Tree
from supervise.record.usage import Outline


def outline_of(tree: Tree) -> Outline:
    nodes = nodes_to_search(tree)
    return Outline(
        tree.bundle.harness,
        tree.account.state.workspace_dir,
        started_at(tree),
        _last_at(nodes),
        steps=sum(len(node.steps) + 1 for node in nodes),
        has_root=or_none(tree.root) is not None,
        lacks_text=not (nodes and all(node.transcripts for node in nodes)),
        is_leftover=_is_leftover(tree),
    )


def nodes_to_search(tree: Tree) -> list[Node]:
    root = or_none(tree.root)
    logs = [Node("", "", Event(), files=files) for files in tree.unmatched_files]
    return [*([root] if root else []), *tree.known_workers, *logs]


def _last_at(nodes: list[Node]) -> int | None:
    steps = (instant(step.at) for node in nodes for step in node.steps[-1:])
    return max(filter(None, (*steps, *(at for node in nodes for at in (node.spawned_at, node.ended_at)))), default=None)


def _is_leftover(tree: Tree) -> bool:
    """A warm-up file of Claude Code's is a session in which nothing was said, so no text of it is missing."""
    root = or_none(tree.root)
    has_conversation = root is None or root.transcripts or root.spawned_at or tree.known_workers or title(tree)
    return tree.bundle.harness == "claude-code" and not (has_conversation or tree.traits.is_graded)
