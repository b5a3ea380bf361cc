"""Names a log's arm. Logs are one arm if Inspect's `eval_set` would take them for the same task."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from hashlib import blake2b
from typing import Any, TypeAlias

import msgspec
from msgspec.structs import asdict

from supervise.base.secrets import mask
from supervise.readers.sources.inspect_ai.records import Plan, Role
from supervise.readers.sources.inspect_ai.tries import Found

# By name and group, since a task and its solver may each have an argument of one name.
Settings: TypeAlias = dict[tuple[str, int], str]

# These change how requests are sent, and not what a model answers.
_TRANSPORT = {
    *("max_retries", "max_transient_retries", "timeout", "attempt_timeout", "stream_idle_timeout"),
    *("max_connections", "adaptive_connections", "batch", "cache", "cache_prompt"),
}
_LONGEST_DETAIL = 40


def arms_of(logs: list[Found]) -> dict[str, str]:
    """By path: the model, and the settings that differ between the logs of its task.

    A task's arguments often decide its plan, so details are added only where the rest leaves two logs alike.
    """
    arms = {log.path: log.spec.model or "unknown" for log in logs}
    _add_differences(arms, logs, _settings, lambda log: log.spec.task)
    _add_differences(arms, logs, _details, lambda log: (log.spec.task, arms[log.path]))
    return {path: mask(arm) for path, arm in arms.items()}


def _add_differences(
    arms: dict[str, str], logs: list[Found], read: Callable[[Found], Settings], group: Callable[[Found], object]
) -> None:
    groups: dict[object, list[Found]] = defaultdict(list)
    for log in logs:
        groups[group(log)].append(log)
    for same in groups.values():
        settings = list(map(read, same))
        names = sorted({name for own in settings for name in own})
        differing = [name for name in names if len({own.get(name) for own in settings}) > 1]
        for log, own in zip(same, settings, strict=True):
            arms[log.path] += "".join(f" {name[0]}={own[name]}" for name in differing if name in own)


def _settings(log: Found) -> Settings:
    spec, limits = log.spec, asdict(log.spec.config)
    del limits["epochs"], limits["limit"]
    if limits["token_limit_type"] == "all":
        del limits["token_limit_type"]
    return _as_text(
        {"solver": spec.solver},
        spec.solver_args,
        spec.task_args or spec.task_args_passed,
        _generation(spec.model_generate_config) | _generation((log.header.plan or Plan()).config),
        {name: "+".join(role.model or "" for role in roles) for name, roles in _roles(log).items()},
        limits,
        spec.model_args,
        {"task_version": spec.task_version or None},
    )


def _details(log: Found) -> Settings:
    steps = (log.header.plan or Plan()).steps
    details = _as_text(
        {"plan": "+".join(step.solver or "" for step in steps) or None, "task_file": log.spec.task_file},
        # Newer logs add the defaults to `params`.
        *(step.params if step.params_passed is None else step.params_passed for step in steps),
        *(
            {f"{name}.{key}": value for key, value in (_generation(role.config) | (role.args or {})).items()}
            for name, roles in sorted(_roles(log).items())
            for role in roles
        ),
    )
    return {name: _short(value) for name, value in details.items()}


def _roles(log: Found) -> dict[str, list[Role]]:
    return {name: role if isinstance(role, list) else [role] for name, role in (log.spec.model_roles or {}).items()}


def _generation(config: dict[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in (config or {}).items() if name not in _TRANSPORT and value is not None}


def _as_text(*groups: Mapping[str, Any] | None) -> Settings:
    return {
        (name, number): value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()
        for number, group in enumerate(groups)
        for name, value in (group or {}).items()
        if value is not None
    }


def _short(value: str) -> str:
    """A hash stands for a long value, such as a prompt."""
    if len(value) <= _LONGEST_DETAIL and value.isprintable():
        return value
    return blake2b(value.encode(errors="replace"), digest_size=3).hexdigest()
