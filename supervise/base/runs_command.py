"""The command lines that list an arm's runs."""

import shlex
from collections.abc import Mapping
from contextvars import ContextVar
from typing import NamedTuple

from supervise.base.secrets import mask_path
from supervise.base.text import one_line


class Origin(NamedTuple):
    """A source of runs, and an arm's name there."""

    source: str
    # None if the arm is all that the source holds.
    arm: str | None


class Typed(NamedTuple):
    """What the user typed, which no document holds: a round's folder, or where each compared arm came from."""

    sources: str | Mapping[str, list[Origin]]
    options: tuple[str, ...] = ()


TYPED: ContextVar[Typed | None] = ContextVar("typed", default=None)


def runs_commands(arm: str, *filters: str, is_only_arm: bool) -> list[str]:
    """Quoted for a shell. There is none for an arm that came from no runs, or outside the command line."""
    if (typed := TYPED.get()) is None:
        return []
    sources = typed.sources
    origins = [Origin(sources, None if is_only_arm else arm)] if isinstance(sources, str) else sources.get(arm, [])
    commands = []
    for source, name in origins:
        words = ["supervise", "runs", source, *typed.options, *(("--arm", name) if name else ()), *filters]
        commands.append(one_line(shlex.join(map(mask_path, words))))
    return commands
