"""The markup in which Claude Code passes notifications and teammates' mail to an agent."""

import re
from collections.abc import Iterator

from msgspec import Struct

from supervise.base.lines import decode_or

NOTIFICATIONS = ("<task-notification>", "<agent-notification>")
MAIL = "<teammate-message"
_SENDER = re.compile(r'teammate_id="([^"]*)"')


class _Signal(Struct):
    type: str | None = None


def tag(text: str, name: str) -> str | None:
    _, opened, rest = text.partition(f"<{name}>")
    return rest.partition(f"</{name}>")[0] if opened else None


def task_of(notification: str) -> str | None:
    return tag(notification, "task-id") or tag(notification, "agent-id")


def letters(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each message's sender and body, and whether it says that the sender has gone idle."""
    for letter in text.split(MAIL)[1:]:
        head, _, rest = letter.partition(">")
        sender, body = _SENDER.search(head), rest.partition("</teammate-message>")[0].strip()
        is_idle = decode_or(body.encode(), _Signal, _Signal()).type == "idle_notification"
        yield sender[1] if sender else "", body, is_idle
