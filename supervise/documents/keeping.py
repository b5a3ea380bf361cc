"""What `keep` and `forget` did."""

from supervise.documents.base import Document


class Kept(Document):
    folder: str
    sessions: int
    # Those of the sessions of which something was copied this time.
    changed: int
    files_copied: int
    # Files that are shorter than their copies, which were left as they are.
    files_shorter: int
    failures: list[str]


class ForgottenSession(Document):
    harness: str
    session_id: str
    title: str | None
    cwd: str | None
    # Where the harness still has it, so that a later look records it again.
    still_at: str | None
