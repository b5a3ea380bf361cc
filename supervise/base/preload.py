"""Imports made early, at a time when this process would only wait for its workers."""

from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module


def preload(modules: Iterable[str]) -> None:
    for module in modules:
        # Whatever needs a broken module deals with that when it imports it.
        with suppress(Exception):
            import_module(module)
