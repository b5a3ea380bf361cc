"""One agent's conversation, with each step's cost."""

from supervise.base.errors import SuperviseError
from supervise.base.measured import or_none
from supervise.commands.kit.analysis import prices_for
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.settings import Settings
from supervise.commands.kit.transcripts import EntryLoader, why_text_lacks
from supervise.commands.kit.workers import WorkerNames, find_worker
from supervise.metrics.facts import Facts
from supervise.metrics.steps.detail import steps_of
from supervise.metrics.time.wall import started_at
from supervise.record.conversation import PricedEntries
from supervise.record.journal import Event
from supervise.record.tree import Node, Tree


def read_conversation(
    given: RunLike, settings: Settings, worker: str | None, wanted: range | None, *, folds: bool = False
) -> PricedEntries:
    """Of the supervisor, unless a worker is named. No other agent's text is read."""
    tree, _ = load(given, settings)
    node = find_agent(tree, worker)
    steps = or_none(steps_of(node, Facts(tree, prices_for(tree, settings)))) or []
    if wanted is not None and wanted.start >= len(steps):
        has = f"Its steps are 0 to {len(steps) - 1}." if steps else "No steps of it are recorded."
        raise SuperviseError(f"This agent has no step {wanted.start}. {has}")
    agent = EntryLoader([node], settings).load(node, tree, wanted, folds=folds)
    gap = why_text_lacks(agent, tree)
    return PricedEntries(node, agent.entries, gap, tree.bundle.run_ref, started_at(tree), steps)


def find_agent(tree: Tree, wanted: str | None) -> Node:
    root = or_none(tree.root) or Node(tree.bundle.supervisor_id or tree.bundle.run_ref, "root", Event())
    if wanted is None:
        return root
    nodes = [*tree.known_workers, *(Node("", "", Event(), files=files) for files in tree.unmatched_files)]
    workers = {WorkerNames(node.id or None, node.name, node.label or None): node for node in nodes}
    return find_worker(tree.bundle.run_ref, (root.id, root), workers, wanted)
