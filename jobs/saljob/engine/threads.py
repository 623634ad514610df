"""Threads of this process, for light tasks that let go of the interpreter's lock: they need no start-up."""

import copy
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any

import numpy as np

from saljob.engine.cluster import Engine
from saljob.engine.task import Check, Items, ProgressHook, Task, TimeBox

_PARTITION_SIZE = 30_000_000  # of its items together, where each counts for at least the following
_LEAST_SIZE = 100_000


class Threads(Engine):
    is_local = True

    def __init__(self, count: int) -> None:
        self._count = count

    def add_up[Item, Result](
        self,
        task: Task[Item, Result],
        items: Items[Item],
        progress: ProgressHook | None,
        checks: Callable[[], Iterable[Check]],
        total: Any,
    ) -> Result:
        def process(part: range) -> Result:
            return copy.deepcopy(task).process(TimeBox(items[part.start : part.stop], float("inf")), prepared)

        before = np.maximum(items.sizes, _LEAST_SIZE).cumsum()
        numbers = (before - 1) // min(_PARTITION_SIZE, before[-1] // (4 * self._count) + 1)
        starts = np.unique(numbers, return_index=True)[1].tolist()
        parts = list(map(range, starts, [*starts[1:], len(items)]))
        with ExitStack() as cleanup:
            prepared = task.prepare(cleanup)
            threads = ThreadPoolExecutor(self._count)
            cleanup.callback(threads.shutdown, cancel_futures=True)
            # A partition starts only once another is counted, so that an interruption stops the work at once.
            waiting, done = iter(parts), 0
            running = {threads.submit(process, part): len(part) for part in islice(waiting, self._count)}
            while running:
                finished = wait(running, return_when=FIRST_COMPLETED).done.pop()
                total += finished.result()
                done += running.pop(finished)
                if progress:
                    progress(done, len(items))
                running |= {threads.submit(process, part): len(part) for part in islice(waiting, 1)}
        return total
