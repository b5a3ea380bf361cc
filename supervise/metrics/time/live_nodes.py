"""Which agents have not ended."""

from supervise.base.measured import Measured, Unavailable
from supervise.record.tree import Node, Tree


def live_nodes(tree: Tree) -> Measured[list[Node]]:
    """The root and then its live workers; empty once the run has ended."""
    journal, has_ended = tree.journal, tree.account.has_ended
    if isinstance(journal, Unavailable):
        return [] if has_ended else journal
    if has_ended:
        # A session's turn can end while workers go on in the background.
        may_go_on = not tree.traits.has_folder and not tree.traits.is_graded and tree.account.status == "completed"
        workers = [one for one in journal.workers if one.outcome is None and one.has_steps] if may_go_on else []
        if not workers:
            return []
    elif journal.root.outcome and tree.account.status != "running":
        return []
    else:
        workers = [one for one in journal.workers if one.outcome is None and not (one.files and one.files.has_finished)]
    return [journal.root, *(one for one in workers if not one.lacks_outcome)]
