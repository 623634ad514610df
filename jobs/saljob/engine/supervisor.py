"""The parent of a local cluster: it imports everything once, forks the scheduler and the workers, replaces a
worker that dies, and kills the largest when memory runs out.

Dask's own launchers cannot keep our promises. `LocalCluster` runs a user's script again unless it has a
`__main__` guard. `SubprocessCluster` imports Dask in four processes, one after the other: on two cores it took
5.2 to 5.9 times `import distributed` to make one map on each of two workers, where a whole run of ten photos
takes 3.1 times here.
"""

import asyncio
import gc
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import psutil

from saljob.engine.processes import WORKER_NUMBER, die_with_parent

_CANNOT_START = 78
_WATCH_SECONDS = 0.2
_MEMORY_SHARE = 0.95  # of the machine's or container's, for all workers together
_LOOPBACK: dict[str, Any] = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.allowed-failures": 0,  # the dispatcher finds the item that kills a worker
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


def main(driver: Connection) -> None:
    die_with_parent()
    gc.disable()  # imports make millions of objects that all stay

    import dask.bag
    from distributed import Scheduler, Worker
    from distributed.system import memory_limit

    scratch, preload = driver.recv()
    dask.config.set({**_SETTINGS, "temporary-directory": scratch})
    logging.disable(logging.CRITICAL)
    ours, schedulers = Pipe()
    scheduler = _fork(partial(Scheduler, port=0, **_LOOPBACK), schedulers)
    schedulers.close()
    driver.send(address := ours.recv())
    preload()  # nothing that starts threads or uses a GPU: neither survives a fork

    workers: dict[int, int] = {}  # each one's number, by its process
    count, memory = driver.recv()
    while True:
        for number in sorted(set(range(count)) - set(workers.values())):
            os.environ[WORKER_NUMBER] = str(number)
            workers[_fork(partial(Worker, address, nthreads=1, memory_limit=memory, **_LOOPBACK))] = number
        if driver.poll(_WATCH_SECONDS):
            count, memory = driver.recv()
        _keep_within(_MEMORY_SHARE * memory_limit(), workers)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if (failed := os.waitstatus_to_exitcode(ended[1]) == _CANNOT_START) or ended[0] == scheduler:
                sys.exit(failed)
            del workers[ended[0]]


def _fork(make_server: Callable[[], Any], address_to: Connection | None = None) -> int:
    async def serve() -> None:
        async with make_server() as server:
            if address_to:
                address_to.send(server.address)
            await server.finished()

    gc.freeze()
    if child := os.fork():
        return child
    gc.enable()
    try:
        asyncio.run(serve())
    except Exception:
        traceback.print_exc()
        os._exit(_CANNOT_START)
    os._exit(0)


def _keep_within(limit: float, workers: Iterable[int]) -> None:
    """Together, not each: one huge item may use what the other workers leave."""
    with suppress(psutil.Error):
        usage = {process: process.memory_info() for process in map(psutil.Process, workers)}
        own = {process: held.rss - getattr(held, "shared", 0) for process, held in usage.items()}
        if sum(own.values()) > limit:
            max(own, key=own.__getitem__).kill()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # the driver is done, or the scheduler has said what is wrong
        main(Connection(int(sys.argv[1])))
