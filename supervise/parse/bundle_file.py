"""A bundle as one versioned JSON file. Artifacts stay readable text, so they can be checked before sharing."""

from base64 import b64decode, b64encode
from typing import Any

import msgspec
from msgspec.structs import asdict, fields

from supervise.base.errors import SuperviseError
from supervise.base.lines import read_document
from supervise.base.measured import ReasonKind, Unavailable
from supervise.record.bundle import Artifact, Bundle, Folder, StoredSession
from supervise.record.journal import JournalRows

SCHEMA = "supervise.bundle@2"
# Format 1 has fewer kinds of journal row, and is read alike.
_READABLE = ("supervise.bundle@1", SCHEMA)


def dump_bundle(bundle: Bundle) -> bytes:
    stated = {name: _written(value) for name, value in asdict(bundle).items() if value is not msgspec.UNSET}
    if not bundle.original_sizes:
        del stated["original_sizes"]
    document = {"schema": SCHEMA, **stated, "prices": bundle.prices}
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _written(value: object) -> object:
    match value:
        case Unavailable():
            return {"unavailable": value.unavailable, "kind": value.kind}
        case bytes():
            try:
                return {"text": value.decode()}
            except UnicodeDecodeError:
                return {"base64": b64encode(value).decode()}
        case JournalRows():
            return _written(value.encoded())
        case dict():
            return {"files": {name: _written(artifact) for name, artifact in value.items()}}
        case list():
            return {"sessions": [{**asdict(session), "journal": _written(session.journal)} for session in value]}
    return value


def load_bundle(data: bytes, name: str) -> Bundle:
    document = read_document(data, name, dict[str, Any])
    if isinstance(document, Unavailable):
        raise SuperviseError(document.unavailable)
    if document.get("schema") not in _READABLE:
        raise SuperviseError(
            f"{name} is a {document.get('schema')} file; this version reads {SCHEMA}. Upgrade supervise."
        )
    try:
        stated = [field for field in fields(Bundle) if field.name in document]
        types = {field.name: Artifact if field.name == "journal" else field.type for field in stated}
        return Bundle(**{name: _read(document[name], annotation) for name, annotation in types.items()})
    except (msgspec.ValidationError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise SuperviseError(f"{name} is a damaged bundle: {error}. Save it again with `supervise bundle`.") from None


def _read(value: Any, annotation: Any) -> Any:
    if annotation not in (Artifact, Folder, list[StoredSession] | Unavailable):
        return msgspec.convert(value, annotation)
    if "unavailable" in value:
        return Unavailable(str(value["unavailable"]), kind=msgspec.convert(value.get("kind"), ReasonKind | None))
    if annotation == Artifact:
        return _bytes(value)
    if annotation == Folder:
        return {name: _read(artifact, Artifact) for name, artifact in value["files"].items()}
    return [msgspec.convert({**row, "journal": _bytes(row["journal"])}, StoredSession) for row in value["sessions"]]


def _bytes(value: Any) -> bytes:
    return str.encode(value["text"]) if "text" in value else b64decode(value["base64"], validate=True)
