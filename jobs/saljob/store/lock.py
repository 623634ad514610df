"""One writer per store, with nothing to clean up after a writer that was killed."""

from __future__ import annotations

import fcntl
import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from saljob.errors import SaljobError
from saljob.storage.folder import Folder

if TYPE_CHECKING:
    from saljob.storage.bucket import BucketFolder

LOCK = ".lock"
_BEAT_SECONDS = 2
_MISSED_BEATS = 5
_VISIBILITY_SECONDS = 3  # a network file system may take a moment to show a new file


class Lock:
    """The lock file starts with `token`, so a worker that reads it there sees the driver's own store."""

    def __init__(self, folder: Folder, name: str) -> None:
        self.folder, self.name, self.token = folder, name, secrets.token_hex(16)

    def is_held(self) -> bool:
        try:
            return self.folder.read(self.name).startswith(self.token.encode())
        except (FileNotFoundError, NotADirectoryError):
            return False

    def await_sight(self, called: str = "store") -> None:
        """For a worker, before it writes."""
        deadline = time.monotonic() + _VISIBILITY_SECONDS
        while not self.is_held():
            if time.monotonic() > deadline:
                raise SaljobError(f"cannot see the driver's {called} at {self.folder}")
            time.sleep(0.1)

    def confirm(self) -> None:
        if not self.is_held():
            raise SaljobError(f"{self.folder} was removed, or taken over by another run")


def locked(folder: Folder, name: str = LOCK) -> AbstractContextManager[Lock]:
    busy = SaljobError(f"another run is writing to {folder}; wait for it, or choose another place")
    return (
        _lease(cast("BucketFolder", folder), name, busy) if folder.is_remote else _file_lock(folder, name, busy)
    )


@contextmanager
def _file_lock(folder: Folder, name: str, busy: SaljobError) -> Iterator[Lock]:
    """The system lets go of it when its holder dies."""
    path, lock = Path(folder.location, name), Lock(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", buffering=1) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                raise busy  # its holder has just deleted it, and a third may have the new one
        except (BlockingIOError, FileNotFoundError):
            raise busy from None
        try:
            file.truncate(0)
            print(lock.token, file=file)
            os.fsync(file.fileno())
            yield lock
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def _lease(folder: BucketFolder, name: str, busy: SaljobError) -> Iterator[Lock]:
    """Its holder rewrites it every few seconds. One that stays unchanged is taken over."""
    lock, released = Lock(folder, name), threading.Event()
    found = folder.version(name)
    for _ in range(_MISSED_BEATS * _BEAT_SECONDS if found else 0):
        time.sleep(1)
        if folder.version(name) != found:
            raise busy
    # A retried request fails if the first try got through, so the file itself has the last word.
    if not folder.swap(name, lock.token.encode(), found) and not lock.is_held():
        raise busy

    def keep_alive() -> None:
        while not released.wait(_BEAT_SECONDS):
            with suppress(OSError):
                version = folder.version(name)
                if lock.is_held():
                    folder.swap(name, f"{lock.token} {time.time()}".encode(), version)

    heartbeat = threading.Thread(target=keep_alive, daemon=True)
    heartbeat.start()
    try:
        yield lock
    finally:
        released.set()
        heartbeat.join(1)
        with suppress(OSError):
            if lock.is_held():
                folder.delete(name)
