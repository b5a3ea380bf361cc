"""Missing data is a value (`Unavailable`). These are for what stops a command."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import UnionType

from supervise.base.secrets import mask


class SuperviseError(Exception):
    """Something could not be read or written. The message names the input and the cause."""

    def __str__(self) -> str:
        return mask(super().__str__())


class UsageError(SuperviseError):
    """The request itself is wrong, whatever the input holds."""


class ArgumentError(UsageError, TypeError):
    """A library function was given something that it does not take."""


class StoreDownError(SuperviseError):
    """A whole store is out of reach, so carrying on with other runs is pointless."""


def require_type(value: object, kind: type | UnionType, name: str, wanted: str) -> None:
    if not isinstance(value, kind):
        raise ArgumentError(f"{name} must be {wanted}, not {type(value).__name__}.")


def cannot_read(name: str, error: BaseException) -> SuperviseError:
    return SuperviseError(f"Cannot read {name}: {cause(error)}")


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise cannot_read(name, error) from None


def cause(error: BaseException) -> str:
    """An exception's own words, without the errno and path that `str` adds to an OSError."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return mask(str(error)) or type(error).__name__
