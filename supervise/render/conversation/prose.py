"""A reply's Markdown as HTML. It can load nothing and run nothing, and its only links are to the web."""

from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
)


# A live page asks for the same replies again at each change.
@lru_cache(maxsize=256)
def prose(text: str) -> Markup:
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page's own headings stay above a reply's.
            token.tag = "h4"
        _confine_links(token.children or [])
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _confine_links(tokens: list[Token]) -> None:
    """A link to a file would lead into the viewer, so it becomes text with its target as a hint."""
    tag = "a"
    for token in tokens:
        if token.type == "link_open":
            target = str(token.attrs["href"])
            tag = token.tag = "a" if target.lower().startswith(("http://", "https://")) else "span"
            leaving = {"href": target, "rel": "noopener noreferrer", "target": "_blank"} if tag == "a" else {}
            token.attrs = {"title": target, **leaving}
        elif token.type == "link_close":
            token.tag = tag
