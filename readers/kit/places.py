"""What a run's path says about it: `arm-runs/<tag>/rep-<n>/runs/<iid>/<arm>`."""

import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from supervise.base.text import encodable

REP_FOLDER = re.compile(r"rep-?(\d{1,9})")


class Place(Struct, frozen=True):
    instance_id: str | None = None
    arm: str | None = None
    rep: int | None = None
    tag: str | None = None
    # The folder that holds `runs/` and `patches/`.
    out: str | None = None


def place_of(path: str) -> Place:
    parts = path.replace("\\", "/").rsplit("/", 3)
    if len(parts) < 3 or parts[-3] != "runs":
        return Place(None, None, *_rep_and_tag("/".join(parts)))
    above = parts[0] if len(parts) > 3 else ""
    return Place(
        encodable(parts[-2]), encodable(parts[-1]), *_rep_and_tag(above), above or path[: path.startswith("/")]
    )


# All the cells of a repetition lie under one folder.
@lru_cache(maxsize=16)
def _rep_and_tag(folder: str) -> tuple[int | None, str | None]:
    parts = folder.split("/")
    rep = next((int(match[1]) for match in map(REP_FOLDER.fullmatch, reversed(parts)) if match), None)
    tags = [tag for name, tag in pairwise(parts) if name == "arm-runs"]
    return rep, encodable(tags[-1]) if tags else None
