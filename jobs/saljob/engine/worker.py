"""What runs on a worker. A job is a pickled task, with the checks that a worker must pass first."""

import asyncio
import pickle
import socket
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from saljob import __version__
from saljob.engine.task import TimeBox
from saljob.engine.tuning import tuned
from saljob.errors import SaljobError, system_errors_explained


class Unfit(NamedTuple):
    address: str
    problem: str


class Stuck(NamedTuple):
    at: int  # in the partition


class Done(NamedTuple):
    items: int
    seconds: float
    result: Any


@dataclass
class _Preparation:
    prepared: Any = None
    problem: str | None = None
    cleanup: ExitStack = field(default_factory=ExitStack)


_WATCH_SECONDS = 0.5

_memory_per_thread = 0.0
_preparing = threading.Lock()
_preparations: dict[bytes, _Preparation] = {}  # by job


def perform(partition: Iterable[Any], job: bytes, version: str, seconds: float) -> list[Done | Stuck | Unfit]:
    """Reduce as many of a partition's items as `seconds` allow to one result."""
    from distributed import get_worker
    from distributed.system import MEMORY_LIMIT

    global _memory_per_thread
    worker = get_worker()
    _memory_per_thread = (worker.memory_manager.memory_limit or MEMORY_LIMIT) / worker.state.nthreads
    with tuned():
        preparation = _prepare(job, version)
        if preparation.problem:
            return [Unfit(worker.address, preparation.problem)]
        started = time.monotonic()
        items = TimeBox(partition, seconds)
        _, task, _ = pickle.loads(job)
        result: Future[Any] = Future()

        def process() -> None:
            try:
                result.set_result(task.process(items, preparation.prepared))
            except BaseException as error:
                result.set_exception(error)

        # A read that never returns cannot be interrupted, but its thread can be left behind.
        threading.Thread(target=process, daemon=True).start()
        while not wait([result], _WATCH_SECONDS).done:
            if time.monotonic() > items.last_sign_of_life + task.timeout:
                items.deadline = 0
                return [Stuck(min(items.done, len(items.items) - 1))]
        return [Done(items.done, time.monotonic() - started, result.result())]


async def examine(job: bytes, version: str) -> str | None:
    return (await asyncio.to_thread(_prepare, job, version)).problem


def forget(job: bytes) -> None:
    _preparations.pop(job, _Preparation()).cleanup.close()


def memory_per_thread() -> float:
    """Give one thread's share of this worker's memory, in bytes."""
    return _memory_per_thread


def _prepare(job: bytes, version: str) -> _Preparation:
    """Prepare the task on this worker. Each does so before its first item, however late it joins."""
    with _preparing:
        if job not in _preparations:
            preparation = _Preparation()
            try:
                preparation.prepared = _get_ready(job, version, preparation.cleanup)
            except (SaljobError, ImportError) as error:
                preparation.problem = f"host {socket.gethostname()} {error}"
            _preparations[job] = preparation
        return _preparations[job]


@system_errors_explained()
def _get_ready(job: bytes, version: str, cleanup: ExitStack) -> Any:
    if __version__ != version:
        raise SaljobError(f"has saljob {__version__}, and the driver has {version}")
    _, task, checks = pickle.loads(job)
    if problems := [problem for check in checks if (problem := check())]:
        raise SaljobError(" and ".join(problems))
    return task.prepare(cleanup)
