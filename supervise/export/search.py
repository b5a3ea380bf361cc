"""A search's hits as its JSON."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from supervise.base.times import iso_or_none
from supervise.record.hits import RunHits, SearchEnd


def hit_rows(run: RunHits) -> Iterator[dict[str, Any]]:
    """The fields of `SearchHit`."""
    for hit in run.hits:
        yield {
            "runRef": run.run_ref,
            "nodeId": hit.node_id,
            "label": hit.label,
            "step": hit.step,
            "kind": hit.kind,
            "at": iso_or_none(hit.at),
            "snippet": hit.snippet.before + hit.snippet.match + hit.snippet.after,
        }


def search_json(runs: Iterable[RunHits], end: SearchEnd) -> Iterator[str]:
    """`SearchResult` in pieces, a line for each hit, so that any number of them takes little memory."""
    opening, gap = '{\n  "schema": "supervise.search@1",\n  "hits": [', "\n    "
    for run in runs:
        yield opening + gap + f",{gap}".join(msgspec.json.encode(row).decode() for row in hit_rows(run))
        opening = ","
    closing = "\n  ]" if opening == "," else f"{opening}]"
    yield f'{closing},\n  "more": {str(end.more).lower()},\n  "notSearched": {end.not_searched}\n}}\n'
