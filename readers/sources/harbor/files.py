"""Tells Harbor's files from others by their first bytes, and keeps references inside their folder."""

import os
import posixpath
import re

from supervise.readers.find.private import has_harness_config
from supervise.readers.kit.artifacts import join, read_utf8
from supervise.readers.kit.sniffing import FIRST_LOOK
from supervise.readers.stores.base import Listing, Store

TRAJECTORY = "agent/trajectory.json"
# How the name of a trial begins that its job planned and lacks.
MISSING_TRIAL = "missing-trial-"
_ATIF = re.compile(rb'"schema_version"\s*:\s*"ATIF-v')
_JOB_KEYS = {"result.json": b'"n_total_trials"', "config.json": b'"job_name"'}
_PARTS_OF_A_TRIAL = ("agent", "steps", "verifier", "trial.log")


def head(store: Store, path: str) -> bytes:
    """Empty if there is no such file, or it cannot be read."""
    try:
        return read_utf8(store, path, FIRST_LOOK)
    except OSError:
        return b""


def may_be_trajectory(store: Store, path: str) -> bool:
    start = head(store, path)
    if not start.lstrip().startswith(b"{"):
        return False
    if b'"ATIF-v' in start:
        return bool(_ATIF.search(start))
    # A writer may put the version after these, which can be long.
    is_cut = len(start) == FIRST_LOOK and (b'"step_id"' in start or b'"tool_definitions"' in start)
    return is_cut and bool(_ATIF.search(read_utf8(store, path)))


def has_trial_name(name: str) -> bool:
    """Harbor ends the name of a trial's folder with `__` and seven random characters."""
    return name[-9:-7] == "__" and name[-7:].isalnum()


def is_job_file(store: Store, path: str) -> bool:
    key = _JOB_KEYS.get(path.rpartition("/")[2])
    return key is not None and key in head(store, path)


def is_job(store: Store, folder: str, listing: Listing) -> bool:
    if "config.json" not in listing and "lock.json" not in listing and "job.log" not in listing:
        return False
    if has_harness_config(folder, listing):
        return False
    return any(name in listing and is_job_file(store, join(folder, name)) for name in _JOB_KEYS)


def is_trial(store: Store, folder: str, listing: Listing) -> bool:
    """Ask `is_job` first: an old job's result holds its trials' results."""
    records = [name for name in ("config.json", "result.json") if name in listing]
    if not records or not ("config.json" in listing or any(name in listing for name in _PARTS_OF_A_TRIAL)):
        return False
    if has_harness_config(folder, listing):
        return False
    if any(b'"trial_name"' in head(store, join(folder, name)) for name in records):
        return True
    return "agent" in listing and may_be_trajectory(store, join(folder, TRAJECTORY))


def is_missing(store: Store, path: str) -> bool:
    return path.rpartition("/")[2].startswith(MISSING_TRIAL) and store.stamp(path) is None and store.list(path) is None


def inside(store: Store, folder: str, reference: str) -> str | None:
    """The path that a reference means, or None if it or a link on its way leads out of the folder."""
    path = posixpath.normpath(posixpath.join(folder, reference))
    if "://" in reference or "\0" in reference or "\\" in reference:
        return None
    if not path.startswith(join(folder, "")) or (not folder and path.partition("/")[0] in ("", "..")):
        return None
    if store.on_disk and not os.path.realpath(path).startswith(os.path.join(os.path.realpath(folder), "")):
        return None
    return path
