"""Remembers how runs were named and read, so that the output can print a command which lists some of them."""

from collections.abc import Mapping

import click

from supervise.base.runs_command import TYPED, Origin, Typed
from supervise.cli.options import round_reading


def remember_sources(sources: str | Mapping[str, list[Origin]]) -> None:
    """Until the command ends."""
    context, words = click.get_current_context(), []
    for option in click.command()(round_reading(lambda: None)).params:
        if value := context.params[str(option.name)]:
            words += [option.opts[0]] if value is True else [option.opts[0], str(value)]
    token = TYPED.set(Typed(sources, tuple(words)))
    context.call_on_close(lambda: TYPED.reset(token))
