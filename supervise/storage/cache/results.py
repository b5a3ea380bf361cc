"""Saved results, so that a second round analyses only what changed and an interrupted one carries on.

They are a cache: one SQLite file for each source, in the user's cache folder. Every row has a checksum. A file or row
that is damaged, or from another version, is dropped, and a cache that cannot be written only makes a round slower.
"""

import hashlib
import os
import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from supervise.readers.source import Run
from supervise.readers.stores.disk import DISK
from supervise.readers.stores.watched import Inputs, Stamps
from supervise.storage.folders import cache_folder

_FORMAT = "results-4"
_TABLE = """create table if not exists results (
    run text primary key, fingerprint text, checksum integer, manifest blob, summary blob,
    report_checksum integer, report_file blob, report blob
)"""


class CacheManifest(Struct, array_like=True):
    """What a saved result rests on, and what was written from it."""

    target: str
    run: Run
    inputs: Inputs
    outputs: Stamps
    named_files: dict[str, str]


class _Target(Struct, array_like=True):
    """The start of a manifest."""

    target: str


decode_manifest = msgspec.msgpack.Decoder(CacheManifest).decode
_decode_target = msgspec.msgpack.Decoder(_Target).decode


def target_of(manifest: bytes) -> str:
    return _decode_target(manifest).target


class SavedResult(Struct, gc=False):
    """The manifest as MessagePack, and the report as JSON."""

    manifest: bytes
    # A `Cell` as JSON or, for `usage` and `sessions`, a `RunUsage` as MessagePack.
    summary: bytes
    report_checksum: int = 0
    # A report that was written to disk is not kept a second time.
    report_file: bytes | None = None
    report: bytes | None = None

    @property
    def read_from(self) -> int:
        """A digest of what it rests on."""
        return zlib.crc32(self.manifest)


def _checksum(run: str, stamp: str, manifest: bytes, summary: bytes) -> int:
    return zlib.crc32(b"".join((f"{run}{stamp}".encode(), manifest, summary)))


class SavedResults:
    def __init__(self, source: str, stamp: str | None, *, writable: bool) -> None:
        """Only results with the fingerprint `stamp` are seen; all of them, if it is None."""
        self._path = Path(cache_folder(), _FORMAT, hashlib.sha256(source.encode()).hexdigest()[:24] + ".db").absolute()
        self._stamp, self._writable = stamp, writable
        self._connection: sqlite3.Connection | None = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._writable:
                # Reports quote transcripts, so the folder is the user's alone.
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            uri = f"{self._path.as_uri()}?mode={'rwc' if self._writable else 'ro'}"
            self._connection = sqlite3.connect(uri, timeout=2, uri=True)
            if self._writable:
                # The checksums stand in for a journal: what a crash damages is analysed again.
                self._connection.executescript(f"pragma synchronous = off; pragma journal_mode = memory; {_TABLE}")
        return self._connection

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _give_up(self, error: Exception) -> None:
        self.close()
        is_busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
        if self._writable and not is_busy:
            for suffix in ("", "-journal"):
                with suppress(OSError):
                    os.unlink(f"{self._path}{suffix}")
        self._writable = self._writable and not is_busy

    def load(self) -> dict[str, SavedResult]:
        try:
            rows = self._connect().execute("select run, fingerprint, checksum, manifest, summary from results")
            return {
                run: SavedResult(*kept)
                for run, stamp, checksum, *kept in rows
                if self._stamp in (None, stamp) and checksum == _checksum(run, stamp, *kept)
            }
        except (sqlite3.Error, OSError, TypeError, ValueError) as error:
            self._give_up(error)
            return {}
        finally:
            # A connection must not cross a fork.
            self.close()

    def report(self, run: str) -> bytes | None:
        query = "select report_checksum, report_file, report from results where run = ?"
        with suppress(sqlite3.Error, OSError, TypeError, ValueError):
            checksum, file, kept = self._connect().execute(query, [run]).fetchone()
            report: bytes = kept or DISK.read(os.fsdecode(file))
            return report if checksum == zlib.crc32(report) else None
        return None

    def save(self, results: list[tuple[str, SavedResult]]) -> None:
        stamp = self._stamp or ""
        rows = [(run, stamp, _checksum(run, stamp, one.manifest, one.summary), *astuple(one)) for run, one in results]
        self._change("insert or replace into results values (?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def forget(self, runs: Iterable[str]) -> None:
        self._change("delete from results where run = ?", [(run,) for run in runs])

    def _change(self, statement: str, rows: list[tuple[object, ...]]) -> None:
        if rows and self._writable:
            try:
                with self._connect() as connection:
                    connection.executemany(statement, rows)
            except (sqlite3.Error, OSError) as error:
                self._give_up(error)
