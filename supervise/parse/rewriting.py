"""Changes the text in a bundle, and none of its figures.

Lines keep their numbers, damaged lines stay damaged, and two lines are alike afterwards only if they were before.
"""

import json
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from supervise.base.lines import as_utf8
from supervise.base.measured import Unavailable
from supervise.base.text import file_safe
from supervise.parse.loops.worker_files import INBOX, LOG, PATCH
from supervise.record.bundle import Artifact, Bundle, StoredSession
from supervise.record.journal import JournalRows
from supervise.record.tree import Tree

_LINES = ("journal", "brain_log", "coordination_log", "judge_calls")
_DOCUMENTS = ("state", "runtime_result", "runtime_failure", "result", "judge")
_BLANK = " \t\r\n\x00\x1a"

# The fields that hold an id, a time, a model's name or a fixed word.
NOT_TEXT = frozenset({
    "id", "root", "parent", "ownedTreeRoot", "workerId", "agentId", "requestId", "operationId", "receiptId",
    "messageId", "profileDigest", "digest", "iid", "arm", "at", "until", "startedAt", "completedAt", "model",
    "models", "driverModel", "workerModel", "provider", "tier", "region", "agentType", "name", "kind", "type",
    "status", "sup_status", "direction", "effect", "finish_reason", "records", "hides", "completes", "does",
    "callId", "from", "wait",
})  # fmt: skip


class Rewriter:
    """Knows where a bundle's text is. A subclass says what becomes of it."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def json_value(self, value: Any) -> Any:
        raise NotImplementedError

    def damaged(self, text: str) -> str:
        """What should have been JSON."""
        raise NotImplementedError

    def label(self, label: str) -> str:
        raise NotImplementedError

    def path(self, path: str) -> str:
        raise NotImplementedError

    def patch(self, data: bytes, *, is_delivered: bool) -> bytes:
        raise NotImplementedError

    def driver_log(self, data: bytes) -> bytes:
        raise NotImplementedError

    def bundle(self) -> Bundle:
        bundle = self.tree.bundle
        changes: dict[str, Any] = {name: self._lines(getattr(bundle, name)) for name in _LINES}
        changes |= {name: self._document(getattr(bundle, name)) for name in _DOCUMENTS}
        if isinstance(bundle.patch, bytes):
            changes["patch"] = self.patch(bundle.patch, is_delivered=True)
        if isinstance(bundle.driver_log, bytes):
            changes["driver_log"] = self.driver_log(bundle.driver_log)
        if isinstance(bundle.steer_files, dict):
            changes["steer_files"] = {name: self._document(data) for name, data in bundle.steer_files.items()}
        if not isinstance(bundle.worker_files, Unavailable):
            changes["worker_files"], changes["original_sizes"] = self._worker_files(bundle.worker_files)
        if isinstance(bundle.stored_sessions, list):
            changes["stored_sessions"] = list(map(self.stored_session, bundle.stored_sessions))
        return replace(bundle, **changes)

    def stored_session(self, session: StoredSession) -> StoredSession:
        return replace(session, directory=self.path(session.directory), journal=self._lines(session.journal))

    def _worker_files(self, folder: Mapping[str, Artifact]) -> tuple[dict[str, Artifact], tuple[tuple[str, int], ...]]:
        owners = {node.files.stem: node for node in self.tree.known_workers if node.files}
        parsed = {files.stem: files for files in self.tree.unmatched_files}
        parsed |= {stem: node.files for stem, node in owners.items() if node.files}
        written: dict[str, Artifact] = {}
        sizes, stated = [], dict(self.tree.bundle.original_sizes)
        for name, data in folder.items():
            suffix = INBOX if name.endswith(INBOX) else LOG if name.endswith(LOG) else PATCH
            stem = name.removesuffix(suffix)
            owner, files = owners.get(stem), parsed.get(stem)
            # A file that is named after a label must still match it.
            is_labelled = owner is not None and file_safe(owner.label) == stem != file_safe(owner.id)
            new_name = (file_safe(self.label(owner.label)) if owner and is_labelled else self.label(stem)) + suffix
            is_patch = suffix == PATCH
            new = self.patch(data, is_delivered=False) if is_patch and isinstance(data, bytes) else self._lines(data)
            written[new_name] = new
            if files and suffix != INBOX and (new != data or name in stated):
                sizes.append((new_name, (files.patch_bytes or 0) if is_patch else files.evidence_bytes))
        return written, tuple(sizes)

    def _document(self, data: Artifact) -> Artifact:
        return data if isinstance(data, Unavailable) else self._json(as_utf8(data), None)

    def _lines(self, data: Artifact | JournalRows) -> Any:
        if isinstance(data, Unavailable):
            return data
        data = data.encoded() if isinstance(data, JournalRows) else data
        first_seen: dict[bytes, int] = {}
        lines = []
        for number, line in enumerate(as_utf8(data).splitlines(keepends=True), 1):
            row = line.rstrip(b"\r\n")
            lines.append(self._json(row, first_seen.setdefault(row, number)) + line[len(row) :])
        return b"".join(lines)

    def _json(self, data: bytes, line: int | None) -> bytes:
        text = data.decode(errors="replace")
        if not (body := text.strip(_BLANK).removeprefix("\ufeff")):
            return data
        try:
            value = json.loads(body, strict=False)
            if (new := self.json_value(value)) == value:
                return data
        except (ValueError, RecursionError):
            return data if (rewritten := self.damaged(text)) == text else rewritten.encode()
        if line and isinstance(new, dict):
            new["originalLine"] = line
        return json.dumps(new, ensure_ascii=False).encode(errors="backslashreplace")
