"""Opens a log in either format: its header, and its samples one at a time."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple, TypeVar

from msgspec import Struct

from supervise.base import limits
from supervise.base.lines import decode, decode_or, wide_encoding
from supervise.readers.kit.artifacts import read_utf8
from supervise.readers.sources.inspect_ai.packing import Part, damaged, json_parts, read_part, zip_members
from supervise.readers.sources.inspect_ai.records import Header, Identity, Sample, Spec
from supervise.readers.stores.base import Store

T = TypeVar("T")

_NEWEST_FORMAT = 2
_SAMPLE_NAME = re.compile(r"samples/(.*)_epoch_([1-9][0-9]{0,8})(\.json|/.*)", re.DOTALL)
# A log up to this size is fetched from a bucket or an archive once for all its batches.
_KEPT_BYTES = 64 * limits.MIB


class Key(NamedTuple):
    """One sample in one epoch."""

    id: str
    epoch: int

    def __str__(self) -> str:
        return f"{self.id}@{self.epoch}"


class Index(Struct):
    header: Header
    spec: Spec
    # Every attempt, held or only planned.
    keys: dict[str, Key]
    # None for a sample that is split over several members.
    samples: dict[Key, Part | None]
    summaries: list[Part]
    content: bytes | None = None
    rerun: set[Key] | None = None


class Log(Struct):
    index: Index
    file: IO[bytes]

    def sample(self, key: Key) -> Sample:
        if (part := self.index.samples.get(key)) is None:
            raise damaged(f"sample {key} is not in the log in a form that this version reads")
        return _decoded(read_part(self.file, part), Sample, f"sample {key}")

    def identities(self) -> Iterator[Identity]:
        """From the summaries where there are any, so that no sample is read."""
        for part in self.index.summaries:
            yield from decode_or(read_part(self.file, part), list[Identity], [])
        if not self.index.summaries:
            for part in filter(None, self.index.samples.values()):
                yield decode_or(read_part(self.file, part), Identity, Identity())

    def rerun_samples(self) -> set[Key]:
        """Those that the summaries list under more than one uuid. The log keeps only the last try of each."""
        if self.index.rerun is None:
            tries = set[tuple[Key | None, str]]()
            if self.index.summaries:
                with suppress(OSError):
                    tries.update((_key(one), one.uuid) for one in self.identities() if one.uuid)
            self.index.rerun = {key for key, count in Counter(key for key, _ in tries).items() if key and count > 1}
        return self.index.rerun


# The last log's index. A round opens a log once for each batch, and indexing it each time would take quadratic time.
_latest: dict[tuple[str, str | None], Index] = {}


@contextmanager
def open_log(store: Store, path: str) -> Iterator[Log]:
    """Raises OSError if it cannot be read."""
    version = store.ref(path), store.stamp(path)
    index = _latest.get(version)
    if index and index.content:
        yield Log(index, io.BytesIO(index.content))
        return
    with store.local_copy(path) as local, open(local, "rb") as file:
        if index is None and wide_encoding(file.peek(4)):
            # Parts lie at places in UTF-8, so the log is kept in that form.
            content = read_utf8(store, path)
            index = _json_index(io.BytesIO(content))
            index.content = content
        elif index is None:
            index = _json_index(file) if file.peek(1)[:1] not in (b"P", b"") else _zip_index(file)
            if not store.on_disk and os.path.getsize(local) <= _KEPT_BYTES:
                file.seek(0)
                index.content = file.read()
        _latest.clear()
        _latest[version] = index
        yield Log(index, io.BytesIO(index.content) if index.content else file)


def _decoded(data: bytes, shape: type[T], what: str) -> T:
    try:
        return decode(data, shape)
    except (ValueError, RecursionError):
        raise damaged(f"{what} is not a JSON object") from None


def _zip_index(file: IO[bytes]) -> Index:
    members = zip_members(file)
    if not (start := members.get("header.json") or members.get("_journal/start.json")):
        raise damaged("the log has no header")
    header = _decoded(read_part(file, start), Header, "the log's header")
    planned = set(map(str, header.eval.dataset.sample_ids or ())) if header.eval else set()
    samples: dict[Key, Part | None] = {}
    for name, part in members.items():
        if not (found := _SAMPLE_NAME.fullmatch(name)):
            continue
        key = Key(found[1], int(found[2]))
        if found[3] != ".json":
            samples.setdefault(key, None)
            continue
        # A name that is no planned id may not spell the sample's id.
        if planned and key.id not in planned:
            with suppress(OSError):
                key = _key(decode_or(read_part(file, part), Identity, Identity())) or key
        samples[key] = part
    summaries = [part for name, part in members.items() if name.startswith(("summaries.json", "_journal/summaries/"))]
    return _index(header, samples, summaries)


def _json_index(file: IO[bytes]) -> Index:
    rest, parts = json_parts(file)
    samples: dict[Key, Part | None] = {}
    for number, (part, sample) in enumerate(parts, 1):
        if not (key := _key(decode_or(sample, Identity, Identity()))):
            raise damaged(f"sample number {number} has no id")
        samples[key] = part
    return _index(_decoded(rest, Header, "the log's header"), samples, [])


def _key(sample: Identity) -> Key | None:
    return None if sample.id is None else Key(str(sample.id), sample.epoch)


def _planned_count(spec: Spec) -> int:
    if spec.dataset.sample_ids is not None:
        return len(spec.dataset.sample_ids)
    size, limit = spec.dataset.samples or 0, spec.config.limit
    first, last = limit if isinstance(limit, tuple) else (0, limit or size)
    return max(min(last, size) - first, 0)


def _index(header: Header, samples: dict[Key, Part | None], summaries: list[Part]) -> Index:
    if (header.version or 0) > _NEWEST_FORMAT:
        raise damaged(f"the log has format version {header.version}, which is newer than this program")
    if (spec := header.eval) is None:
        raise damaged("the log's header names no task")
    ids, epochs = spec.dataset.sample_ids or [], spec.config.epochs or 1
    count = _planned_count(spec)
    if count * epochs > limits.ARCHIVE_MEMBERS:
        raise damaged(f"the log plans more than the limit of {limits.ARCHIVE_MEMBERS:,} attempts")
    if count and not ids:
        # Older logs say only how many samples were planned.
        held = list(dict.fromkeys(key.id for key in samples))
        ids = [*held, *(f"missing-sample-{number + 1}" for number in range(count - len(held)))]
    planned = [Key(str(one), epoch + 1) for one in ids for epoch in range(epochs)]
    return Index(header, spec, {str(key): key for key in (*planned, *samples)}, samples, summaries)
