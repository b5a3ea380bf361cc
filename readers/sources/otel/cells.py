"""A trace that lies in `runs/<instance>/<arm>/` is that instance's and arm's."""

from msgspec.structs import replace

from supervise.base.measured import Unavailable, is_broken
from supervise.readers.kit.artifacts import join, read_artifact
from supervise.readers.kit.ledger import find_verdict
from supervise.readers.kit.places import place_of
from supervise.readers.source import ReadOptions
from supervise.readers.stores.base import Store
from supervise.record.bundle import Bundle


def in_its_cell(bundle: Bundle, store: Store, folder: str, options: ReadOptions) -> Bundle:
    """The folder's verdict, or the ledger's for it, outranks the trace's own."""
    place = place_of(folder)
    if place.out is None:
        return bundle
    place, notes = replace(place, rep=bundle.rep if place.rep is None else place.rep), list(bundle.notes)
    judge = read_artifact(store, join(folder, "judge.json"), "judge.json")
    judge, source = find_verdict(store.ref(folder), place, judge, options, notes, is_solo=False)
    if not isinstance(judge, Unavailable) or is_broken(judge):
        bundle = replace(bundle, judge=judge, judge_source=source)
    return replace(
        bundle, instance_id=place.instance_id, arm=place.arm, rep=place.rep, tag=place.tag, notes=tuple(notes)
    )
