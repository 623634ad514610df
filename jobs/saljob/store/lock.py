"""One writer per folder, with nothing to clean up after a writer that was killed.

The lock is a lease, since `flock` is local to a node on GPFS, missing on some Lustre mounts, and in our own
way on SMB, and buckets have none.
"""

import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

from saljob.errors import SaljobError
from saljob.hashing import digest_json
from saljob.storage.folder import Folder

LOCK = ".lock"
_BEAT_SECONDS = 2
_MISSED_BEATS = 5
_VISIBILITY_SECONDS = 3  # a network file system may take a moment to show a new file


class Lock:
    """A lease on a folder. Its file starts with `token`, by which a worker knows the driver's own folder."""

    def __init__(self, folder: Folder, name: str = LOCK) -> None:
        self.folder, self.name = folder, name
        self.token = (
            f"{_machine()} {os.getpid()} {psutil.Process().create_time()} {secrets.token_hex(16)}".encode()
        )

    def holder(self) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self.folder.read(self.name)
        return None

    def is_held(self) -> bool:
        return (self.holder() or b"").startswith(self.token)

    def await_sight(self, called: str = "store") -> None:
        """Wait until this worker sees the lock, before it writes."""
        deadline = time.monotonic() + _VISIBILITY_SECONDS
        while not self.is_held():
            if time.monotonic() > deadline:
                raise SaljobError(f"cannot see the driver's {called} at {self.folder}")
            time.sleep(0.1)

    def confirm(self) -> None:
        if not self.is_held():
            raise SaljobError(f"{self.folder} was removed, or taken over by another run")


@contextmanager
def locked(folder: Folder, name: str = LOCK) -> Iterator[Lock]:
    """Hold a folder's lock, and rewrite it every few seconds."""
    lock, released = Lock(folder, name), threading.Event()
    found = lock.holder()
    # A retried request fails if the first try got through, so the file itself has the last word.
    if (found is not None and _is_alive(lock, found)) or not (
        folder.swap(name, lock.token, found) or lock.is_held()
    ):
        raise SaljobError(f"another run is writing to {folder}; wait for it, or choose another place")

    def keep_alive() -> None:
        while not released.wait(_BEAT_SECONDS):
            with suppress(OSError):
                if (ours := lock.holder() or b"").startswith(lock.token):
                    folder.swap(name, b"%s %f" % (lock.token, time.time()), ours)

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


def _is_alive(lock: Lock, holder: bytes) -> bool:
    """Tell whether a lock's holder lives: by its process on this machine, and otherwise by its heartbeat."""
    machine, *process = holder.decode(errors="replace").split() or [""]
    if machine == _machine():
        try:
            found = psutil.Process(int(process[0]))
            return abs(found.create_time() - float(process[1])) < 2 and found.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            if psutil.pid_exists(1):  # else other users' processes are hidden from us
                return False
    for _ in range(_MISSED_BEATS * _BEAT_SECONDS):
        time.sleep(1)
        if lock.holder() != holder:
            return True
    return False


def _machine() -> str:
    """Name the space in which process numbers mean the same. Containers may share their host's name."""
    try:
        numbering = os.stat("/proc/self/ns/pid").st_ino
    except OSError:
        numbering = 0
    return f"{digest_json([socket.gethostname(), round(psutil.boot_time()), numbering]):016x}"
