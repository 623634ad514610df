"""The parent of a local cluster: it imports everything once, forks the scheduler and the workers, replaces a
worker that dies, and kills the largest when memory runs out.

Dask's own launchers cannot keep our promises. `LocalCluster` runs a user's script again unless it has a
`__main__` guard. `SubprocessCluster` imports Dask in four processes, one after the other: on two cores it took
5.2 to 5.9 times `import distributed` to make one map on each of two workers, where a whole run of ten photos
takes 3.9 times here, with TLS.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import sys
import time
import traceback
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from saljob.engine.processes import WORKER_NUMBER
from saljob.engine.tls import make_key, security_of

_CANNOT_START = 78
_WATCH_SECONDS = 0.2
_STOPPED_SECONDS = 5
_MEMORY_SHARE = 0.95  # of the machine's or container's, for all workers together
_LOOPBACK: dict[str, Any] = {
    "host": "127.0.0.1",
    "protocol": "tls",
    "dashboard": False,
    "dashboard_address": "127.0.0.1:0",
}
_SETTINGS: dict[str, Any] = {
    "distributed.scheduler.allowed-failures": 0,  # the dispatcher finds the item that kills a worker
    "distributed.scheduler.idle-timeout": None,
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
    gc.disable()  # imports make millions of objects that all stay

    import dask.bag  # noqa: F401 (once, for all that are forked)
    from distributed.system import memory_limit

    scratch, preload = driver.recv()
    # Where Python itself avoids forking, as on macOS, a fork can crash in the system's proxy and DNS look-ups.
    can_fork = multiprocessing.get_start_method() != "spawn"
    start = partial(_start, multiprocessing.get_context("fork" if can_fork else "spawn"), scratch)
    scheduler = start(None, 0, driver)
    preload()  # nothing that starts threads or uses a GPU: neither survives a fork

    workers: dict[int, BaseProcess] = {}  # by number
    count, stopped = 0, dict[int, float]()
    while True:
        if driver.poll(_WATCH_SECONDS):
            address, count, memory = driver.recv()
        if _CANNOT_START in (each.exitcode for each in (scheduler, *workers.values())):
            os._exit(1)
        if not scheduler.is_alive():
            os._exit(0)
        workers = {number: each for number, each in workers.items() if each.is_alive()}
        for number in sorted(set(range(count)) - workers.keys()):
            os.environ[WORKER_NUMBER] = str(number)
            workers[number] = start(address, memory, None)
        with suppress(psutil.Error):
            processes = [each.pid for each in workers.values() if each.pid]
            _keep_within(_MEMORY_SHARE * memory_limit(), processes)
            stopped = _kill_the_stopped(processes, stopped)


def _start(context: Any, *arguments: Any) -> BaseProcess:
    gc.freeze()
    (process := context.Process(target=_serve, args=arguments)).start()
    return process


def _serve(scratch: str, scheduler: str | None, memory: int, address_to: Connection | None) -> None:
    """Be a worker of that scheduler or, without one, the scheduler."""
    import dask
    from distributed import Scheduler, Worker

    async def serve() -> None:
        if scheduler is None:
            make_key(scratch)
        options = {"security": security_of(scratch), **_LOOPBACK}
        server: Any = (
            Worker(scheduler, nthreads=1, memory_limit=memory, **options)
            if scheduler
            else Scheduler(port=0, **options)
        )
        async with server:
            server.http_server.stop()  # it would take anyone's requests
            if address_to:
                address_to.send(server.address)
            await server.finished()

    gc.enable()
    dask.config.set({**_SETTINGS, "temporary-directory": scratch})
    logging.disable(logging.CRITICAL)
    try:
        asyncio.run(serve())
    except Exception:
        traceback.print_exc()
        os._exit(_CANNOT_START)
    os._exit(0)


def _keep_within(limit: float, workers: Iterable[int]) -> None:
    """Hold the workers to a limit together, not each: one huge item may use what the others leave."""
    usage = {process: process.memory_info() for process in map(psutil.Process, workers)}
    own = {process: held.rss - getattr(held, "shared", 0) for process, held in usage.items()}
    if sum(own.values()) > limit:
        max(own, key=own.__getitem__).kill()


def _kill_the_stopped(workers: Iterable[int], since: dict[int, float]) -> dict[int, float]:
    """Kill the workers that have been stopped for a while, and say since when each of the others is."""
    now = time.monotonic()
    stopped = [pid for pid in workers if psutil.Process(pid).status() == psutil.STATUS_STOPPED]
    for pid in stopped:
        if now > since.get(pid, now) + _STOPPED_SECONDS:
            psutil.Process(pid).kill()
    return {pid: since.get(pid, now) for pid in stopped}


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):  # the driver is done, or the scheduler has said what is wrong
        main(Connection(int(sys.argv[1])))
    os._exit(0)  # without waiting for the children, which end with their process group
