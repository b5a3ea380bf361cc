"""What a logbook holds of a session. Users cannot get it back, so a field is only ever added, with a default."""

from collections.abc import Iterable

from msgspec import Struct, json, msgpack

from supervise.base.findings import Note
from supervise.readers.stores.zstandard import zstd
from supervise.record.journal import Event

# On journals, the first level is both quicker and tighter than the usual third.
_OPTIONS: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1, zstd.CompressionParameter.compression_level: 1}


class Entry(Struct, gc=False):
    """A row of the table `sessions`, without its large columns."""

    id: int
    harness: str
    # The harness folder that it was found in.
    home: str
    session: str
    # A digest of `path`, which `--no-text` leaves out because it names the project.
    place: int
    path: str | None
    cwd: str | None
    project: str | None
    machine: str
    started_at: int | None
    last_at: int | None
    first_look: int
    # The last look that found a change.
    last_look: int
    # A digest of the stamps of the files that it was read from.
    read_from: int
    calls: int
    # Digests of its first calls and of each worker's. Sessions that share one may share more.
    marks: bytes
    # It has rows that its files had lost at the last look.
    is_restored: bool


class Origin(Struct):
    """What a session was read from, which tells a later look whether anything has been lost since."""

    version: str
    # By agent, its files' sizes by the digests of their names. The files that are no agent's own are under "".
    sizes: dict[str, dict[int, int]]
    # A digest of each call.
    calls: bytes
    # The agents whose files had lost rows.
    restored: list[str] = []
    # Its harness folder is in a hidden folder of the user's home, as every harness's is by default.
    is_at_home: bool = True


class Facts(Struct):
    harness: str | None
    harness_version: str | None
    root: str
    notes: tuple[Note, ...]
    # As JSON Lines.
    journal: bytes

    def rows(self) -> list[Event]:
        """Raises `ValueError` if one is damaged."""
        try:
            return json.Decoder(Event).decode_lines(self.journal)
        except ValueError as error:
            raise _damaged(error) from None


class Logged(Struct):
    """An entry with its facts, packed. It is the `contents` of a logbook's run."""

    entry: Entry
    facts: bytes


def pack(facts: Facts) -> bytes:
    return zstd.compress(msgpack.encode(facts), options=_OPTIONS)


def unpack(packed: bytes) -> Facts:
    """Raises `ValueError` if it is damaged."""
    try:
        return msgpack.decode(zstd.decompress(packed), type=Facts)
    except zstd.ZstdError as error:
        raise _damaged(error) from None


def _damaged(error: Exception) -> ValueError:
    return ValueError(f"an entry of the logbook is damaged: {error}")


def journal_of(rows: Iterable[Event]) -> bytes:
    return json.Encoder().encode_lines(rows)
