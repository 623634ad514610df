"""A worker's sandboxes: one per user's method and busy thread, kept for the length of a run."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import get_worker
from distributed.system import MEMORY_LIMIT

from saljob.errors import SaljobError
from saljob.methods.choice import Choice
from saljob.methods.sandbox import Limits, Sandbox
from saljob.plans import ComputePlan

_MEMORY_SHARE = 0.8  # of a thread's part of its worker's memory

_idle: defaultdict[tuple[str, str], list[Sandbox]] = defaultdict(list)  # by plan and method


def limits_of(plan: ComputePlan) -> Limits:
    worker = get_worker()
    share = (worker.memory_manager.memory_limit or MEMORY_LIMIT) / worker.state.nthreads
    return Limits(plan.seconds, plan.memory or _MEMORY_SHARE * share)


@contextmanager
def borrowed(plan: ComputePlan, choice: Choice) -> Iterator[Sandbox]:
    idle = _idle[plan.identity, choice.name]
    try:
        sandbox = idle.pop()
    except IndexError:
        sandbox = Sandbox(choice.name, plan.search)
    try:
        if sandbox.version != choice.version:
            raise SaljobError(f"has other source code for the method {choice.name} than the driver")
        yield sandbox
    finally:
        idle.append(sandbox)


def release(identity: str) -> None:
    for key in [key for key in _idle if key[0] == identity]:
        for sandbox in _idle.pop(key):
            sandbox.close()
