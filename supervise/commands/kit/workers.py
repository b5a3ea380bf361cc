"""Finds the agent that `--worker` names."""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

from supervise.base.errors import SuperviseError
from supervise.base.namesakes import name_endings
from supervise.base.text import listed

T = TypeVar("T")


class WorkerNames(NamedTuple):
    # None for a log that matches no worker.
    id: str | None
    name: str
    label: str | None


def find_worker(run_ref: str, root: tuple[str | None, T] | None, workers: Mapping[WorkerNames, T], wanted: str) -> T:
    """By id, else by name, else by a part of either that only one worker has. `root` comes with its id."""
    if root and wanted in ("supervisor", root[0]):
        return root[1]
    endings = name_endings([(one.name, one.label) for one in workers])
    matches = (
        [one for one in workers if one.id == wanted]
        or [one for one in workers if wanted in (one.name, one.label)]
        or [one for one, ending in zip(workers, endings, strict=True) if wanted == one.name + ending]
        or [one for one in workers if wanted.lower() in " ".join(filter(None, one)).lower()]
    )
    if len(matches) == 1:
        return workers[matches[0]]
    names = [f"{one.id or one.name} ({one.label})" for one in matches or workers]
    choices = listed(
        ["supervisor", *names] if root and not matches else names, 10, "report --format json lists them all"
    )
    problem = f"{len(matches)} workers match {wanted}" if matches else f"{run_ref} has no worker {wanted}"
    raise SuperviseError(f"{problem}. Choose from: {choices}." if choices else f"{problem}, and no other workers.")
