"""A metric is declared once, on its field. The schema, renderings, table columns and docs follow from that."""

from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

from pydantic import BaseModel, ConfigDict, PlainSerializer

from supervise.base.measured import Unavailable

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

    def to_json(self) -> bytes:
        """The document as the commands write it."""
        return self.__pydantic_serializer__.to_json(self, indent=2) + b"\n"


@cache
def metrics_of(model: type[BaseModel]) -> dict[str, Metric]:
    """The declared metrics of a model, by attribute name."""
    return {
        name: note for name, field in model.model_fields.items() for note in field.metadata if isinstance(note, Metric)
    }
