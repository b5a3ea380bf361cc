"""Values that may not have been measured.

- Unknown is never zero: it is an `Unavailable` with a reason.
- A sum with an unknown part is a floor: an `Unavailable` that also says how much is known.
- A value is absent, broken, or not applicable: something this kind of run never has, which is no gap.
- Logic goes by a reason's `kind`. A document's JSON has none, and marks only what does not apply, with `n/a: `.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from math import floor
from typing import Any, Literal, NoReturn, ParamSpec, TypeAlias, TypeVar, final

T = TypeVar("T")
U = TypeVar("U")
P = ParamSpec("P")
Number = TypeVar("Number", int, float)

ReasonKind: TypeAlias = Literal["absent", "broken", "n/a"]

NEVER_HAS = "n/a: "
_REASONS_SHOWN = 4
# A little over, so that a half which binary floats store as .4999999 does not round down.
_HALF = 0.5000001


@final
@dataclass(frozen=True)
class Unavailable:
    """Why a value was not measured and, for a floor, how much of it is known."""

    unavailable: str
    at_least: int | float | None = None
    kind: ReasonKind | None = field(default=None, kw_only=True, compare=False, repr=False)
    # The reasons that the text joins, if there are several.
    parts: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.kind is None and self.unavailable.startswith(NEVER_HAS):
            vars(self)["kind"] = "n/a"

    def __bool__(self) -> NoReturn:
        raise TypeError(f"neither true nor false: {self.unavailable}")

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        # Written out because pydantic would inspect the class again for every model, at each start-up.
        from pydantic_core import core_schema as schema

        number = schema.union_schema([schema.int_schema(strict=True), schema.float_schema()])
        fields = [
            schema.dataclass_field("unavailable", schema.str_schema()),
            schema.dataclass_field(
                "at_least",
                schema.with_default_schema(schema.nullable_schema(number), default=None),
                validation_alias="atLeast",
                serialization_alias="atLeast",
                serialization_exclude_if=lambda known: known is None,
            ),
        ]
        return schema.dataclass_schema(
            cls,
            schema.dataclass_args_schema(cls.__name__, fields, extra_behavior="forbid"),
            ["unavailable", "at_least"],
            frozen=True,
            post_init=True,
            ref=cls.__name__,
            config={"serialize_by_alias": True},
        )


Measured: TypeAlias = T | Unavailable
# Why a number is a floor. Plain text is about something absent.
Reason: TypeAlias = str | Unavailable


def not_applicable(reason: str) -> Unavailable:
    return Unavailable(NEVER_HAS + reason, kind="n/a")


def missing(reason: str) -> Unavailable:
    return Unavailable(reason, kind="absent")


def absent(name: str) -> Unavailable:
    return missing(f"{name} is absent")


def broken(reason: str) -> Unavailable:
    return Unavailable(reason, kind="broken")


def is_gap(value: object) -> bool:
    """Whether the value is missing although this kind of run should have it."""
    return type(value) is Unavailable and value.kind != "n/a"


def is_not_applicable(value: object) -> bool:
    return type(value) is Unavailable and value.kind == "n/a"


def is_broken(artifact: object) -> bool:
    """Whether an artifact is there but could not be read or understood."""
    return type(artifact) is Unavailable and artifact.kind == "broken"


def floored(known: Number, reasons: Sequence[Reason]) -> Measured[Number]:
    """The number itself when there is no reason to doubt it, else a floor."""
    if not reasons:
        return known
    at_least = known if known > 0 else None
    if len(reasons) > 1:
        reasons = [reason for reason in reasons if not is_not_applicable(reason)] or reasons[:1]
    if len(reasons) == 1 and isinstance(only := reasons[0], Unavailable):
        if at_least is None:
            return _without_floor(only)
        return Unavailable(only.unavailable, at_least, kind=only.kind, parts=only.parts)
    parts = list({reason if isinstance(reason, str) else reason.unavailable: None for reason in reasons})
    if len(parts) > _REASONS_SHOWN:
        parts[_REASONS_SHOWN:] = [f"and {len(parts) - _REASONS_SHOWN} more"]
    return Unavailable("; ".join(parts), at_least, kind="absent", parts=tuple(parts))


def unless(reasons: Sequence[Reason], value: Measured[T]) -> Measured[T]:
    """The value when there is no reason to doubt it, for a figure that has no floor."""
    if not reasons:
        return value
    doubt = floored(0, reasons)
    return derive(value, lambda _: doubt) if isinstance(doubt, Unavailable) else value


def known_part(value: Measured[float]) -> float:
    """The number, or the floor of an unavailable one."""
    return (value.at_least or 0) if type(value) is Unavailable else value


def or_none(value: Measured[T]) -> T | None:
    return None if type(value) is Unavailable else value


def reasons_of(*values: object) -> list[Unavailable]:
    return [value for value in values if isinstance(value, Unavailable)]


def _without_floor(value: Unavailable) -> Unavailable:
    return value if value.at_least is None else Unavailable(value.unavailable, kind=value.kind, parts=value.parts)


def derive(value: Measured[T], compute: Callable[[T], Measured[U]]) -> Measured[U]:
    """`compute(value)`, or the value's reason without its floor."""
    return _without_floor(value) if type(value) is Unavailable else compute(value)


class _MissingError(Exception):
    """Carries a reason from `need` up to the nearest `measured` function."""


def need(value: Measured[T]) -> T:
    if type(value) is Unavailable:
        raise _MissingError(value)
    return value


def measured(compute: Callable[P, Measured[T]]) -> Callable[P, Measured[T]]:
    """Makes a function unavailable whenever something it `need`s is."""

    @wraps(compute)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> Measured[T]:
        try:
            return compute(*args, **kwargs)
        except _MissingError as error:
            return _without_floor(error.args[0])

    return guarded


def half_up(value: float, places: int) -> float:
    scale: int = 10**places
    return floor(value * scale + _HALF) / scale if value >= 0 else 0.0 - half_up(-value, places)


def dollars(amount: float) -> float:
    return floor(amount * 1e6 + _HALF) / 1e6
