"""How one value is shown: `≥` marks a floor, `~` an estimate, and unknown never looks like zero."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from supervise.base.measured import NEVER_HAS, Measured, Unavailable
from supervise.base.money import usd
from supervise.base.text import counted, duration, listed, shorten
from supervise.render.kit.legend import WHERE_ALL_ARE

if TYPE_CHECKING:
    from supervise.documents.base import Unit

UNAVAILABLE, NOT_RECORDED = "unavailable", "—"


def show(value: Measured[object]) -> str:
    """`3`, `unavailable — why`, or `≥ 3 — why`."""
    if not isinstance(value, Unavailable):
        return plain(value)
    return f"{UNAVAILABLE if value.at_least is None else f'≥ {plain(value.at_least)}'} — {value.unavailable}"


def plain(value: object) -> str:
    """As JSON would have it, but for exponents, trailing zeros and quotes."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    return f"{value:.6f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


def percent(share: float) -> str:
    """Never 0% or 100% for what is only nearly so."""
    text = f"{100 * share + 1e-9:.1f}".removesuffix(".0")
    return ">99.9%" if text == "100" and share < 1 else "<0.1%" if text == "0" and share > 0 else f"{text}%"


def points(difference: float) -> str:
    return f"{100 * difference:+.1f}".replace("-", "−")


def _words(value: Any) -> str:
    if isinstance(value, str):
        return shorten(value, 300)
    if isinstance(value, list):
        return shorten(listed(value, 12, WHERE_ALL_ARE), 600) or "none"
    if isinstance(value, dict):
        counts = [f"{'failed' if key == 'down' else key} {count:,}" for key, count in value.items()]
        return listed(counts, 8, WHERE_ALL_ARE) or "none"
    if "lines_added" in vars(value):
        return f"{counted(value.files, 'file')}, +{value.lines_added:,} −{value.lines_removed:,}"
    return f"median {duration(value.p50)}, 90% within {duration(value.p90)}, longest {duration(value.max)}"


FORMATS: dict["Unit", Callable[[Any], str]] = {
    "count": "{:,}".format,
    "tokens": lambda count: f"{round(count):,}",
    "bytes": "{:,} bytes".format,
    "ms": duration,
    "usd": usd,
    "percent": lambda value: percent(value / 100),
    "share": lambda value: "–".join(map(percent, value)) if isinstance(value, tuple) else percent(value),
    "ratio": lambda value: f"{value:.3f}".rstrip("0").rstrip(".") if abs(value) >= 0.001 else f"{value:.2g}",
    "flag": lambda value: "yes" if value else "no",
    "text": _words,
}


def figure(value: Measured[object], unit: "Unit", *, estimated: bool = False) -> str:
    """For people, without the reason."""
    if value is None:
        return NOT_RECORDED
    if type(value) is not Unavailable:
        return "~" + FORMATS[unit](value) if estimated else FORMATS[unit](value)
    if value.at_least is None:
        return "n/a" if value.kind == "n/a" else UNAVAILABLE
    return f"≥ {'~' * estimated}{FORMATS[unit](value.at_least)}"


class TextCell(Struct, gc=False):
    """A finished table cell."""

    text: str
    # What it sorts by, if not its text. Unknown has none.
    order: float | None = None
    reason: str | None = None
    link: str | None = None

    @property
    def is_unknown(self) -> bool:
        return self.text in (UNAVAILABLE, NOT_RECORDED, "n/a", "?")


def cell(value: Measured[object], unit: "Unit", *, estimated: bool = False) -> TextCell:
    text = figure(value, unit, estimated=estimated)
    if isinstance(value, Unavailable):
        return TextCell(text, value.at_least, value.unavailable.removeprefix(NEVER_HAS))
    return TextCell(text, value if isinstance(value, int | float) else None)


class TextTable(Struct):
    header: list[str]
    rows: list[list[TextCell]]
    # The columns before this one hold words, and are aligned left.
    first_number: int = 1
    # Rows that were left out, and how to see them.
    more: int = 0
    how_to_see: str = WHERE_ALL_ARE

    @property
    def more_words(self) -> str:
        return f"{self.more:,} more: {self.how_to_see}"

    def without(self, names: tuple[str, ...]) -> "TextTable":
        kept = [at for at, name in enumerate(self.header) if name not in names]
        rows = [[row[at] for at in kept] for row in self.rows]
        first_number = sum(at < self.first_number for at in kept)
        return TextTable([self.header[at] for at in kept], rows, first_number, self.more, self.how_to_see)
