"""Sources from other packages. Each is loaded only when it is asked, and its failures carry its name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pkgutil import resolve_name

from msgspec.structs import asdict, replace

from supervise.base.errors import SuperviseError, UsageError, cannot_read, cause
from supervise.base.measured import Unavailable
from supervise.readers.kit.places import place_of
from supervise.readers.source import BUILT_IN, Reader, ReadOptions, Run, Source, built_in
from supervise.readers.stores.base import Listing, Store
from supervise.record.bundle import Bundle


class _FunctionSource(Source):
    """A plug-in that is one function, which is offered every folder and file."""

    file_endings = ("",)

    def __init__(self, name: str, recognise: Callable[[Store, str, ReadOptions], Reader | None]) -> None:
        super().__init__(name)
        self._reader_for = recognise

    def recognise(self, store: Store, path: str, options: ReadOptions) -> Run | None:
        return Run(self.name, path, options.session) if self._reader_for(store, path, options) else None

    def runs_in_folder(
        self, store: Store, folder: str, listing: Listing, parent: Listing | None, options: ReadOptions
    ) -> list[Run] | None:
        return [run] if (run := self.recognise(store, folder, options)) else None

    def read(self, store: Store, run: Run, options: ReadOptions) -> Bundle:
        if reader := self._reader_for(store, run.path, replace(options, session=run.session)):
            return reader.read()
        raise SuperviseError(f"it is not what the {self.name} reader takes")


@cache
def installed() -> dict[str, str]:
    """Each plug-in's entry point, by its name."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group="supervise.readers") if point.name not in BUILT_IN}


@cache
def source_named(name: str) -> Source:
    if name in BUILT_IN:
        return built_in(name)
    if name not in installed():
        raise UsageError(f"There is no reader called {name}. Choose from: {', '.join([*BUILT_IN, *installed()])}.")
    with blaming(name, "loading"):
        target = resolve_name(installed()[name])
        is_source = isinstance(target, type) and issubclass(target, Source)
        source: Source = target(name) if is_source else _FunctionSource(name, target)
    return source


def plugins() -> Iterator[Source]:
    yield from map(source_named, installed())


def code_of(name: str) -> list[str]:
    """A plug-in's module, or the folders of its whole package."""
    spec = find_spec(installed()[name].partition(":")[0].partition(".")[0])
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []


@contextmanager
def blaming(name: str, subject: str) -> Iterator[None]:
    """Around a call to a source. A plug-in's fault must not pass for ours."""
    try:
        yield
    except SuperviseError:
        raise
    except Exception as error:
        if name not in BUILT_IN:
            raise SuperviseError(f"The {name} reader failed on {subject}: {cause(error)}") from error
        if isinstance(error, OSError):
            raise cannot_read(subject, error) from None
        raise


def accept_bundle(bundle: Bundle, run: Run) -> Bundle:
    """Checks a plug-in's bundle, and gives it the instance and arm of `runs/<iid>/<arm>` unless it has its own."""
    if not isinstance(bundle, Bundle) or not isinstance(bundle.journal, bytes | bytearray | Unavailable):
        raise TypeError("expected a Bundle whose journal is bytes")
    place = place_of(run.path)
    place = place if place.instance_id else place_of(run.path.rpartition("/")[0])
    return replace(bundle, **{key: value for key, value in asdict(place).items() if getattr(bundle, key, "") is None})
