"""What a table's columns may be called."""

import re
from collections.abc import Sequence

from supervise.base.errors import SuperviseError

# Of two that are both there, the earlier name is taken.
NAMES = {
    "instance": ("instance_id", "instance", "iid", "task_id"),
    "arm": ("arm",),
    "model": ("model",),
    "agent": ("agent",),
    "rep": ("rep", "trial", "attempt"),
    "resolved": ("resolved", "judgeResolved", "success", "passed"),
    "reward": ("reward", "score", "judgeScore"),
    "usd": ("usd", "allInUsd", "cost", "cost_usd"),
    "tokens": ("tokens",),
    "wall_s": ("wall_s",),
}
# Those of our own runs table.
EXPORTED = {
    "run_ref": ("runRef",),
    "harness": ("harness",),
    "supervisor_id": ("supervisorId",),
    "status": ("supStatus",),
    "category": ("failureCategory",),
    "cause": ("failureCause",),
    "error": ("failureError",),
    "tag": ("tag",),
    "usd_at_least": ("allInUsdAtLeast",),
    "estimated_usd": ("estimatedUsd",),
    "wall_ms": ("supervisorWallMs",),
}
# An export is still known for one when these were dropped from it.
OPTIONAL_IN_EXPORT = {"run_ref", "harness", "supervisor_id", "status", "cause", "error"}
# A tab comes first, so that a table of one column may have commas in its cells.
DELIMITERS = "\t,;|"
EXPECTED_HEADER = f"a column called {' or '.join(NAMES['instance'])}, and one called resolved or reward"


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


_ROLES = {_plain(name): role for role, names in (NAMES | EXPORTED).items() for name in names}


def roles_named(cells: Sequence[str]) -> set[str]:
    return {_ROLES[name] for name in map(_plain, cells) if name in _ROLES}


def is_header(cells: Sequence[str], *, ids_only: bool = False) -> bool:
    """With `ids_only`, a column of instances is header enough."""
    return "instance" in (roles := roles_named(cells)) and (ids_only or len(roles) > 1)


def roles_of(header: Sequence[str], source: str) -> dict[str, int]:
    """For each role that the header fills, its column's position."""
    names = [_plain(name) for name in header]
    unused = {"model", "agent"} if "arm" in names else set()
    if not roles_named(header) >= EXPORTED.keys() - OPTIONAL_IN_EXPORT:
        unused |= EXPORTED.keys()
    roles = {}
    for name, role in _ROLES.items():
        if name in names and role not in roles and role not in unused:
            roles[role] = names.index(name)
            if names.count(name) > 1:
                raise SuperviseError(
                    f"{source} has two columns called {header[roles[role]].strip()}. Rename or remove one."
                )
    return roles
