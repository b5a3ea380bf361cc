"""A run's screen: its page, with one agent's conversation below the timeline."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any
from zlib import crc32

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from supervise.base.secrets import mask
from supervise.commands.kit.transcripts import excerpt_of
from supervise.server.viewer.open_runs import OpenConversation, OpenRun, looking_at
from supervise.server.viewer.site import Site


def screen(request: Request, site: Site) -> Response:
    with _looking(request, site) as (run, conversation):
        talk = _piece(request, site, run, conversation)
        content = run.reading.page | {"chosen_id": talk["node_id"], "talk": talk}
    return site.page(request, "conversation", content)


def piece(request: Request, site: Site) -> Response:
    """The conversation alone, for a page that is scrolled or has grown."""
    with _looking(request, site) as (run, conversation):
        talk = _piece(request, site, run, conversation)
    return site.page(request, "conversation_piece", {"title": talk["name"], "talk": talk})


def text(request: Request, site: Site) -> Response:
    """More of a text that was cut."""
    with _looking(request, site) as (_, conversation):
        page, excerpt = conversation.page, partial(excerpt_of, settings=site.settings)
        kind, start = request.query_params.get("part", ""), _number(request, "start") or 0
        content = page.more_text(_number(request, "entry") or 0, kind, start, excerpt)
    return site.page(request, "conversation_text", content)


def version(request: Request, site: Site) -> Response:
    """What an open page asks for, to know when to renew itself."""
    with _looking(request, site) as (run, conversation):
        return PlainTextResponse(_version(run, conversation))


def _looking(request: Request, site: Site) -> AbstractContextManager[tuple[OpenRun, OpenConversation]]:
    return looking_at(site.found(request.path_params["key"]), request.query_params.get("agent") or None, site.settings)


def _version(run: OpenRun, conversation: OpenConversation) -> str:
    """Of the run, of the conversation, and of what is wrong."""
    return f"{run.reading.version} {conversation.version} {crc32(ascii(run.notes).encode())}"


def _piece(request: Request, site: Site, run: OpenRun, conversation: OpenConversation) -> dict[str, Any]:
    page, step = conversation.page, _number(request, "step")
    if call := request.query_params.get("call"):
        place = page.place_of_call(call)
    else:
        place = _number(request, "entry") if step is None else page.place_of(step)
    shown = page.piece(place, partial(excerpt_of, settings=site.settings))
    return shown | {"version": _version(run, conversation), "notes": list(map(mask, run.notes))}


def _number(request: Request, name: str) -> int | None:
    if not (given := request.query_params.get(name)):
        return None
    if not (given.isascii() and given.isdigit() and len(given) < 16):
        raise HTTPException(404, f"The {name} in this address is not a whole number from 0 up.")
    return int(given)
