"""Remembers what was typed, so that the commands which an output suggests cover the same runs."""

import os
from collections.abc import Mapping
from functools import cache
from typing import Any

import click

from supervise.base.command_lines import TYPED, Typed, typed
from supervise.cli.streams import on_terminal


def remember(context: click.Context, command: click.Command, arguments: list[str]) -> None:
    """Until `context` closes. The values are as they were typed, so that `--since 7d` stays that."""
    # With its parent, as a command keeps the help option of the first context that asks for one.
    trial = click.Context(command, context, resilient_parsing=True)
    values, _, given = command.make_parser(trial).parse_args(list(arguments))
    source, options = None, {}
    for parameter in dict.fromkeys(given):
        name, flag = str(parameter.name), parameter.opts[0]
        value = values.get(name)
        if not isinstance(parameter, click.Option):
            source = value if isinstance(value, str) else None
        elif parameter.is_flag:
            options[name] = [flag]
        else:
            options[name] = [
                word for one in (value if isinstance(value, list) else [value]) for word in (flag, str(one))
            ]
    token = TYPED.set(Typed(str(command.name), source, options))
    context.call_on_close(lambda: TYPED.reset(token))


def also_remember(**known: Any) -> None:
    TYPED.set(typed()._replace(**known))


def is_for_a_person(kind: str | None) -> bool:
    """A script that reads rows would take a closing line for one."""
    return kind == "text" or (kind in (None, "table") and on_terminal())


def prefer_short_names(kind: str | None) -> None:
    """From now on, since files keep to whole paths. Ids are looked up only for a person who named no path."""
    source, options = typed().source, typed().options
    is_path = source is not None and (source == "-" or source != os.path.basename(source) or os.path.exists(source))
    uses_ids = (not is_path or "last" in options) and not {"reader", "opencode_db"} & options.keys()
    ids = cache(_session_ids) if uses_ids else dict[str, str]
    if is_for_a_person(kind):
        also_remember(short_name=lambda run: ids().get(run) or _from_here(run))


def _from_here(run: str) -> str:
    relative = run.removeprefix(os.path.join(os.getcwd(), ""))
    return relative if relative[:1].isalnum() and ":" not in relative else run


def _session_ids() -> Mapping[str, str]:
    from supervise.cli.options import settings_from
    from supervise.commands.kit.short_ids import short_ids

    return short_ids(settings_from({}, quiet=True, saves_results=False))
