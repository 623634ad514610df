"""A folder in S3, Google Cloud Storage or Azure."""

import errno
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import IO, Any

import obstore
from obstore import exceptions
from obstore.store import from_url

from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.storage import s3
from saljob.storage.folder import WHOLE, File, Folder

_SCHEMES = ("s3", "gs", "az", "abfs", "abfss")
_READ_AT_ONCE = 16 << 20
# The count must not end the retries before the minute does.
_RETRIES = {
    "max_retries": 1000,
    "retry_timeout": timedelta(minutes=1),
    "backoff": {"max_backoff": timedelta(seconds=4)},
}


class BucketFolder(Folder):
    is_remote = True

    @classmethod
    def at(cls, url: str) -> BucketFolder:
        scheme, _, rest = url.partition("://")
        if scheme not in _SCHEMES:
            raise SaljobError(f"{scheme}:// is not supported; use one of {', '.join(_SCHEMES)}")
        if re.search(r"^[^/]*:.*@|\?.*=", rest):
            raise SaljobError("a URL must not hold credentials or a query; set them in the environment")
        return cls(url.rstrip("/"))

    @property
    def parent(self) -> BucketFolder:
        """The folder above; a bucket is its own."""
        return BucketFolder(self.location.rpartition("/")[0]) if self._key("") else self

    def __truediv__(self, name: str) -> BucketFolder:
        """Join a key, which may hold what would be a query in a user's URL."""
        return BucketFolder(f"{self.location}/{name}".rstrip("/"))

    @property
    def _store(self) -> Any:
        if _first_process() != os.getpid():
            raise SaljobError(
                "object storage cannot be used after a fork, once the parent has used it; start processes by "
                'spawning, as with DataLoader(..., multiprocessing_context="spawn")'
            )
        return _bucket("/".join(self.location.split("/")[:3]))

    def _key(self, name: str) -> str:
        return f"{self.location}/{name}".split("/", 3)[3]

    def read(self, name: str, span: slice = WHOLE) -> bytes:
        if span.start == span.stop and span != WHOLE:
            return b""
        with self._plain_errors():
            if span.stop is None and span.start:  # Azure refuses a range that counts from the end
                span = slice(*span.indices(obstore.head(self._store, self._key(name))["size"])[:2])
                return self.read(name, span)
            options: Any = {} if span == WHOLE else {"range": (span.start, span.stop)}
            try:
                return bytes(obstore.get(self._store, self._key(name), options=options).bytes())
            except exceptions.GenericError as error:
                if "InvalidRange" not in str(error):
                    raise
                return b""  # past the end, as on a disk

    def read_if_small(self, name: str, limit: int) -> bytes | None:
        with self._plain_errors():
            answer = obstore.get(self._store, self._key(name))
            return bytes(answer.bytes()) if answer.meta["size"] <= limit else None

    def open(self, name: str) -> IO[bytes]:
        with self._plain_errors():
            return io.BufferedReader(
                _Ranges(self, name, obstore.head(self._store, self._key(name))["size"]), _READ_AT_ONCE
            )

    def find(self, name: str) -> File | None:
        with suppress(FileNotFoundError), self._plain_errors():
            return _file(name, obstore.head(self._store, self._key(name))) if self._key(name) else None
        return None

    def walk(self, skip: Callable[[str], bool] = lambda subfolder: False) -> Iterator[File]:
        @cache
        def skipped(subfolder: str) -> bool:
            return bool(subfolder) and (skipped(subfolder.rpartition("/")[0]) or skip(subfolder))

        prefix = self._key("")
        with self._plain_errors():
            for entry in self._entries(prefix):
                name = entry["path"][len(prefix) :]
                if name and not skipped(name.rpartition("/")[0]):
                    yield _file(name, entry)

    def _entries(self, prefix: str) -> Iterator[Any]:
        """List a prefix.

        obstore gives up a page that has a key with "//" or "..", so S3's own client reads those.
        """
        last = None
        while True:
            try:
                for page in obstore.list(self._store, prefix or None, offset=last, chunk_size=1000):
                    yield from page
                    last = page[-1]["path"]
                return
            except exceptions.InvalidPathError:
                if not self.location.startswith("s3://"):
                    raise
            odd = s3.page_of(self.location.split("/")[2], prefix, last)
            yield from odd
            last = odd[-1]["path"]

    def children(self, *, folders_only: bool = False) -> list[str]:
        with self._plain_errors():
            listing = obstore.list_with_delimiter(self._store, self._key("") or None)
        files = [] if folders_only else [entry["path"] for entry in listing["objects"]]
        return sorted(path.rpartition("/")[2] for path in (*listing["common_prefixes"], *files))

    def write(
        self, name: str, data: bytes | memoryview, *, durable: bool = True, token: str | None = None
    ) -> None:
        with self._plain_errors():
            obstore.put(self._store, self._key(name), data, use_multipart=False)

    def swap(self, name: str, data: bytes, expected: bytes | None) -> bool:
        with (
            self._plain_errors(),
            suppress(exceptions.AlreadyExistsError, exceptions.PreconditionError, FileNotFoundError),
        ):
            mode: Any = "create"
            if expected is not None:
                answer = obstore.get(self._store, self._key(name))
                mode = {
                    key: value for key, value in answer.meta.items() if key in ("e_tag", "version") and value
                }
                if bytes(answer.bytes()) != expected:
                    return False
            obstore.put(self._store, self._key(name), data, mode=mode)
            return True
        return False

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._plain_errors():
            obstore.delete(self._store, self._key(name))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """Say only what kind of error it was: a service's own message can quote keys and signatures."""
        try:
            yield
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "not found", self.location) from None
        except (exceptions.BaseError, OSError, ValueError) as error:
            raise OSError(*_kind_of(error), self.location) from None


