"""A folder in S3, Google Cloud Storage or Azure. Credentials come from the environment."""

from __future__ import annotations

import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from typing import IO, Any
from urllib.parse import urlsplit

import obstore
from obstore import exceptions
from obstore.store import from_url

from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.storage.folder import WHOLE, File, Folder

_SCHEMES = ("s3", "gs", "az", "abfs", "abfss")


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
    def _store(self) -> Any:
        scheme, _, rest = self.location.partition("://")
        return _bucket(f"{scheme}://{rest.partition('/')[0]}")

    def _key(self, name: str) -> str:
        return f"{self.location}/{name}".split("/", 3)[3]

    def read(self, name: str, span: slice = WHOLE) -> bytes:
        part = {"suffix": -span.start} if span.stop is None and span.start else (span.start, span.stop)
        options: Any = {} if span == WHOLE else {"range": part}
        with self._plain_errors():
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
            return io.BufferedReader(_RawFile(obstore.open_reader(self._store, self._key(name))))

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
            for page in obstore.list(self._store, prefix or None, chunk_size=1000):
                for entry in page:
                    name = entry["path"][len(prefix) :]
                    if name and not skipped(name.rpartition("/")[0]):
                        yield _file(name, entry)

    def subfolders(self) -> list[str]:
        with self._plain_errors():
            listing = obstore.list_with_delimiter(self._store, self._key("") or None)
        return sorted(prefix.rpartition("/")[2] for prefix in listing["common_prefixes"])

    def write(self, name: str, data: bytes | memoryview, *, durable: bool = True) -> None:
        with self._plain_errors():
            obstore.put(self._store, self._key(name), data, use_multipart=False)

    def swap(self, name: str, data: bytes, version: Any) -> Any:
        """Write only over `version`, or only if there is no file when that is None.

        Returns the new version, or None if the file was not as expected.
        """
        with self._plain_errors():
            try:
                return obstore.put(self._store, self._key(name), data, mode=version or "create")
            except (exceptions.AlreadyExistsError, exceptions.PreconditionError):
                return None

    def version(self, name: str) -> Any:
        """What `swap` takes for the file as it is now."""
        with suppress(FileNotFoundError), self._plain_errors():
            entry = obstore.head(self._store, self._key(name))
            return {key: value for key, value in entry.items() if key in ("e_tag", "version") and value}
        return None

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._plain_errors():
            obstore.delete(self._store, self._key(name))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        """Say only what kind of error it was: a service's own message can quote keys and signatures."""
        try:
            yield
        except FileNotFoundError:
            raise FileNotFoundError(2, "not found", self.location) from None
        except (exceptions.BaseError, OSError) as error:
            raise OSError(5, _kind_of(error), self.location) from None


def _kind_of(error: Exception) -> str:
    if code := re.search(r"<Code>(\w+)</Code>|status code: (\d+)", str(error)):
        return f"the object store answered {code[1] or code[2]}"
    if isinstance(error, exceptions.PermissionDeniedError | exceptions.UnauthenticatedError):
        return "the object store refused the credentials"
    return "the object store cannot be reached; check its endpoint and the credentials"


@cache
def _bucket(url: str) -> Any:
    endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT") or ""
    retries: Any = {"max_retries": 6, "retry_timeout": timedelta(seconds=60)}
    options: Any = {"timeout": timedelta(minutes=5), "allow_http": urlsplit(endpoint).scheme == "http"}
    return from_url(url, client_options=options, retry_config=retries)


def _file(name: str, entry: Any) -> File:
    return File(name, entry["size"], digest(f"{entry['size']} {entry['e_tag']}".encode()))


class _RawFile(io.RawIOBase):
    """obstore's reader, as a file that Pillow accepts."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._reader.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._reader.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
