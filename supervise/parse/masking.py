"""Changes the text in a bundle, and none of its figures.

Lines keep their numbers, damaged lines stay damaged, and two lines are alike afterwards only if they were before.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from supervise.base.measured import Unavailable
from supervise.base.secrets import MASK, is_secret, mask, mask_path, secret_spans
from supervise.base.text import file_safe
from supervise.parse.loops.worker_files import INBOX, PATCH, split_name
from supervise.record.bundle import Artifact, Bundle, StoredSession
from supervise.record.journal import JournalRows
from supervise.record.text_fields import NOT_TEXT
from supervise.record.tree import Tree

_LINES = ("journal", "brain_log", "coordination_log", "judge_calls")
_DOCUMENTS = ("state", "runtime_result", "runtime_failure", "result", "judge")
_BLANK = " \t\r\n\x00\x1a"


class Masker:
    """Masks a bundle that leaves the program, even in fields that we never read. JSON stays JSON."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    def json_value(self, value: Any) -> Any:
        return _masked(value, "", NOT_TEXT)

    def damaged(self, data: bytes) -> bytes:
        """What should have been JSON."""
        return mask_file(data)

    def label(self, label: str) -> str:
        return mask(label)

    def path(self, path: str) -> str:
        return mask(path)

    def patch(self, data: bytes, *, is_delivered: bool) -> bytes:
        return mask_file(data)

    def driver_log(self, data: bytes) -> bytes:
        return mask_file(data)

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
        unmatched = {files.stem: files for files in self.tree.unmatched_files}
        written: dict[str, Artifact] = {}
        sizes, stated = [], dict(self.tree.bundle.original_sizes)
        for name, data in folder.items():
            stem, suffix = split_name(name)
            files = owner.files if (owner := owners.get(stem)) else unmatched.get(stem)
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
        return data if isinstance(data, Unavailable) else self._json(data, None)

    def _lines(self, data: Artifact | JournalRows) -> Any:
        if isinstance(data, Unavailable):
            return data
        data = data.encoded() if isinstance(data, JournalRows) else data
        first_seen: dict[bytes, int] = {}
        lines = []
        for number, line in enumerate(data.splitlines(keepends=True), 1):
            row = line.rstrip(b"\r\n")
            lines.append(self._json(row, first_seen.setdefault(row, number)) + line[len(row) :])
        return b"".join(lines)

    def _json(self, data: bytes, line: int | None) -> bytes:
        if not (body := data.decode(errors="replace").strip(_BLANK).removeprefix("\ufeff")):
            return data
        try:
            value = json.loads(body, strict=False)
            if (new := self.json_value(value)) == value:
                return data
        except (ValueError, RecursionError):
            return self.damaged(data)
        if line and isinstance(new, dict):
            new["originalLine"] = line
        return json.dumps(new, ensure_ascii=False).encode(errors="backslashreplace")


def with_masked_transcripts(bundle: Bundle) -> Bundle:
    """For a bundle that is to be saved."""
    sessions = bundle.stored_sessions
    if isinstance(sessions, list):
        sessions = [replace(session, transcript=mask_path(session.transcript)) for session in sessions]
    transcripts = tuple((node, mask_path(place)) for node, place in bundle.transcripts)
    return replace(bundle, transcripts=transcripts, stored_sessions=sessions)


def mask_file(data: bytes) -> bytes:
    """A patch or a log. A secret of several lines leaves each line, with the sign that it has in a patch."""
    text = data.decode(errors="surrogateescape")
    pieces, at = list[str](), 0
    for start, end in secret_spans(text):
        pieces += text[at:start], MASK, *re.findall(r"\n[-+ ]?", text[start:end])
        at = end
    return "".join([*pieces, text[at:]]).encode(errors="surrogateescape")


def mask_json(text: str) -> str:
    """Text that is likely to be JSON, such as a tool call's arguments."""
    try:
        value = json.loads(text)
        return text if (masked := _masked(value, "", frozenset())) == value else json.dumps(masked)
    except (ValueError, RecursionError):
        return mask(text)


def _masked(value: Any, key: str, kept: frozenset[str]) -> Any:
    """Fields are `kept` only while they hold a single word, as an id does."""
    if isinstance(value, dict):
        return {mask(name): _masked(inner, name, kept) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner, key, kept) for inner in value]
    if not isinstance(value, str) or (key in kept and " " not in value):
        return value
    return MASK if is_secret(key, value, ":", quoted=True) else mask(value)
