"""One-file pages. Their policy forbids every request, and every script but their own."""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment
from markupsafe import Markup

from supervise.base.text import printable_lines
from supervise.render.kit.environments import FOLDER, environment
from supervise.render.kit.legend import FIGURES_LEGEND

# Pages that also take another page's style and script.
_BORROWED = {
    "compare": ("round",),
    "conversation": ("profile", "run", "conversation_entry"),
    "conversation_text": ("conversation_entry",),
    "history": ("round",),
    "run": ("profile",),
    "sessions": ("round", "usage"),
    "search": ("pending",),
    "usage_screen": ("usage", "profile", "pending"),
    "usage_waiting": ("pending",),
}


def _without_controls(value: object) -> object:
    return printable_lines(value) if type(value) is str else value


@cache
def _environment() -> Environment:
    return environment(autoescape=True, finalize=_without_controls)


@cache
def _assets(page: str, *, in_viewer: bool) -> dict[str, str]:
    """The shared style and script, then the page's own if it has them."""
    names = ("page", *["viewer"] * in_viewer, *_BORROWED.get(page, ()), page)
    style, script = (
        "".join(path.read_text("utf-8") for name in names if (path := Path(FOLDER, name + ending)).exists())
        for ending in (".css", ".js")
    )
    digest = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"style": Markup(style), "script": Markup(script), "script_hash": digest}


def script_hash(name: str) -> str:
    """Of the page's script in the viewer, which sends the policy as a header."""
    return _assets(name, in_viewer=True)["script_hash"]


def render_template(name: str, content: dict[str, Any], viewer: dict[str, Any] | None = None) -> str:
    """`viewer` is what the viewer's bar shows. A static page has none."""
    template = _environment().get_template(f"{name}.html.jinja")
    assets = _assets(name, in_viewer=viewer is not None)
    return template.render(content | assets, figures_legend=FIGURES_LEGEND, viewer=viewer)
