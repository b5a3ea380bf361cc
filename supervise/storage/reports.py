"""Where reports are written, and under what names."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from supervise.base.errors import SuperviseError
from supervise.base.lines import decode_or
from supervise.base.secrets import mask_path, secret_spans
from supervise.base.text import file_safe
from supervise.readers.kit.artifacts import join
from supervise.readers.kit.places import place_of
from supervise.readers.source import RunCell
from supervise.readers.stores import is_url
from supervise.readers.stores.base import Store
from supervise.readers.stores.disk import DISK
from supervise.record.detail import RunDetail
from supervise.storage.files import cannot_write, make_folder, remove_stale_drafts, replace_file
from supervise.storage.guard import refuse_place

if TYPE_CHECKING:
    from supervise.documents.report import Report
    from supervise.readers.stores.bucket import BucketStore

RUN_STEM, ROUND_STEM = "run-report", "run-report-round"
_LONGEST_STEM = 180


class Destination(Struct, frozen=True):
    """A folder on disk or in a bucket."""

    folder: str
    bucket: "BucketStore | None" = None

    @property
    def store(self) -> Store:
        return self.bucket or DISK

    def ref(self, name: str) -> str:
        return self.store.ref(join(self.folder, name))

    def has_page(self, stem: str) -> bool:
        """A page that was once asked for is kept up to date, or it would contradict the files beside it."""
        with suppress(OSError):
            return self.store.stamp(join(self.folder, f"{stem}.html")) is not None
        return False

    def write_all(self, stem: str, files: dict[str, bytes]) -> dict[str, str | None]:
        """Returns each new file's stamp by its name."""
        return {stem + ending: self._write(stem + ending, data) for ending, data in files.items()}

    def _write(self, name: str, data: bytes) -> str | None:
        path = join(self.folder, name)
        if self.bucket is None:
            replace_file(path, data)
            return DISK.stamp(path)
        try:
            return self.bucket.write(path, data)
        except OSError as error:
            raise cannot_write(self.ref(name), error) from None


def destination_at(place: str) -> Destination:
    if is_url(place):
        from supervise.readers.stores.bucket import open_bucket

        bucket, folder = open_bucket(place)
        return Destination(folder, bucket)
    refuse_place(place, is_folder=True)
    make_folder(place)
    remove_stale_drafts(place)
    return Destination(os.path.abspath(place))


def page_of_run(report: "Report", detail: RunDetail, round_link: str | None = None) -> bytes:
    from supervise.render.html import render_run

    return render_run(report, detail, round_link).encode()


def stem_of(ref: str, cell: RunCell | None = None, *, shared: bool = False) -> str:
    """`<tag>.<rep-N>.<iid>.<arm>`, with a hash of the path if that would be empty or is shared."""
    ref = mask_path(ref)
    place = cell or place_of(ref)
    parts = [place.tag, None if place.rep is None else f"rep-{place.rep}", place.instance_id, place.arm]
    stem = file_safe(".".join(map(mask_path, filter(None, parts))))
    if stem and not shared and len(stem) <= _LONGEST_STEM:
        return stem
    stem = stem or file_safe(re.split("[/#]", ref)[-1].removesuffix(".jsonl")).lstrip(".") or "run"
    return f"{stem[:_LONGEST_STEM]}.{hashlib.sha256(ref.encode()).hexdigest()[:8]}"


def distinct_stems(refs: list[str], cells: list[RunCell | None]) -> list[str]:
    stems = list(map(stem_of, refs, cells))
    # Some file systems ignore case.
    uses = Counter(stem.lower() for stem in stems)
    return [
        stem_of(ref, cell, shared=True) if uses[stem.lower()] > 1 else stem
        for ref, cell, stem in zip(refs, cells, stems, strict=True)
    ]


def stems_in_place(refs: list[str], root: str) -> list[str]:
    """Empty for a run whose files go into its own folder. Where a link to that would hold a secret, they do not."""
    return [stem_of(ref, shared=True) if secret_spans(ref.removeprefix(root)) else "" for ref in refs]


def write_run(
    report: "Report", detail: Callable[[], RunDetail], folder: str | None, report_dir: str | None, *, html: bool
) -> str | None:
    """Into `report_dir`, else into the run's own folder if it has one. Returns the files' path less their ending."""
    if report_dir:
        to = destination_at(report_dir)
        stem = stem_of(report.run_ref, shared=_is_taken(to, report.run_ref))
    elif folder:
        remove_stale_drafts(folder)
        to, stem = Destination(folder), RUN_STEM
    else:
        return None
    from supervise.render.run.markdown import run_markdown

    files = {".json": report.to_json(), ".md": run_markdown(report).encode()}
    if html or to.has_page(stem):
        files[".html"] = page_of_run(report, detail())
    try:
        to.write_all(stem, files)
    except SuperviseError as error:
        if report_dir:
            raise
        raise SuperviseError(f"{error}. Use --report-dir or --no-write.") from None
    return to.ref(stem)


def _is_taken(to: Destination, ref: str) -> bool:
    """Whether the run's plain name already holds anything but an earlier report on it."""
    try:
        earlier = decode_or(to.store.read(join(to.folder, f"{stem_of(ref)}.json")), dict[str, object], {})
    except (OSError, SuperviseError):
        return False
    return bool(earlier) and earlier.get("runRef") != ref
