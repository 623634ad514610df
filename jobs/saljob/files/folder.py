"""A folder of files, behind the few operations that a local disk and an object store share."""

from __future__ import annotations

import os
import secrets
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from saljob.errors import SaljobError
from saljob.hashing import digest

if TYPE_CHECKING:
    from zarr.abc.store import Store

Location = str | os.PathLike[str]


class File(NamedTuple):
    name: str  # below the folder, with "/"; it ends in "/" for a subfolder that cannot be listed
    size: int = 0
    stamp: int = 0  # changes whenever the content may have; 0 if unknown


@dataclass(frozen=True)
class Folder(ABC):
    """Operations raise OSError, and FileNotFoundError for what is not there."""

    location: str  # an absolute path without links, or a URL
    is_remote = False

    def __str__(self) -> str:
        return self.location

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]

    @property
    def parent(self) -> Folder:
        return folder_at(self.location.rpartition("/")[0] or "/")

    def __truediv__(self, name: str) -> Folder:
        return folder_at(f"{self.location}/{name}")

    def holds(self, other: Folder) -> bool:
        """Whether `other` is this folder or lies below it."""
        return f"{other.location}/".startswith(f"{self.location.rstrip('/')}/")

    def read(self, name: str) -> bytes:
        with self.open(name) as file:
            return file.read()

    @abstractmethod
    def open(self, name: str) -> IO[bytes]: ...

    @abstractmethod
    def find(self, name: str) -> File | None:
        """The file of this name, if there is one."""

    @abstractmethod
    def walk(self, skip: Callable[[str], bool] = lambda subfolder: False) -> Iterator[File]:
        """Every file at any depth, in no particular order; none if the folder does not exist."""

    @abstractmethod
    def subfolders(self) -> list[str]: ...

    @abstractmethod
    def write(self, name: str, data: bytes | memoryview) -> None:
        """Whole or not at all, and safe on disk once this returns."""

    @abstractmethod
    def delete(self, name: str) -> None: ...

    @abstractmethod
    def zarr_store(self) -> Store:
        """The folder as Zarr reads it."""


def folder_at(location: Location) -> Folder:
    if not isinstance(location, str | os.PathLike):
        raise SaljobError(f"expected a path or URL, not a {type(location).__name__}")
    location = os.fspath(location)
    if "://" not in location:
        return LocalFolder(os.path.realpath(os.path.expanduser(location)))
    try:
        from saljob.files.bucket import BucketFolder
    except ImportError:
        raise SaljobError("URLs need the cloud extra: install saljob with `pip install '.[cloud]'`") from None
    return BucketFolder.at(location)


def existing_folder(location: Location) -> Folder:
    folder = folder_at(location)
    if not folder.is_remote and not os.path.isdir(folder.location):
        problem = "is not a folder" if os.path.exists(folder.location) else "does not exist"
        raise SaljobError(f"{os.fspath(location)} {problem}")
    return folder


class LocalFolder(Folder):
    def open(self, name: str) -> IO[bytes]:
        return open(f"{self.location}/{name}", "rb")

    def find(self, name: str) -> File | None:
        try:
            return _regular_file(name, os.stat(f"{self.location}/{name}"))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def walk(self, skip: Callable[[str], bool] = lambda subfolder: False) -> Iterator[File]:
        # With each subfolder go the real folders that lead to it: a link to one of them, or above, is a loop.
        waiting: list[tuple[str, tuple[Folder, ...]]] = [("", (self,))]
        followed = set()
        while waiting:
            prefix, trail = waiting.pop()
            try:
                entries = list(os.scandir(trail[-1].location))
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                if not prefix:
                    raise
                yield File(prefix)
                continue
            subfolders = []
            for entry in entries:
                name = prefix + entry.name
                try:
                    status = entry.stat()
                except OSError:
                    yield File(name)  # reading it will give the reason
                    continue
                if file := _regular_file(name, status):
                    yield file
                elif stat.S_ISDIR(status.st_mode) and not skip(name):
                    subfolders.append((name, entry))
            for name, entry in sorted(subfolders, key=lambda subfolder: subfolder[0]):
                target = folder_at(entry.path) if entry.is_symlink() else LocalFolder(entry.path)
                if entry.is_symlink():
                    if entry.path in followed or any(map(target.holds, trail)):
                        continue
                    followed.add(entry.path)
                waiting.append((f"{name}/", (*trail, target)))

    def subfolders(self) -> list[str]:
        return sorted(entry.name for entry in os.scandir(self.location) if entry.is_dir())

    def write(self, name: str, data: bytes | memoryview, *, durable: bool = True) -> None:
        path = f"{self.location}/{name}"
        parent = os.path.dirname(path)
        if not os.path.isdir(parent):
            os.makedirs(parent, exist_ok=True)
        partial = f"{parent}/.{secrets.token_hex(8)}.partial"
        try:
            with open(partial, "xb") as file:
                file.write(data)
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(partial, path)
            if durable:
                _sync_folders(parent, os.path.dirname(parent))
        except BaseException:
            with suppress(OSError):
                os.unlink(partial)
            raise

    def delete(self, name: str) -> None:
        path = Path(self.location, name)
        path.unlink(missing_ok=True)
        with suppress(OSError):  # not empty
            if "/" in name:
                path.parent.rmdir()

    def zarr_store(self) -> Store:
        from zarr.storage import LocalStore

        return LocalStore(self.location, read_only=True)


def _sync_folders(*paths: str) -> None:
    """A new name survives a power cut only once its folder is synced. Not every file system can do that."""
    for path in paths:
        with suppress(OSError), ExitStack() as cleanup:
            cleanup.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            os.fsync(descriptor)


def _regular_file(name: str, status: os.stat_result) -> File | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    state = b"%d %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return File(name, status.st_size, digest(state))
