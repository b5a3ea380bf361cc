"""For formats that record each request whole, so that every model call repeats the conversation before it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from supervise.readers.kit.scribe import binary_part


class Prompt(NamedTuple):
    kind: Literal["system", "prompt"]
    text: str
    is_sized: bool = True


def first_sent(request: Iterable[Prompt], earlier: Counter[Prompt]) -> Iterator[Prompt]:
    """Those that no earlier request had, which are added to `earlier`. The same words may well be said twice."""
    seen = Counter[Prompt]()
    for prompt in request:
        seen[prompt] += 1
        if seen[prompt] > earlier[prompt]:
            earlier[prompt] += 1
            yield prompt


def named_media(kind: str, source: object) -> str:
    """What stands for a picture or a file. `source` is a data URL, plain base64, or where the thing is kept."""
    if not isinstance(source, str):
        return binary_part(kind)
    if source.startswith("data:"):
        header, _, source = source.partition(",")
        kind = header.removeprefix("data:").partition(";")[0] or kind
    elif "." in source or ":" in source:
        return binary_part(f"{kind} at {source}")
    return binary_part(kind, source)
