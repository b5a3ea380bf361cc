"""What several families of metrics need, worked out once."""

from typing import TypeVar

from supervise.base.measured import Measured, Reason, Unavailable, unless
from supervise.base.money import why_unrecorded
from supervise.base.prices import Prices
from supervise.metrics.spend.spending import spending
from supervise.metrics.steps.avoidable import find_avoidable
from supervise.metrics.time.concurrency import concurrency, unless_outlasted
from supervise.metrics.time.wall import find_wall, wall_time
from supervise.record.tree import NO_SUPERVISOR, Journal, Tree

T = TypeVar("T")


class Facts:
    def __init__(self, tree: Tree, prices: Prices) -> None:
        self.tree, journal = tree, tree.journal
        self.prices = prices
        self.wall = unless_outlasted(find_wall(tree), tree.known_workers)
        self.wall_ms, self.wall_source = wall_time(tree, self.wall)
        self.concurrency = self.if_supervised(concurrency(tree))
        self.spending = spending(tree, prices)
        self.avoidable = find_avoidable(tree, self.spending)
        # Why workers may be missing, and why either they or their closes and follow-ups may be.
        self.lost_workers: list[Reason] = []
        self.lost_lives: list[Reason] = []
        if isinstance(journal, Unavailable):
            self.lost_workers = self.lost_lives = [journal]
        elif tree.traits.has_supervisor:
            self.lost_workers = [*journal.lost_workers]
            self.lost_lives = [*journal.lost_workers, *journal.lost_ends]
        self.lost_fates = self.lost_lives + ([*journal.lost_failures] if isinstance(journal, Journal) else [])
        self.unrecorded_calls = journal.unrecorded_calls if isinstance(journal, Journal) else []
        # Those calls are no agent's, so they make floors only of the run's totals.
        self.why_unrecorded = why_unrecorded(self.unrecorded_calls)
        # For figures that a missing row could move either way, and that so cannot be floors.
        self.all_workers = unless(self.lost_lives, tree.workers)
        self.exact_concurrency = unless(self.lost_lives, self.concurrency)

    def if_supervised(self, value: Measured[T]) -> Measured[T]:
        return value if self.tree.traits.has_supervisor else NO_SUPERVISOR
