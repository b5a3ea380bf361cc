"""Removes all that the cache holds of runs."""

import shutil
from pathlib import Path

from supervise.storage.cache.scans import forget_scans
from supervise.storage.files import cannot_write
from supervise.storage.folders import cache_folder


def empty_cache() -> None:
    """All of it goes, since any round's results or page may quote a session, as may those of earlier versions."""
    forget_scans()
    for folder in (*Path(cache_folder()).glob("results-*"), *Path(cache_folder()).glob("pages")):
        try:
            shutil.rmtree(folder)
        except OSError as error:
            if folder.exists():
                raise cannot_write(str(folder), error) from None
