"""Threads of this process, for light tasks that let go of the interpreter's lock: they need no start-up."""

import copy
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from saljob.engine.partitions import Partitions
from saljob.engine.task import Item, Items, ProgressHook, Result, Task, TimeBox


def run_on_threads(
    count: int, task: Task[Item, Result], items: Items[Item], progress: ProgressHook | None
) -> Result:
    def process(part: range) -> Result:
        return copy.deepcopy(task).process(TimeBox(items[part.start : part.stop], float("inf")), prepared)

    partitions, parts, total = Partitions(items.sizes), [], task.result()
    while partitions:
        parts.append(partitions.take(count))
    with ExitStack() as cleanup:
        prepared, threads = task.prepare(cleanup), ThreadPoolExecutor(count)
        cleanup.callback(threads.shutdown, wait=False, cancel_futures=True)
        for part, result in zip(parts, threads.map(process, parts)):
            total += result
            if progress:
                progress(part.stop, len(items))
    return total
