"""The instances that every arm should have attempted."""

import re
import unicodedata
from typing import Any

from supervise.base.errors import SuperviseError
from supervise.base.lines import as_text, decode_or, read_lines
from supervise.readers.results.columns import NAMES, roles_named, roles_of
from supervise.readers.results.delimited import read_delimited


def expected_instances(data: bytes, source: str) -> list[str]:
    """One id on each line, a JSON list, or the column of instances in a table."""
    text = unicodedata.normalize("NFC", as_text(data)).strip()
    found = _from_json(text.encode(), source) if text.startswith(("[", "{")) else _from_lines(text, source)
    if not found:
        raise SuperviseError(f"{source} lists no instance. Write one id on each line.")
    return found


def _from_json(data: bytes, source: str) -> list[str]:
    lines = read_lines(data, source, dict[str, Any])
    items = decode_or(data, list[Any], []) or ([] if lines.notes() else lines.rows)
    found = [_instance_of(item, source) if isinstance(item, dict) else item for item in items]
    if not found or not all(isinstance(key, str | int) for key in found):
        raise SuperviseError(f"{source} is neither a list of ids nor rows that each have an {NAMES['instance'][0]}")
    return list(map(str, found))


def _instance_of(row: dict[str, Any], source: str) -> object:
    position = roles_of(list(row), source).get("instance")
    return None if position is None else list(row.values())[position]


def _from_lines(text: str, source: str) -> list[str]:
    # A `#` starts a comment, unless it is the name of a first column.
    text = "\n".join("" if re.match(r"\s*#(?![,;\t|])", line) else line for line in text.splitlines())
    if not (table := read_delimited(text, source, ids_only=True)):
        return [key.strip('"') for line in text.splitlines() if (key := line.strip()) and not key.startswith("#")]
    header, rows = table
    keys = rows[str(roles_of(header, source)["instance"])].str.strip_chars()
    # A header may take two rows, and joined files repeat it.
    return [key for key in keys if key and key[0] != "#" and "instance" not in roles_named([key])]
