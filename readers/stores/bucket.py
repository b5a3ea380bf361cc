"""S3, Azure Blob and Google Cloud Storage, through obstore.

obstore's own messages can hold signed URLs, so they are only ever matched against, and never passed on.
"""

import errno
import logging
import os
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from supervise.base import limits
from supervise.base.errors import StoreDownError, SuperviseError
from supervise.readers.stores.base import LEFT_OUT, Listing
from supervise.readers.stores.bucket_clients import HOW_TO_SIGN, SCHEMES, Client, connect
from supervise.readers.stores.copies import scratch_copy
from supervise.readers.stores.disk import no_such_file, too_large

_NO_BUCKET = ("NoSuchBucket", "ContainerNotFound")
_BAD_KEYS = ("InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "AuthenticationFailed", "401 Unauth")
_DENIED = ("403 Forbidden", "AccessDenied", "AuthorizationFailure")
_NO_ANSWER = ("Connect", "dns error")
_THROTTLED = ("SlowDown", "ServerBusy", "429 Too Many", "503 Service")
_WRONG_REGION = ("redirect", "Redirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraint")
_ODD_KEY = ("empty path segment", "illegal character sequence")
_one_connect_at_a_time = threading.Lock()


def open_bucket(url: str) -> tuple["BucketStore", str]:
    scheme, _, rest = url.partition("://")
    bucket, _, path = rest.partition("/")
    if scheme not in SCHEMES:
        raise SuperviseError(f"Cannot read a {scheme}:// URL: use a path, or one of {'://, '.join(SCHEMES)}://")
    if not re.fullmatch(r"[\w.$-]+", bucket, re.ASCII) or "?" in rest:
        raise SuperviseError(f"Write the URL as {scheme}://bucket/path, and give credentials in the environment")
    return BucketStore(scheme, bucket), "/".join(part for part in path.split("/") if part)


@lru_cache(maxsize=8)
def _shared_client(scheme: str, bucket: str, environment: frozenset[tuple[str, str]]) -> Client:
    """One connection pool for each process, for as long as its settings stay the same."""
    return connect(scheme, bucket)


class BucketStore:
    on_disk = False
    remote = True

    def __init__(self, scheme: str, bucket: str) -> None:
        self._scheme, self._bucket = scheme, bucket
        self._connected: Client | None = None
        # ETags from listings, which spare a request for each file.
        self._listed: dict[str, dict[str, str]] = {}
        self._has_answered = False

    def __reduce__(self) -> tuple[Any, ...]:
        # Credentials and ETags stay behind: another process connects from its own environment.
        return BucketStore, (self._scheme, self._bucket)

    @property
    def _client(self) -> Client:
        with _one_connect_at_a_time:
            if self._connected is None:
                self._connected = _shared_client(self._scheme, self._bucket, frozenset(os.environ.items()))
            return self._connected

    def list(self, folder: str) -> Listing | None:
        with self._faults(folder):
            page = self._page(folder)
        start = len(folder) + bool(folder)
        # A folder marker is an empty object with the folder's own name.
        files = {meta["path"][start:]: _stamp(meta) for meta in page["objects"]}
        if len(self._listed) > 4096:
            self._listed = {}
        self._listed[folder] = files
        folders = {prefix[start:]: True for prefix in page["common_prefixes"]}
        for name in ("", ".", ".."):
            if folders.pop(name, False):
                folders[LEFT_OUT] = True
                logging.getLogger("supervise").warning("Left out the keys under %r", f"{self.ref(folder)}/{name}/")
        return {**{name: False for name in files if name}, **folders} if files or folders else None

    def _page(self, folder: str) -> Any:
        try:
            return self._client.store.list_with_delimiter(folder or None)
        except Exception as error:
            if not any(word in str(error) for word in _ODD_KEY):
                raise
        if self._scheme != "s3":
            raise SuperviseError(f"Cannot list {self.ref(folder)}: a key has //, /./, /../ or a control character")
        from supervise.readers.stores.aws import list_any_keys

        return list_any_keys(self._client.store, folder)

    def read(self, path: str, first: int | None = None) -> bytes:
        data = bytearray()
        for chunk in self._chunks(path, limits.ARTIFACT_BYTES if first is None else None):
            data += chunk
            if first is not None and len(data) >= first:
                break
        return bytes(data[:first])

    def stamp(self, path: str) -> str | None:
        folder, _, name = path.rpartition("/")
        if not name:
            return None
        if (files := self._listed.get(folder)) is not None:
            return files.get(name)
        try:
            with self._faults(path):
                return _stamp(self._client.store.head(path))
        except FileNotFoundError:
            return None

    def local_copy(self, path: str) -> AbstractContextManager[str]:
        return scratch_copy(path, lambda path: self._chunks(path, limits.UNPACKED_BYTES))

    def ref(self, path: str) -> str:
        return f"{self._scheme}://{self._bucket}/{path}".rstrip("/")

    def write(self, path: str, data: bytes) -> str:
        """For `--report-dir`. An object is replaced whole or not at all. Returns its new stamp."""
        with self._faults(path):
            return _stamp({**self._client.store.put(path, data), "size": len(data)})

    def _chunks(self, path: str, limit: int | None) -> Iterator[bytes]:
        with self._faults(path):
            response = self._client.store.get(path)
        size = response.meta["size"]
        if limit is not None and size > limit:
            raise too_large(limit)
        return self._body(path, response, size)

    def _body(self, path: str, response: Any, size: int) -> Iterator[bytes]:
        with self._faults(path):
            for chunk in response.stream(min_chunk_size=limits.MIB):
                size -= len(chunk)
                yield bytes(chunk)
        if size:
            raise OSError(errno.EIO, "the transfer was cut off")

    @contextmanager
    def _faults(self, path: str) -> Iterator[None]:
        try:
            yield
        except SuperviseError:
            raise
        except Exception as error:
            # The key is left out of the match: it is the run's text, and may spell any of the words looked for.
            said = str(error).replace(quote(path), "").replace(path, "") if len(path) > 8 else str(error)
            raise self._fault(error, said) from None
        self._has_answered = True

    def _fault(self, error: Exception, said: str) -> Exception:
        bucket = self.ref("")
        unsigned = self._client.anonymous and f"no credentials are set. {HOW_TO_SIGN[self._scheme]}"
        if failure := getattr(self._client.store.credential_provider, "failure", None):
            return StoreDownError(f"Cannot reach {bucket}: {failure}")
        if any(word in said for word in _NO_BUCKET):
            return StoreDownError(f"Cannot reach {bucket}: there is no such bucket")
        if isinstance(error, FileNotFoundError):
            return no_such_file()
        if any(word in said for word in _BAD_KEYS):
            return StoreDownError(f"Cannot reach {bucket}: {unsigned or 'the credentials were refused'}")
        if any(word in said for word in _DENIED):
            why = unsigned or "the credentials are wrong or lack the right"
            return PermissionError(errno.EACCES, "access denied" if self._has_answered else f"access denied: {why}")
        if "InvalidCertificate" in said or "invalid peer certificate" in said:
            setting = "AWS_CA_BUNDLE" if self._scheme == "s3" else "SSL_CERT_FILE"
            return StoreDownError(f"Cannot reach {bucket}: the server's certificate is not trusted. Check {setting}.")
        if any(word in said for word in _THROTTLED):
            return OSError(errno.EBUSY, "the server is busy or throttling requests")
        timed_out = "Timeout" in said or "TimedOut" in said
        if any(word in said for word in _NO_ANSWER if "ConnectionReset" not in said) or timed_out:
            return StoreDownError(f"Cannot reach {bucket}: the server does not answer")
        if any(word in said for word in _WRONG_REGION):
            return StoreDownError(f"Cannot reach {bucket}: it is in another region. Set AWS_REGION.")
        if isinstance(error, ValueError):
            return OSError(errno.EINVAL, "the key is not a valid object name")
        return OSError(errno.EIO, "the server failed or cut the transfer off")


def _stamp(meta: Any) -> str:
    # A listing and a HEAD request quote the same ETag differently.
    return f"{meta['size']}:{(meta['e_tag'] or str(meta.get('last_modified'))).strip(chr(34))}"
