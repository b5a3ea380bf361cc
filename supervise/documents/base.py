"""A metric is declared once, on its field. The schema, renderings, table columns and docs follow from that."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Annotated, Any, Literal, NamedTuple, ParamSpec, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict, PlainSerializer

from supervise.base.measured import Unavailable

P = ParamSpec("P")
D = TypeVar("D", bound="Document")

Unit: TypeAlias = Literal[
    "count", "tokens", "bytes", "ms", "usd", "percent", "share", "ratio", "flag", "text", "detail"
]


class Metric(NamedTuple):
    label: str
    unit: Unit
    definition: str

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: Any) -> Any:
        return {**handler(core_schema), "title": self.label, "description": self.definition, "unit": self.unit}


def _bare(value: object) -> Any:
    return {"unavailable": value.unavailable} if isinstance(value, Unavailable) else value


# For a large `Measured` value with no floor: pydantic would copy all of it into dicts to see which side of the union
# it is on, and only then write it.
WRITTEN_DIRECTLY = PlainSerializer(_bare)


@cache
def camel(name: str) -> str:
    first, *rest = name.split("_")
    return "schema" if name == "schema_id" else first + "".join(word[:1].upper() + word[1:] for word in rest)


UnrecordedCalls: TypeAlias = Annotated[
    list[str],
    Metric("Unrecorded calls", "detail", "Kinds of model call that the harness never records, which no cost includes."),
]


def no_calls() -> list[str]:
    """As a default factory, `list` itself slows every start: pydantic would have its signature parsed from text."""
    return []


class Document(BaseModel):
    """Attributes are snake_case and JSON keys camelCase."""

    model_config = ConfigDict(
        frozen=True,
        alias_generator=camel,
        validate_by_name=True,
        serialize_by_alias=True,
        allow_inf_nan=False,
        # A command then pays only for the documents it makes.
        defer_build=True,
    )

    def __repr__(self) -> str:
        """Without the lists and blocks of a whole report or round, which would fill a screen."""
        if "schema_id" not in vars(self):
            return super().__repr__()
        shown = (f"{name}={value!r}" for name, value in self if isinstance(value, str | int | float | None))
        return f"{type(self).__name__}({', '.join(shown)}, ...)"

    def _repr_html_(self) -> str | None:
        """What notebooks call. By name, as rendering lies above the models."""
        html: str | None = import_module("supervise.render.notebook").render_notebook(self)
        return html

    def to_json(self) -> bytes:
        """The document as the commands write it."""
        return self.__pydantic_serializer__.to_json(self, indent=2) + b"\n"


def trusted(model: Callable[P, D]) -> Callable[P, D]:
    """A model's constructor without its validation, for figures that we worked out ourselves.

    Nothing is converted or copied, so a float must be given as one, and all the fields in their order.
    `model_construct` is slower than validating.
    """
    return _constructor(model)


@cache
def _constructor(model: type[Document]) -> Callable[..., Any]:
    in_order = {name: field.get_default(call_default_factory=True) for name, field in model.model_fields.items()}
    # One set serves all, as documents are frozen. A worker's own would take more memory than the rest of its row.
    names = set(in_order)
    set_values, set_names, set_extra, set_private = (
        vars(BaseModel)[slot].__set__
        for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
    )

    def construct(**values: object) -> Document:
        document = object.__new__(model)
        set_values(document, values if len(values) == len(names) else in_order | values)
        set_names(document, names)
        set_extra(document, None)
        set_private(document, None)
        return document

    return construct


@cache
def metrics_of(model: type[BaseModel]) -> dict[str, Metric]:
    """The declared metrics of a model, by attribute name."""
    return {
        name: note for name, field in model.model_fields.items() for note in field.metadata if isinstance(note, Metric)
    }
