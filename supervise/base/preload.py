"""Imports made early, at a time when this process would only wait for its workers."""

from collections.abc import Iterable
from importlib import import_module


def preload(modules: Iterable[str]) -> None:
    for module in modules:
        import_module(module)
