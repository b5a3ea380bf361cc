"""Puts placeholders in the place of all run text. Equal texts get equal ones, so what rests on that still holds."""

import hashlib
import re
from typing import Any

from msgspec.structs import replace

from supervise.base.findings import KINDS, Note
from supervise.base.measured import Unavailable, or_none
from supervise.base.secrets import mask
from supervise.base.text import file_safe
from supervise.parse.masking import Masker
from supervise.parse.patch import changed_paths, is_test_file, read_patch
from supervise.parse.patch_notes import patch_notes
from supervise.record.bundle import Bundle, StoredSession
from supervise.record.text_fields import LABELS, NOT_TEXT, OBJECTS, PATHS, VERDICTS
from supervise.record.tree import Tree

# Words that the parser acts on.
_FIXED = ("empty-patch", "driver-failed", "deadline", "aborted", "cancelled", "all-children-down")
# Where a SWE-bench report lists its tests.
_TEST_LISTS = ("tests_status", "FAIL_TO_PASS", "PASS_TO_PASS")
_TEST_ENDING = ".test.file"
_NO_PATCH = b"not a patch\n"


def is_placeholder(text: str) -> bool:
    return re.fullmatch(r"text-[0-9a-f]{10}(\.test\.file)?", text) is not None


def placeholder(text: str) -> str:
    if not text.strip() or is_placeholder(text):
        return text
    # Masked first, so that a placeholder cannot confirm a guess at a password.
    return "text-" + hashlib.sha256(mask(text).encode(errors="replace")).hexdigest()[:10]


def path_placeholder(path: str) -> str:
    """Name by name, so that a file still lies inside or outside a folder."""
    if "\\" in path or path[1:2] == ":":
        path = path.lower()
    return re.sub(
        r"[^/\\]+", lambda name: name[0] if re.fullmatch(r"\.\.?|\w:", name[0]) else placeholder(name[0]), path
    )


class TextRemover(Masker):
    def __init__(self, tree: Tree) -> None:
        super().__init__(tree)
        journal = or_none(tree.journal)
        ids = {*journal.nodes, *journal.foreign} if journal else set()
        self._ids = {"root", *ids, *map(file_safe, ids)}
        # A reader that writes a journal gives its own reasons why rows are missing.
        self._keeps_losses = not (tree.traits.has_folder and tree.traits.has_supervisor)

    def bundle(self) -> Bundle:
        known = self.tree.bundle.notes
        notes = [note if note.code in KINDS else replace(note, message=placeholder(note.message)) for note in known]
        seen = [note for note in self.tree.notes if note.code == "secret-seen" and note not in known]
        notes += map(self._unlabelled, seen)
        # The patch is about to lose the lines and names that these rest on.
        notes += patch_notes(or_none(self.tree.bundle.patch) or b"", placeholder)
        return replace(super().bundle(), notes=tuple(notes), transcripts=())

    def _unlabelled(self, note: Note) -> Note:
        return replace(note, message=re.sub(r'(?s)(?<=").*(?="$)', lambda label: self.label(label[0]), note.message))

    def stored_session(self, session: StoredSession) -> StoredSession:
        before, self._keeps_losses = self._keeps_losses, True
        session = replace(super().stored_session(session), transcript="")
        self._keeps_losses = before
        return session

    def json_value(self, value: Any) -> Any:
        return self._object(value) if isinstance(value, dict) else None

    def _object(self, row: dict[str, Any]) -> dict[str, Any]:
        is_loss = self._keeps_losses and row.get("kind") in ("lost", "metered")
        kept = {}
        for key, value in row.items():
            if key == "models" and isinstance(value, dict):
                kept[key] = {model: self._field("spend", spend) for model, spend in value.items()}
            elif isinstance(value, dict) and "resolved" in value:
                # A SWE-bench report, under its instance's id.
                kept[key] = self._object(value)
            elif key in _TEST_LISTS and isinstance(value, dict):
                kept[key] = self._object(value)
            elif key.isidentifier():
                kept[key] = value if is_loss and key == "reason" else self._field(key, value)
        return kept

    def _field(self, key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return self._object(value) if key in OBJECTS else {}
        if isinstance(value, list):
            return [self._field(key, inner) for inner in value]
        if not isinstance(value, str) or key in NOT_TEXT or value in _FIXED:
            return value
        if key in VERDICTS and re.fullmatch(r"[A-Za-z_-]{1,24}", value):
            return value
        return self.path(value) if key in PATHS else self.label(value) if key in LABELS else placeholder(value)

    def damaged(self, data: bytes) -> bytes:
        return b"damaged"

    def label(self, label: str) -> str:
        return label if label in self._ids or re.fullmatch(r"w-\d+", label) else placeholder(label)

    def path(self, path: str) -> str:
        return path_placeholder(path)

    def patch(self, data: bytes, *, is_delivered: bool) -> bytes:
        if not is_delivered:
            paths = changed_paths(data)
            return _NO_PATCH if paths is None else "".join(_header(self.path(path)) for path in paths).encode()
        changes = read_patch(data, "")
        if isinstance(changes, Unavailable):
            return _NO_PATCH
        return "".join(
            _header(placeholder(change.path).removesuffix(_TEST_ENDING) + _TEST_ENDING * is_test_file(change.path))
            + f"@@ -1,{change.removed} +1,{change.added} @@\n"
            + "-\n" * change.removed
            + "+\n" * change.added
            for change in changes
        ).encode()

    def driver_log(self, data: bytes) -> bytes:
        """Only the words that the parser counts."""
        words = re.findall(rb"\n|registered tools:|supervisor_steer|deadline exceeded", data)
        return b" ".join([b"log", *words]) if data.strip() else data


def _header(path: str) -> str:
    return f"diff --git a/{path} b/{path}\n"
