"""A folder on a disk or a network file system."""

import errno
import os
import re
import secrets
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from saljob.hashing import digest
from saljob.storage.folder import WHOLE, File, Folder

_RIVAL_SECONDS = 0.2


class LocalFolder(Folder):
    @classmethod
    def at(cls, location: str) -> Self:
        return cls(os.path.realpath(os.path.expanduser(location)))

    def read(self, name: str, span: slice = WHOLE) -> bytes:
        with self.open(name) as file:
            if span == WHOLE:
                return file.read()
            start, stop, _ = span.indices(file.seek(0, os.SEEK_END))
            file.seek(start)
            return file.read(stop - start)

    def read_if_small(self, name: str, limit: int) -> bytes | None:
        with self.open(name) as file:
            return file.read() if os.fstat(file.fileno()).st_size <= limit else None

    def open(self, name: str) -> IO[bytes]:
        descriptor = os.open(path := f"{self.location}/{name}", os.O_RDONLY | os.O_NONBLOCK)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):  # a pipe or a device may never end
            os.close(descriptor)
            raise OSError(errno.EINVAL, "it is not a regular file", path)
        return open(descriptor, "rb")

    def find(self, name: str) -> File | None:
        try:
            return _regular_file(name, os.stat(f"{self.location}/{name}"))
        except FileNotFoundError, NotADirectoryError:
            return None

    def walk(self, skip: Callable[[str], bool] = lambda subfolder: False) -> Iterator[File]:
        # With each subfolder go the real folders that lead to it: a link to one of them, or above, is a loop.
        waiting: list[tuple[str, tuple[Folder, ...]]] = [("", (self,))]
        followed = set()
        while waiting:
            prefix, trail = waiting.pop()
            try:
                entries = list(os.scandir(trail[-1].location))
            except FileNotFoundError, NotADirectoryError:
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
                target = self.at(entry.path) if entry.is_symlink() else LocalFolder(entry.path)
                if entry.is_symlink():
                    if entry.path in followed or any(map(target.holds, trail)):
                        continue
                    followed.add(entry.path)
                waiting.append((f"{name}/", (*trail, target)))

    def children(self, *, folders_only: bool = False) -> list[str]:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(
                entry.name for entry in os.scandir(self.location) if not folders_only or entry.is_dir()
            )
        return []

    def write(
        self, name: str, data: bytes | memoryview, *, durable: bool = True, token: str | None = None
    ) -> None:
        with atomic_file(f"{self.location}/{name}", durable=durable, token=token) as file:
            file.write(data)

    def swap(self, name: str, data: bytes, expected: bytes | None) -> bool:
        if expected is None:
            os.makedirs(self.location, exist_ok=True)
        with suppress(FileExistsError, FileNotFoundError):
            if expected is None:
                with open(f"{self.location}/{name}", "xb") as file:
                    return bool(file.write(data))
            if self.read(name) == expected:
                # A disk cannot do that at once. So a rival gets time to write too, and the last wins.
                self.write(name, data, durable=False)
                time.sleep(_RIVAL_SECONDS)
                return self.read(name) == data
        return False

    def delete(self, name: str) -> None:
        path = Path(self.location, name)
        path.unlink(missing_ok=True)
        with suppress(OSError):  # not empty
            if "/" in name:
                path.parent.rmdir()


@contextmanager
def atomic_file(path: str | Path, *, durable: bool = True, token: str | None = None) -> Iterator[IO[bytes]]:
    """Open a file for writing that appears whole, or not at all. A durable one also survives a power cut."""
    parent = os.path.dirname(path) or "."
    if not os.path.isdir(parent):
        os.makedirs(parent, exist_ok=True)
    partial = f"{parent}/{partial_name(token or secrets.token_hex(8))}"
    try:
        with open(partial, "xb") as file:
            yield file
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


def partial_name(token: str) -> str:
    return f".{token}.partial"


def is_partial(name: str) -> bool:
    """Tell whether a file is named like those that `atomic_file` leaves if it is killed."""
    return bool(re.search(r"(^|/)\.[0-9a-f]{16}\.partial$", name))


def _sync_folders(*paths: str) -> None:
    """Sync folders, so that new names survive a power cut. Not every file system can do that."""
    for path in paths:
        with suppress(OSError), ExitStack() as cleanup:
            cleanup.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            os.fsync(descriptor)


def _regular_file(name: str, status: os.stat_result) -> File | None:
    if not stat.S_ISREG(status.st_mode):
        return None
    state = b"%d %d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)
    return File(name, status.st_size, digest(state))
