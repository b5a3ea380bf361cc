"""Options as callers give them, and what they amount to together with the environment."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from supervise.base.errors import ArgumentError, UsageError, require_type
from supervise.base.prices import Price
from supervise.base.times import YEAR_9999
from supervise.readers.prices.lists import parse_prices
from supervise.readers.source import SHARED_FILES, ReadOptions, RunOptions, sources_with_options
from supervise.readers.stores import is_url, named_stamp, read_named
from supervise.storage.folders import prices_file


def _log(line: str) -> None:
    import logging

    logging.getLogger("supervise").warning("%s", line)


class ExecutionOptions(Struct, frozen=True):
    """How the work is done. None of it changes a result."""

    jobs: int = 1
    scheduler: str | None = None
    force: bool = False
    saves_results: bool = True
    # Off for the library's functions that promise to write nothing.
    saves_rates: bool = False
    # Given the number of runs, yields a function that is told how many more are done.
    progress: Callable[[int], AbstractContextManager[Callable[[int], None]]] | None = None
    # The files that the command will write, which no run may turn out to rest on.
    outputs: tuple[str, ...] = ()
    # Says what went wrong without stopping the work.
    warn: Callable[[str], None] = _log
    # The command is run every few seconds, so the logbook need not get each look at a large live session.
    is_frequent: bool = False


class Settings(Struct, frozen=True):
    reading: ReadOptions
    prices: dict[str, Price]
    pinned_at: int | None
    # The ledger, store and prices that were named, each with its stamp.
    named_files: dict[str, str]
    execution: ExecutionOptions = ExecutionOptions()
    # For rollout rows and ATIF.
    masks_transcripts: bool = True

    @property
    def searching(self) -> ReadOptions:
        """For the search that comes before a round's workers, and so may use all the processes."""
        return replace(self.reading, jobs=self.execution.jobs)

    def now(self) -> int:
        return round(time.time() * 1000) if self.pinned_at is None else self.pinned_at


def resolve_settings(given: Mapping[str, Any], execution: ExecutionOptions | None = None) -> Settings:
    """From `RunOptions`. Checks the files that they name, so that a wrong path fails before any work is done."""
    if unknown := given.keys() - RunOptions.__annotations__.keys():
        raise ArgumentError(f"There is no option {min(unknown)}. Choose from: {', '.join(RunOptions.__annotations__)}.")
    for key in ("reader", "supervisor", "session"):
        require_type(given.get(key), str | None, key, "text")
    if not given.get("prices") and os.path.isfile(prices_file()):
        given = {**given, "prices": prices_file()}
    paths = {key: _absolute(path_text(given[key], key)) for key in (*SHARED_FILES, "ws", "patch") if given.get(key)}
    options = {**given, **paths}
    stamps = {paths[key]: named_stamp(paths[key]) for key in SHARED_FILES if key in paths}
    prices = options.pop("prices", None)
    reading = ReadOptions(**options, ledger_stamp=stamps.get(paths.get("ledger", "")))
    for source in sources_with_options():
        reading = source.prepare(reading)
    custom = parse_prices(read_named(prices), prices) if prices else {}
    return Settings(reading, custom, _pinned_time(), stamps, execution or ExecutionOptions())


def path_text(path: object, name: str) -> str:
    if isinstance(path, str | os.PathLike) and isinstance(text := os.fspath(path), str):
        return text
    raise ArgumentError(f"{name} must be a path or URL, not {type(path).__name__}.")


def _absolute(path: str) -> str:
    return path if is_url(path) else os.path.abspath(path)


def _pinned_time() -> int | None:
    pinned = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if pinned and not (pinned.isdecimal() and len(pinned) < 20 and int(pinned) * 1000 < YEAR_9999):
        raise UsageError(f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {pinned!r}.")
    return int(pinned) * 1000 if pinned else None
