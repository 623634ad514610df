"""What Dask calls on a worker. Plans and items travel pickled, so that the scheduler never opens them."""

import asyncio
import pickle
import pkgutil
import socket
import threading
import time
from typing import Any, NamedTuple

import saljob
from saljob.errors import SaljobError, system_errors_explained
from saljob.processes import tune_worker

_preparing = threading.Lock()
_problems: dict[bytes, str | None] = {}  # by plan: why this process cannot do it


class Unfit(NamedTuple):
    address: str
    problem: str


class Progress(NamedTuple):
    done: int
    seconds: float
    ledger: Any


def perform(partition: tuple[int, bytes, float], plan: bytes, version: str) -> Progress | Unfit:
    """`partition` is a serial number, the items, and the seconds to spend on them."""
    if problem := _prepare(plan, version):
        from distributed import get_worker

        return Unfit(get_worker().address, problem)
    _, items, seconds = partition
    started, opened = time.monotonic(), pickle.loads(plan)
    task = pkgutil.resolve_name(opened.task)(opened, pickle.loads(items))
    return Progress(task.run(seconds), time.monotonic() - started, task.ledger)


async def examine(plan: bytes, version: str) -> str | None:
    return await asyncio.to_thread(_prepare, plan, version)


def forget(plan: bytes) -> None:
    from saljob.tasks.sandboxes import release

    _problems.pop(plan, None)
    release(pickle.loads(plan).identity)


def _prepare(plan: bytes, version: str) -> str | None:
    """Every worker passes through here before its first image, however late it joins."""
    with _preparing:
        if plan not in _problems:
            try:
                _get_ready(plan, version)
                _problems[plan] = None
            except (SaljobError, ImportError) as error:
                _problems[plan] = f"host {socket.gethostname()} {error}"
        return _problems[plan]


@system_errors_explained()
def _get_ready(plan: bytes, version: str) -> None:
    if saljob.__version__ != version:
        raise SaljobError(f"has saljob {saljob.__version__}, and the driver has {version}")
    opened = pickle.loads(plan)
    if problems := [problem for probe in opened.probes if (problem := probe.problem())]:
        raise SaljobError(" and ".join(problems))
    task = pkgutil.resolve_name(opened.task)
    tune_worker()
    task.prepare(opened)
