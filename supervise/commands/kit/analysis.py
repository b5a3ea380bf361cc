"""Hands the pure analyzer what it cannot look up: prices and the time."""

from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base.prices import Price
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.settings import Settings
from supervise.readers.prices.lists import look_up
from supervise.record.bundle import Bundle
from supervise.record.detail import RunDetail
from supervise.record.tree import Tree
from supervise.storage.cache.rates import listed_price

if TYPE_CHECKING:
    from supervise.documents.report import Report
    from supervise.metrics.facts import Facts


def prices_for(tree: Tree, settings: Settings) -> dict[str, Price]:
    """A saved bundle's own prices stand in for the built-in list."""
    from supervise.metrics.spend.spending import models_to_price

    saves = settings.execution.saves_rates
    listed = partial(listed_price, saves=saves) if tree.bundle.prices is None else tree.bundle.prices.get
    return (tree.bundle.prices or {}) | look_up(models_to_price(tree), settings.prices, listed)


def analyse(tree: Tree, settings: Settings) -> "Report":
    from supervise.metrics.report import analyze_tree

    return analyze_tree(tree, prices_for(tree, settings), settings.now())


def detail_of(tree: Tree, settings: Settings) -> RunDetail:
    """Only for the views that show steps."""
    from supervise.metrics.facts import Facts

    return detail_from(Facts(tree, prices_for(tree, settings)))


def detail_from(facts: "Facts") -> RunDetail:
    from supervise.metrics.steps.detail import run_detail
    from supervise.parse.masking import mask_file

    detail = run_detail(facts)
    return replace(detail, patches={key: mask_file(patch) for key, patch in detail.patches.items()})


def self_contained(given: RunLike, settings: Settings) -> Bundle:
    """The run's bundle with the prices it needs, so that it gives the same report anywhere."""
    from supervise.parse.masking import Masker

    tree, _ = load(given, settings)
    return replace(Masker(tree).bundle(), prices=prices_for(tree, settings), read_at=settings.now())
