"""Whatever a Markdown template prints is escaped, unless a filter here has made it."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from supervise.base.text import one_line
from supervise.render.kit.values import TextTable

if TYPE_CHECKING:
    from jinja2 import Environment, Template

# Opening with one class of characters lets the regex engine skip to them. An underscore inside a word, and a dollar
# or tilde before an amount, mean nothing to Markdown.
_SPECIAL = re.compile(
    r"""[\\`*\[\]<>|&#@_~$]
    (?<!\$(?=\d)) (?<!~(?=\$\d)) (?<![^\W_]_(?=_?[^\W_])) (?<![^\W_]__(?=[^\W_]))""",
    re.VERBOSE,
)
_LIST_MARK = re.compile(r"(\d*)([-+.)](?: |$|-))")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


class _Finished(str):
    """Markdown already."""


def _escaped_sign(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or f"\\{found[0]}"


def _escape_inline(text: str) -> str:
    return _SPECIAL.sub(_escaped_sign, text).replace("://", "\\://").replace("www.", "www\\.")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    text = _escape_inline(one_line(text))
    mark = _LIST_MARK.match(text)
    return f"{mark[1]}\\{text[len(mark[1]) :]}" if mark else text


def _backticks(text: str, least: int) -> str:
    """More than the text has in a row."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code_block(text: str) -> str:
    fence = _backticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def code_span(text: str) -> str:
    """For a command, which neither starts nor ends with a backtick."""
    fence = _backticks(text, 1)
    return _Finished(f"{fence}{one_line(text)}{fence}")


def _printed(value: str) -> str:
    return value if type(value) is _Finished else escape(value)


def markdown_table(table: TextTable) -> _Finished:
    """A cell with a number to sort by holds no text from a run."""
    alignments = ["---"] * table.first_number + ["--:"] * (len(table.header) - table.first_number)
    lines = [" | ".join(map(escape, table.header)), " | ".join(alignments)]
    for row in table.rows:
        texts = [cell.text if cell.order is not None else escape(cell.text) for cell in row]
        lines.append(" | ".join([f"[{texts[0]}]({row[0].link})", *texts[1:]] if row[0].link else texts))
    return _Finished("| " + " |\n| ".join(lines) + " |" + (f"\n\nAnd {table.more_words}." if table.more else ""))


def markdown_pairs(rows: list[tuple[str, str]]) -> str:
    """Labels and their values, which are escaped all in one go."""
    labels, values = zip(*rows, strict=True)
    lines = "\n".join(values if "".join(values).isprintable() else map(one_line, values))
    pairs = zip(labels, _escape_inline(lines).split("\n"), strict=True)
    return "| " + " |\n| ".join(map(" | ".join, pairs)) + " |"


@cache
def _environment() -> "Environment":
    from supervise.render.kit.environments import environment

    jinja = environment(finalize=_printed)
    jinja.filters.update(table=markdown_table, code=code_span)
    return jinja


def template(name: str) -> "Template":
    return _environment().get_template(name)


def render_failed_gates(sentences: Sequence[str]) -> str:
    return "".join(f"> **{escape(sentence)}**\n\n" for sentence in sentences)
