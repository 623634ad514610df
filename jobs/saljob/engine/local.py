"""The cluster that a command starts on this machine, on loopback and with TLS, and stops again."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from saljob.engine.cluster import Cluster
from saljob.engine.processes import Child
from saljob.engine.tls import security_of
from saljob.errors import RESUMES, SaljobError

if TYPE_CHECKING:
    from distributed import Client

_CANNOT_START = "the workers could not start; the error above says why"


def default_workers(memory: float) -> int:
    """Count one per core that this process may use, as far as each can have `memory`."""
    from dask.system import cpu_count
    from distributed.system import memory_limit

    return max(1, min(cpu_count(), int(memory_limit() // memory)))


class OwnCluster(Cluster):
    """A local cluster. Its processes are children of a supervisor, so their settings never touch this one."""

    is_local = True

    def __init__(
        self, cleanup: ExitStack, workers: int | None, preload: Callable[[], None], memory: float
    ) -> None:
        self._memory = memory
        self._cleanup, self._most, self._count = cleanup, workers, 0
        self._client: Any = None
        scratch = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="saljob-", ignore_cleanup_errors=True)
        )
        self._supervisor, self._scratch = Child("saljob.engine.supervisor"), scratch
        cleanup.callback(self._supervisor.stop)  # at any moment, since every write is whole or absent
        self._supervisor.connection.send((scratch, preload))

    def connect(self, job: bytes, items: int) -> Client:
        from distributed import Client
        from distributed.system import memory_limit

        self._count = max(self._count, self.capacity(items))
        memory = max(memory_limit() // self._count, int(self._memory))
        try:
            address = self._client.scheduler.address if self._client else self._supervisor.connection.recv()
        except EOFError, ConnectionError:
            raise SaljobError(_CANNOT_START) from None
        with suppress(ConnectionError):  # `threads` will notice
            self._supervisor.connection.send((address, self._count, memory))
        if self._client is None:
            client = Client(address, security=security_of(self._scratch), set_as_default=False)
            self._client = self._cleanup.enter_context(client)
        return self._client

    def capacity(self, items: int) -> int:
        return min(self._most or default_workers(self._memory), items)

    def threads(self) -> dict[str, int]:
        if (status := self._supervisor.process.poll()) is None:
            return {"local": self._count}
        # Without their supervisor, the workers carry on for as long as they live.
        with suppress(OSError, RuntimeError, AttributeError):
            if status < 0 and self._client and (survivors := self._client.nthreads()):
                return survivors
        raise SaljobError(_CANNOT_START if status > 0 else f"the local cluster was killed; {RESUMES}")
