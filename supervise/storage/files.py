"""Writing files so that a reader, a crash or a full disk never meets half of one."""

import os
import re
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from supervise.base.errors import SuperviseError, cause
from supervise.base.text import encodable
from supervise.storage.guard import refuse_output

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_DRAFT = re.compile(r"\..+\.(\d{1,9})-[0-9a-f]{8}\.draft")


def cannot_write(path: str, error: BaseException) -> SuperviseError:
    return SuperviseError(f"Cannot write {encodable(path)}: {cause(error)}")


def make_folder(folder: str, *, private: bool = False) -> None:
    try:
        os.makedirs(folder or ".", 0o700 if private else 0o777, exist_ok=True)
    except FileExistsError:
        raise SuperviseError(f"Cannot write into {encodable(folder)}: it is a file") from None
    except OSError as error:
        raise cannot_write(folder, error) from None


@contextmanager
def _drafting(target: str, shown_as: str, *, private: bool) -> Iterator[tuple[str, int]]:
    """Yields the path and a descriptor of an empty draft, which becomes `target`, or is removed on a failure.

    A file that is replaced keeps its permissions. A new one that is `private` is its owner's alone.
    """
    folder, slash, name = target.replace(os.sep, "/").rpartition("/")
    draft = f"{folder}{slash}.{name[:50]}.{os.getpid()}-{os.urandom(4).hex()}.draft"
    try:
        replaced = _status_of_file(target)
        descriptor = os.open(draft, _NEW_FILE, 0o600 if private or replaced else 0o666)
        try:
            yield draft, descriptor
        finally:
            os.close(descriptor)
        if replaced:
            _copy_permissions(replaced, draft)
        os.replace(draft, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(draft)
        if isinstance(error, OSError):
            raise cannot_write(shown_as, error) from None
        raise


def _status_of_file(path: str) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _copy_permissions(replaced: os.stat_result, draft: str) -> None:
    mode, new = replaced.st_mode & 0o777, os.stat(draft)
    if sys.platform != "win32" and (new.st_uid, new.st_gid) != (replaced.st_uid, replaced.st_gid):
        try:
            # Only root may give a file away.
            os.chown(draft, replaced.st_uid if os.geteuid() == 0 else -1, replaced.st_gid)
        except OSError:
            # The draft's own group gets no more than everybody had.
            mode &= 0o707 | (mode & 0o007) << 3
    # Some file systems have no permissions.
    with suppress(OSError):
        os.chmod(draft, mode)


def remove_stale_drafts(folder: str) -> None:
    """Clears up after a writer that was killed between writing a draft and renaming it."""
    with suppress(OSError):
        for name in os.listdir(folder or "."):
            if name.endswith(".draft") and (draft := _DRAFT.fullmatch(name)) and not _is_running(int(draft[1])):
                os.unlink(os.path.join(folder, name))


def _is_running(process: int) -> bool:
    # A dead worker stays a zombie until it is reaped, which in a container may be never.
    with suppress(OSError), open(f"/proc/{process}/stat", "rb") as status:
        return not status.read().rpartition(b") ")[2].startswith((b"Z", b"X"))
    try:
        # On Windows this call would end the process and not just ask after it.
        if sys.platform != "win32":
            os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def replace_file(path: str, data: bytes, *, private: bool = False) -> None:
    """For a file of ours in a folder that exists."""
    with _drafting(path, path, private=private) as (_, descriptor):
        write_all(descriptor, data)


@contextmanager
def replacing_privately(path: str, *, flushes: bool = True) -> Iterator[BinaryIO]:
    """For a file of ours. If it `flushes`, then even after a power cut the old one or the new one is whole."""
    with _drafting(path, path, private=True) as (_, descriptor), open(descriptor, "wb", closefd=False) as file:
        yield file
        if flushes:
            file.flush()
            os.fsync(file.fileno())


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]


@contextmanager
def replacing(path: str, *, private: bool) -> Iterator[str]:
    """For a file that the user named: yields a draft to fill, which takes its place unless something is raised."""
    target = os.path.realpath(path)
    if os.path.exists(target) and not os.path.isfile(target):
        raise SuperviseError(f"Cannot write {encodable(path)}: it is not a regular file")
    make_folder(os.path.dirname(target))
    remove_stale_drafts(os.path.dirname(target))
    with _drafting(target, path, private=private) as (draft, _):
        yield draft


def save(path: str, data: bytes, *, private: bool = False) -> None:
    with replacing(path, private=private) as draft, open(draft, "wb") as file:
        file.write(data)


def append_whole(path: str, text: str) -> None:
    """Appends in one piece, whoever else is appending, and on a line of its own. A new log is the user's alone."""
    refuse_output(path)
    make_folder(os.path.dirname(path))
    try:
        with open(
            path, "a+b" if os.path.isfile(path) else "ab", buffering=0, opener=partial(os.open, mode=0o600)
        ) as log:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):
                    fcntl.flock(log, fcntl.LOCK_EX)
            size = os.fstat(log.fileno()).st_size
            is_mid_line = size and log.readable() and log.seek(size - 1) >= 0 and log.read(1) != b"\n"
            try:
                write_all(log.fileno(), b"\n" * bool(is_mid_line) + text.encode(errors="replace"))
            except OSError:
                with suppress(OSError):
                    log.truncate(size)
                raise
    except OSError as error:
        raise cannot_write(path, error) from None
