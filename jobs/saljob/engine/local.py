"""The cluster that a command starts on this machine, on loopback only, and stops again."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import TYPE_CHECKING

from saljob.engine.cluster import Cluster
from saljob.engine.processes import spawn, stop
from saljob.errors import RESUMES, SaljobError

if TYPE_CHECKING:
    from distributed import Client

_WORKER_MEMORY = 10**9  # enough for photos of 24 megapixels
_CANNOT_START = "the workers could not start; the error above says why"


def default_workers() -> int:
    """One per core that this process may use, as far as memory goes. Both respect container limits."""
    from dask.system import cpu_count
    from distributed.system import memory_limit

    return max(1, min(cpu_count(), memory_limit() // _WORKER_MEMORY))


class OwnCluster(Cluster):
    """Its scheduler and workers are children of a supervisor, so their settings never touch this process."""

    is_local = True

    def __init__(self, cleanup: ExitStack, workers: int | None, preload: Callable[[], None]) -> None:
        self._cleanup, self._most, self._count = cleanup, workers, 0
        self._client: Client | None = None
        scratch = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="saljob-", ignore_cleanup_errors=True)
        )
        theirs, self._supervision = Pipe()
        with theirs:
            self._supervisor = spawn(
                "saljob.engine.supervisor", str(theirs.fileno()), pass_fds=[theirs.fileno()]
            )
        # Workers can be killed at any moment, since every write is whole or absent.
        cleanup.callback(stop, self._supervisor)
        cleanup.enter_context(self._supervision).send((scratch, preload))

    def connect(self, job: bytes, items: int) -> Client:
        from distributed import Client
        from distributed.system import memory_limit

        self._count = max(self._count, min(self._most or default_workers(), items))
        with suppress(ConnectionError):  # `threads` will notice
            self._supervision.send((self._count, max(memory_limit() // self._count, _WORKER_MEMORY)))
        if self._client is None:
            try:
                address = self._supervision.recv()
            except (EOFError, ConnectionError):
                raise SaljobError(_CANNOT_START) from None
            self._client = self._cleanup.enter_context(Client(address, set_as_default=False))
        return self._client

    def threads(self) -> dict[str, int]:
        if (status := self._supervisor.poll()) is None:
            return {"local": self._count}
        # Without their supervisor, the workers carry on for as long as they live.
        with suppress(OSError, RuntimeError, AttributeError):
            if status < 0 and self._client and (survivors := self._client.nthreads()):
                return survivors
        raise SaljobError(_CANNOT_START if status > 0 else f"the local cluster was killed; {RESUMES}")
