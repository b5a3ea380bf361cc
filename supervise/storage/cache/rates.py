"""Built-in prices that were looked up before, since importing the list takes a quarter of a second.

The file starts with a checksum of its content and of the code that made it, so a damaged or outdated one reads as
empty. Of two processes that save at once the last wins, and what the other found is looked up again some day.
"""

import os
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec

import msgspec

from supervise.base import prices
from supervise.base.errors import SuperviseError
from supervise.base.prices import Price, no_price
from supervise.readers.prices import built_in as built_in_prices
from supervise.readers.prices import hosts as model_hosts
from supervise.readers.stores.disk import DISK
from supervise.storage.files import replace_file
from supervise.storage.folders import cache_folder

_MODELS_KEPT = 200


def listed_price(model: str, *, saves: bool) -> Price | None:
    """The model's built-in price. That it has none is remembered too."""
    folder = cache_folder()
    known = _known(folder)
    if model not in known:
        try:
            known[model] = built_in_prices.built_in_price(model)
        except built_in_prices.UnreadableListError as error:
            return no_price(f"the installed genai-prices cannot be read ({error})")
        if saves:
            _save(folder, _read(folder) | known)
    return known[model]


@cache
def _known(folder: str) -> dict[str, Price | None]:
    return _read(folder)


def _read(folder: str) -> dict[str, Price | None]:
    with suppress(OSError, ValueError), open(os.path.join(folder, "rates"), "rb") as file:
        checksum, _, content = file.read().partition(b"\n")
        if checksum == _checksum(content):
            return msgspec.json.decode(content, type=dict[str, Price | None])
    return {}


def _save(folder: str, known: dict[str, Price | None]) -> None:
    with suppress(OSError, ValueError, SuperviseError):
        content = msgspec.json.encode(dict(list(known.items())[-_MODELS_KEPT:]))
        os.makedirs(folder, 0o700, exist_ok=True)
        replace_file(os.path.join(folder, "rates"), _checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    library = os.path.dirname(getattr(find_spec("genai_prices"), "origin", ""))
    ours = (module.__file__ or "" for module in (built_in_prices, model_hosts, prices))
    code = f"{library}/__init__.py", f"{library}/data.py", *ours
    return b"%08x" % zlib.crc32(repr([(path, DISK.stamp(path)) for path in code]).encode() + content)
