"""One run: loaded, analysed and written. A round takes each of its runs through the same stages."""

import os
from functools import cache, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from supervise.base.prices import Price
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.outputs import Finished, Outputs, protect
from supervise.commands.kit.settings import Settings
from supervise.readers.prices.lists import look_up
from supervise.record.bundle import Bundle
from supervise.record.detail import RunDetail
from supervise.record.tree import Tree
from supervise.storage.cache.rates import listed_price
from supervise.storage.files import append_whole
from supervise.storage.folders import pages_folder

if TYPE_CHECKING:
    from supervise.documents.report import Report


def report_run(given: RunLike, settings: Settings, outputs: Outputs) -> "Finished[Report]":
    tree, folder = load(given, protect(settings, [outputs.log], [given]))
    # These bytes are not read again, and with 100,000 workers they are 100 MB.
    tree.bundle = replace(tree.bundle, journal=b"", brain_log=b"")
    report = analyse(tree, settings)
    from supervise.render.run.headline import run_headline
    from supervise.storage.reports import write_run

    detail = cache(partial(detail_of, tree, settings))
    done = Finished(report, detail=detail)
    with done.noting_failure():
        if outputs.writes:
            done.written = write_run(report, detail, folder, outputs.report_dir, html=outputs.html or outputs.opens)
    with done.noting_failure():
        if outputs.opens:
            is_local = done.written and os.path.exists(f"{done.written}.html")
            done.page = (
                f"{done.written if is_local else write_run(report, detail, None, pages_folder(), html=True)}.html"
            )
    with done.noting_failure():
        if outputs.log:
            append_whole(outputs.log, run_headline(report))
    return done


def prices_for(tree: Tree, settings: Settings) -> dict[str, Price]:
    """A saved bundle's own prices stand in for the built-in list."""
    from supervise.metrics.spend.spending import models_to_price

    saves = settings.execution.saves_rates
    listed = partial(listed_price, saves=saves) if tree.bundle.prices is None else tree.bundle.prices.get
    return (tree.bundle.prices or {}) | look_up(models_to_price(tree), settings.prices, listed)


def analyse(tree: Tree, settings: Settings) -> "Report":
    """Looks up the prices and the time, which the pure analyzer cannot."""
    from supervise.metrics.report import analyze_tree

    return analyze_tree(tree, prices_for(tree, settings), settings.now())


def detail_of(tree: Tree, settings: Settings) -> RunDetail:
    """Only for the views that show steps."""
    from supervise.metrics.facts import Facts
    from supervise.metrics.steps.detail import run_detail
    from supervise.parse.masking import mask_file

    detail = run_detail(Facts(tree, prices_for(tree, settings)))
    return replace(detail, patches={key: mask_file(patch) for key, patch in detail.patches.items()})


def self_contained(given: RunLike, settings: Settings) -> Bundle:
    """The run's bundle with the prices it needs, so that it gives the same report anywhere."""
    from supervise.parse.masking import Masker

    tree, _ = load(given, settings)
    return replace(Masker(tree).bundle(), prices=prices_for(tree, settings), read_at=settings.now())
