"""How a reader gets from a cost to its step."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from supervise.base.command_lines import show_command
from supervise.documents.profile import Piece, Slice


class Way(NamedTuple):
    command: str
    step: int | None
    # The agent's key, on a page that has its steps.
    worker: int | None = None
    # The step's address, in the viewer.
    link: str | None = None


WayTo: TypeAlias = Callable[[Piece | Slice], Way | None]


def by_command(place: Piece | Slice) -> Way | None:
    if place.node_id is None:
        return None
    worker = None if place.agent == "supervisor" else place.node_id
    return Way(show_command(place.run_ref, worker, place.step), place.step)
