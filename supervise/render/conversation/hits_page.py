"""One page of a search's hits, as finished cells."""

from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, TypeAlias

from supervise.base.text import counted, one_line, path_end, shorten
from supervise.record.hits import Hit, RunHits, SearchEnd
from supervise.record.listed import ListedRun
from supervise.render.conversation.hits import not_searched_words
from supervise.render.kit.addresses import address

HITS_ON_A_PAGE = 50

# From a run's name to its address.
RunLink: TypeAlias = Callable[[str], str | None]


def hits_page(
    runs: Sequence[RunHits],
    end: SearchEnd | None,
    page: int,
    link_to: RunLink,
    to_page: Callable[[int], str],
    listed: Callable[[str], ListedRun | None],
) -> dict[str, Any]:
    """`end` is None while the search goes on."""
    hits = [(at, hit) for at, run in enumerate(runs) for hit in run.hits]
    first, last = (page - 1) * HITS_ON_A_PAGE, page * HITS_ON_A_PAGE
    shown, has_more = hits[first:last], bool(end and end.more)
    count = f"{counted(len(hits), 'hit')} in {counted(len(runs), 'run')}"
    if end is None:
        sentence = f"{count} so far." if hits else "Searching…"
    else:
        sentence = f"The first {count}. There are more." if has_more else f"{count}." if hits else "No hits."
    return {
        "sentence": sentence,
        "not_searched": not_searched_words(end) if end else None,
        "runs": [
            _run(runs[at], listed(runs[at].run_ref), [hit for _, hit in own], link_to)
            for at, own in groupby(shown, lambda one: one[0])
        ],
        "range": f"Hits {first + 1:,} to {first + len(shown):,}" if shown else None,
        "newer": to_page(page - 1) if page > 1 else None,
        "older": to_page(page + 1) if len(hits) > last or has_more else None,
    }


def _run(run: RunHits, listed: ListedRun | None, hits: list[Hit], link_to: RunLink) -> dict[str, Any]:
    link = link_to(run.run_ref)
    # Attempts at one task share their title.
    attempt = " · ".join(filter(None, (listed.instance, listed.arm))) if listed and listed.arm else ""
    return {
        "name": shorten(one_line(run.title), 160) if run.title else attempt or path_end(run.run_ref),
        "link": link,
        "project": shorten((run.title and attempt) or path_end(run.project or ""), 120),
        "when": run.last_at and f"{datetime.fromtimestamp(run.last_at / 1000):%Y-%m-%d %H:%M}",
        "hits": [
            {
                "agent": shorten(hit.label, 60),
                "step": hit.step,
                "kind": shorten(hit.tool or hit.kind, 60),
                "snippet": hit.snippet,
                "link": link and _link(link, hit),
            }
            for hit in hits
        ],
    }


def _link(to_run: str, hit: Hit) -> str:
    agent = None if hit.is_root else hit.node_id
    return address(to_run, agent=agent, step=hit.step, entry=hit.place if hit.step is None else None)
