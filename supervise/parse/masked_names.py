"""Masks what a reader says about a run beside its artifacts: paths, names, notes, and why an artifact is missing."""

from typing import Any

from msgspec.structs import astuple, replace

from supervise.base.measured import Unavailable
from supervise.base.secrets import mask, mask_path, secret_spans
from supervise.record.bundle import Bundle

_NAMES = (
    "run_ref", "journal_name", "worker_files_ref", "patch_ref", "judge_source", "instance_id", "arm", "tag",
    "supervisor_id",
)  # fmt: skip


def with_masked_names(bundle: Bundle) -> Bundle:
    """Transcripts' places stay as they are, since they have yet to be read."""
    values = astuple(bundle)
    texts = [text for value in values for text in _texts(value)]
    texts += [text for note in bundle.notes for text in (note.message, note.where) if text]
    # One look at all of it settles nearly every run.
    if not secret_spans("\n".join(texts)):
        return bundle
    changes = {name: _masked(name, value) for name, value in zip(bundle.__struct_fields__, values, strict=True)}
    changes["notes"] = tuple(
        replace(note, message=mask(note.message), where=note.where and mask(note.where)) for note in bundle.notes
    )
    return replace(bundle, **changes)


def with_masked_transcripts(bundle: Bundle) -> Bundle:
    """For a bundle that is to be saved."""
    sessions = bundle.stored_sessions
    if isinstance(sessions, list):
        sessions = [replace(session, transcript=mask_path(session.transcript)) for session in sessions]
    transcripts = tuple((node, mask_path(place)) for node, place in bundle.transcripts)
    return replace(bundle, transcripts=transcripts, stored_sessions=sessions)


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        return [*value, *(file.unavailable for file in value.values() if isinstance(file, Unavailable))]
    return [value] if isinstance(value, str) else [value.unavailable] if isinstance(value, Unavailable) else []


def _masked(field: str, value: Any) -> Any:
    if isinstance(value, Unavailable):
        parts = tuple(map(mask, value.parts))
        return Unavailable(mask(value.unavailable), value.at_least, kind=value.kind, parts=parts)
    if field == "steer_files":
        return {mask_path(name): _masked("", file) for name, file in value.items()}
    if field == "worker_files" and isinstance(value, dict):
        # These names are masked along with the labels that they must match.
        return {name: _masked("", file) for name, file in value.items()}
    return mask_path(value) if field in _NAMES and isinstance(value, str) else value