def _kind_of(error: Exception) -> tuple[int, str]:
    text = str(error)
    if re.search(
        "incorrectly configured region|AuthorizationHeaderMalformed|PermanentRedirect|IllegalLocation", text
    ):
        right = re.search(r"<Region>([\w-]+)</Region>", text)
        return errno.EIO, f"the bucket is in another region; set AWS_REGION{f' to {right[1]}' if right else ''}"
    if isinstance(error, exceptions.InvalidPathError) or "Could not parse path" in text:
        return errno.EINVAL, 'a key with "//", "." or ".." in it cannot be read; rename it'
    code = re.search(r"<Code>(\w+)</Code>|status code: (\d+)", text)
    if (
        isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError)
        or "403 Forbidden" in text
    ):
        return errno.EACCES, "the object store refused the credentials" + (
            f" ({code[1] or code[2]})" if code else ""
        )
    if code:
        return errno.EIO, f"the object store answered {code[1] or code[2]}"
    return errno.EIO, "the object store cannot be reached; check its endpoint and the credentials"


_first_process = cache(os.getpid)  # obstore's threads do not survive a fork, and a request would wait for ever


@cache
def _bucket(url: str) -> Any:
    settings = s3.settings() if url.startswith("s3://") else {}
    options: Any = {
        "timeout": timedelta(minutes=5),
        "allow_http": settings.get("endpoint", "").startswith("http:"),
    }
    return from_url(url, client_options=options, retry_config=_RETRIES, **settings)  # type: ignore[call-overload]


def _file(name: str, entry: Any) -> File:
    return File(name, entry["size"], digest(f"{entry['size']} {entry['e_tag']}".encode()))


class _Ranges(io.RawIOBase):
    """An object as a file, with a request for each read."""

    def __init__(self, folder: Folder, name: str, size: int) -> None:
        self._folder, self._name, self._size, self._at = folder, name, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, "before the start")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        end = max(self._at, min(self._at + len(buffer), self._size))
        data = self._folder.read(self._name, slice(self._at, end))
        buffer[: len(data)], self._at = data, self._at + len(data)
        return len(data)
