"""Gives the readers of a harness's sessions the scan cache, which lies above them."""

from supervise.base import limits
from supervise.commands.kit.settings import Settings
from supervise.readers.source import HARNESS_NAMES, Run
from supervise.readers.stores.base import Store
from supervise.readers.stores.caching import CachingStore
from supervise.readers.stores.disk import DiskStore
from supervise.storage.cache.scans import SavedScans

# Few of many sessions will ever grow again, so a look at many saves only the scans that would take long to repeat.
_SAVED_AMONG_MANY_BYTES = 2 * limits.MIB


def with_scan_cache(store: Store, run: Run, settings: Settings, *, is_one_of_many: bool = False) -> Store:
    how = settings.execution
    if not isinstance(store, DiskStore) or run.source not in HARNESS_NAMES or how.force:
        return store
    # A scan holds excerpts.
    if not how.saves_rates or settings.reading.no_text:
        return CachingStore(store, SavedScans(None))
    return CachingStore(store, SavedScans(_SAVED_AMONG_MANY_BYTES if is_one_of_many else 0))
