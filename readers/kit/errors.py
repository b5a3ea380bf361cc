"""Tells one error from another by its whole text."""

import re
from hashlib import blake2b

# An exit code alone is no error text, as when `grep` finds nothing. Nor is being stopped because another call failed.
_SAYS_NOTHING = re.compile(
    rb"(?:Error: )?(?:(?:Command|Process) (?:exited|failed) with )?(?:exit )?(?:code|status):?[ .-]*\Z"
    rb"|\(no output\)\s*(?:Command exited with code)?\Z"
    rb"|(?:<tool_use_error>)?(?:Sibling tool call errored|Cancelled: parallel tool call)",
    re.IGNORECASE,
)


def error_digest(text: str | None) -> str | None:
    """Equal for texts that differ only in digits."""
    words = (text or "").encode(errors="replace").translate(None, b"0123456789").strip()
    return blake2b(words, digest_size=8).hexdigest() if words and not _SAYS_NOTHING.match(words) else None
