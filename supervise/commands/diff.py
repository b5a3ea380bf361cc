"""Two runs, each analysed or taken from its saved report, and then paired."""

import os
import re

from pydantic import ValidationError

from supervise.base.errors import SuperviseError, reading
from supervise.commands.kit.analysis import analyse, detail_of
from supervise.commands.kit.loading import RunLike, load
from supervise.commands.kit.settings import Settings, path_text
from supervise.documents.diff import Diff
from supervise.documents.report import Report
from supervise.parse.report_text import with_safe_text
from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.source import Reader
from supervise.readers.stores import locate_file
from supervise.readers.stores.base import STDIN, STDIN_REF
from supervise.record.bundle import Bundle
from supervise.record.tree import Tree
from supervise.render.diff.sentence import diff_sentence
from supervise.stats.diff import pair_reports
from supervise.storage.pages import save_page

# A report's JSON opens with its schema.
_REPORT_START = re.compile(rb'\s*\{\s*"schema"\s*:\s*"tangle\.supervisor-run@')
_START_BYTES = 256


def diff_runs(a: RunLike | Report, b: RunLike | Report, settings: Settings) -> Diff:
    return diff_reports(_read(a, settings)[0], _read(b, settings)[0])


def diff_reports(a: Report, b: Report) -> Diff:
    diff = pair_reports(a, b)
    return diff.model_copy(update={"summary": diff_sentence(diff)})


def diff_with_pages(a: str, b: str, settings: Settings) -> tuple[Diff, str]:
    """With the path of its page, which links to a page of each run beside it."""
    from supervise.render.html import render_diff, render_run

    def saved(given: str) -> tuple[Report, str]:
        report, tree = _read(given, settings)
        page = render_run(report, detail_of(tree, settings) if tree else None)
        return report, os.path.basename(save_page("run", page))

    (first, first_page), (second, second_page) = saved(a), saved(b)
    diff = diff_reports(first, second)
    return diff, save_page("diff", render_diff(diff, first_page, second_page))


def _read(given: RunLike | Report, settings: Settings) -> tuple[Report, Tree | None]:
    """A saved report has no tree."""
    if not isinstance(given, Report | Reader | Bundle):
        given = _saved_report(path_text(given, "A run")) or given
    if isinstance(given, Report):
        return with_safe_text(given, no_text=settings.reading.no_text), None
    tree, _ = load(given, settings)
    return analyse(tree, settings), tree


def _saved_report(name: str) -> Report | None:
    store, path = locate_file(STDIN_REF if name == STDIN else name)
    with reading(store.ref(path)):
        if not (store.stamp(path) and _REPORT_START.match(read_utf8(store, path, _START_BYTES))):
            return None
        data = read_utf8(store, path)
    try:
        return Report.model_validate_json(data)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the file"
        raise SuperviseError(
            f"{name} is not a report that this version reads ({where}: {first['msg']}). Give the run itself."
        ) from None
