"""Lets in only the user who started the viewer. Other pages in the same browser are not trusted."""

import re
from secrets import compare_digest
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, since a tunnel may have another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
# A link from another site comes without the cookie, and one from this page with it.
_REFUSAL = """<!doctype html><html lang="en"><meta name="color-scheme" content="light dark">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Not allowed</title>
<body style="font: 16px/1.5 system-ui; margin: 15vh auto; max-width: 32em; padding: 0 1em"><h1>Not allowed</h1>
<p>Open the address that <code>supervise view</code> printed when it started.
<p>If you have done that in this browser, <a href="">go on to the page</a>."""


def policy(script_hash: str | None = None) -> str:
    """No other host, and no script but the page's own."""
    script = f"'sha256-{script_hash}'" if script_hash else "'none'"
    return (
        f"default-src 'none'; script-src {script}; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    )


_HEADERS = {
    "Content-Security-Policy": policy(),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        # A browser keeps one set of cookies for all ports.
        self._app, self._token, self._cookie = app, token, f"supervise-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._answerer(Request(scope))(scope, receive, send_with_headers)

    def _answerer(self, request: Request) -> ASGIApp:
        if _LOOPBACK.fullmatch(request.headers.get("host", "")) and not _is_made_by_another_page(request):
            has_cookie = self._is_token(request.cookies.get(self._cookie, ""))
            token = request.query_params.get("token")
            if token is not None and (has_cookie or self._is_token(token)):
                return self._welcome(request)
            if has_cookie:
                return self._app
        return HTMLResponse(_REFUSAL, 403)

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), self._token.encode())

    def _welcome(self, request: Request) -> Response:
        """To the same address without the token. Two slashes at its start would name another host."""
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        response = RedirectResponse(f"/{quote(request.scope['path'].lstrip('/'))}?{query}".removesuffix("?"), 303)
        response.set_cookie(self._cookie, self._token, httponly=True, samesite="strict")
        return response


def _is_made_by_another_page(request: Request) -> bool:
    """A page on another port of this machine counts as the same site, so its requests come with the cookie."""
    is_ours = request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    return not is_ours and request.headers.get("sec-fetch-dest") != "document"
