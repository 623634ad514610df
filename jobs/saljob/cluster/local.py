"""The cluster that a command starts on this machine, on loopback only, and stops again."""

from __future__ import annotations

import json
import logging
import tempfile
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from typing import TYPE_CHECKING, Any

from saljob.cluster.base import Cluster
from saljob.errors import SaljobError
from saljob.processes import spawn, stop

if TYPE_CHECKING:
    from distributed import Client

_WORKER_MEMORY = 10**9  # enough for photos of 24 megapixels
_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    "distributed.scheduler.allowed-failures": 0,  # the dispatcher finds the image that kills a worker
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.worker.memory.monitor-interval": "5s",
    "distributed.scheduler.active-memory-manager.start": False,
    # Results are tiny, so there is nothing to spill, and a paused worker would never resume.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
}


def default_workers() -> int:
    """One per core that this process may use, as far as memory goes. Both respect container limits."""
    from dask.system import cpu_count
    from distributed.system import memory_limit

    return max(1, min(cpu_count(), memory_limit() // _WORKER_MEMORY))


class OwnCluster(Cluster):
    is_local = True

    def __init__(self, cleanup: ExitStack, workers: int | None, kernels: dict[str, Any]) -> None:
        super().__init__(cleanup)
        self._workers, self._kernels = workers, kernels
        self._start_nursery()  # it loads while the driver scans
        cleanup.callback(self._stop_nursery)

    def connect(self, plan: bytes, items: int) -> Client:
        import dask.config
        from distributed import Client, LocalCluster
        from distributed.system import memory_limit
        from distributed.utils import silence_logging_cmgr

        self._count = min(self._workers or default_workers(), items)
        scratch = self.cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="saljob-", ignore_cleanup_errors=True)
        )
        self.cleanup.enter_context(dask.config.set(_SETTINGS))
        self.cleanup.enter_context(silence_logging_cmgr(logging.CRITICAL))  # `silence_logs` ends too early
        quiet = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}  # else HTTP opens to every host
        cluster = LocalCluster(
            n_workers=0,
            host=_LOOPBACK,
            protocol="tcp",
            dashboard_address=None,
            scheduler_kwargs=quiet,
            silence_logs=logging.CRITICAL,
        )
        self.cleanup.enter_context(cluster)
        options = {
            **quiet,
            "host": _LOOPBACK,
            "nthreads": 1,
            "memory_limit": max(memory_limit() // self._count, _WORKER_MEMORY),
            "local_directory": scratch,
        }
        self._order = (cluster.scheduler_address, self._count, _SETTINGS, options)
        self._send_order()
        client = self.cleanup.enter_context(Client(cluster, set_as_default=False))
        self.cleanup.callback(self._stop_nursery)  # first, or Dask would wait for running tasks
        return client

    def threads(self) -> dict[str, int]:
        if (status := self._nursery.poll()) is not None:
            if status >= 0:
                raise SaljobError("the workers could not start; the error above says why")
            self._stop_nursery()
            self._start_nursery()
            self._send_order()
        return {_LOOPBACK: self._count}

    def _start_nursery(self) -> None:
        theirs, self._orders = Pipe(duplex=False)
        with theirs:
            arguments = json.dumps(self._kernels), str(theirs.fileno())
            self._nursery = spawn("saljob.cluster.nursery", *arguments, pass_fds=[theirs.fileno()])

    def _send_order(self) -> None:
        with suppress(BrokenPipeError):  # `threads` will notice
            self._orders.send(self._order)

    def _stop_nursery(self) -> None:
        """Workers can be killed at any moment, since every write is whole or absent."""
        self._orders.close()
        stop(self._nursery)
