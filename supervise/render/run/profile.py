"""The profile on a run's page, where a piece opens its agent's step."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

from supervise.base.command_lines import profile_command
from supervise.documents.profile import Piece, Profile, Slice
from supervise.render.profile.cells import ProfileCells, profile_cells
from supervise.render.profile.ways import Way, by_command
from supervise.render.run.agents import Agent

_SHOWN = 5
# From an agent's node id, and perhaps a step, to an address.
LinkTo: TypeAlias = Callable[[str, int | None], str]


def profile_section(
    run_ref: str, profile: Profile | None, agents: list[Agent], link_to: LinkTo | None
) -> tuple[ProfileCells | None, dict[int, set[int]]]:
    """None for a cost that cannot be split. With it come the steps that it leads to, by agent key."""
    keys = {agent.node_id: key for key, agent in enumerate(agents) if agent.steps}
    steps: dict[int, set[int]] = defaultdict(set)

    def way_to(place: Piece | Slice) -> Way | None:
        way = by_command(place)
        if way and link_to and place.node_id:
            return way._replace(link=link_to(place.node_id, place.step))
        if way is None or place.node_id not in keys:
            return way
        if place.step is not None:
            steps[keys[place.node_id]].add(place.step)
        return way._replace(worker=keys[place.node_id])

    cells = profile_cells(profile, profile_command(run_ref), _SHOWN, way_to) if profile else None
    return cells if cells and cells.causes else None, steps
