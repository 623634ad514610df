"""Spreading a job over a cluster: the items go out as Dask bags, and the results are added as they return.

Three things set this apart from one `bag.map_partitions(...).fold(...)`:

- Waves. Only two partitions per thread are out at a time, so the scheduler's memory does not grow with the
  items, and each new bag is cut to the speed measured so far.
- Time boxes. A worker hands back what it has not reached in a few seconds, so slow items leave no long tail.
- Blame. A partition whose worker dies is halved until one item is left, and only that item fails.
"""

import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic

from distributed import Client, Future, KilledWorker, futures_of

from saljob import __version__
from saljob.engine.bags import bag_of
from saljob.engine.partitions import Partitions
from saljob.engine.task import Item, Items, ProgressHook, Result, Task
from saljob.engine.worker import Done, Unfit, perform
from saljob.errors import RESUMES, SaljobError

_IN_FLIGHT_PER_THREAD = 2  # one running and one waiting
_LARGEST_WAVE = 25  # partitions; Dask's scheduler stalls on a larger graph
_OVERTIME = 1.5
_CENSUS_SECONDS = 0.5

log = logging.getLogger(__name__)


class Dispatcher(Generic[Item, Result]):
    def __init__(
        self,
        client: Client,
        census: Callable[[], dict[str, int]],
        is_local: bool,
        job: bytes,
        task: Task[Item, Result],
        items: Items[Item],
    ) -> None:
        self._client, self._census, self._is_local = client, census, is_local
        self._job, self._task, self._items = job, task, items
        self._partitions = Partitions(items.sizes)
        self._out: dict[Future, range] = {}
        self._returned: SimpleQueue[Future] = SimpleQueue()
        self._halves: list[range] = []  # of partitions whose worker died
        self._suspects: list[range] = []  # single items whose worker died
        self._on_trial: range | None = None
        self._unfit: dict[str, str] = {}
        self._workers: dict[str, int] = {}
        self._next_census = 0.0
        self._done = 0

    def run(self, total: Any, progress: ProgressHook | None) -> Result:
        self._total = total
        try:
            while self._partitions or self._out or self._halves or self._suspects:
                if progress:
                    progress(self._done, len(self._items))
                while self._submit_wave():
                    pass
                self._collect()
        finally:
            for future in self._out:
                future.release()
        if progress:
            progress(self._done, len(self._items))
        return self._total

    def _fit_workers(self) -> dict[str, int]:
        if time.monotonic() > self._next_census:
            self._workers, self._next_census = self._census(), time.monotonic() + _CENSUS_SECONDS
        fit = {address: threads for address, threads in self._workers.items() if address not in self._unfit}
        if self._workers and not fit:
            raise SaljobError(f"no worker can do the work: {self._unfit[min(self._workers)]}")
        return fit

    def _submit_wave(self) -> bool:
        workers = self._fit_workers()
        threads = max(1, sum(workers.values()))
        wave, self._halves = self._halves, []
        room = min(_IN_FLIGHT_PER_THREAD * threads - len(self._out), _LARGEST_WAVE)
        while self._partitions and len(wave) < room:
            wave.append(self._partitions.take(threads))
        if self._suspects and not wave and not self._out:
            # A lost host, or a neighbour in the queue, looks the same; so a suspect runs once more, alone.
            self._on_trial = self._suspects.pop()
            wave.append(self._on_trial)
        if not wave:
            return False
        seconds = _OVERTIME * self._partitions.seconds_for(threads)
        bag = bag_of(self._items, wave).map_partitions(perform, self._job, __version__, seconds)
        only = {"workers": list(workers), "allow_other_workers": True} if self._unfit and workers else {}
        for future in futures_of(self._client.persist(bag, **only)):
            self._out[future] = wave[future.key[1]]
            future.add_done_callback(self._returned.put)
        return True

    def _collect(self) -> None:
        try:
            futures = [self._returned.get(timeout=_CENSUS_SECONDS)]
        except Empty:
            return
        futures += [self._returned.get() for _ in range(self._returned.qsize())]
        finished = [future for future in futures if future.status == "finished"]
        results = {}
        with suppress(Exception):  # one was lost just now, and failed its second go; `_settle` will see
            results = dict(zip(finished, self._client.gather(finished)))
        for future in futures:
            self._settle(future, self._out.pop(future), results.get(future))
            future.release()

    def _settle(self, future: Future, part: range, results: list[Done | Unfit] | None) -> None:
        try:
            (result,) = results or future.result()
        except (KilledWorker, MemoryError):
            self._narrow_down(part)
            return
        except CancelledError:
            raise SaljobError(f"the cluster dropped the work; {RESUMES}") from None
        except SaljobError:
            raise
        except Exception as error:
            raise SaljobError(f"a worker failed with {type(error).__name__}: {error}; {RESUMES}") from error
        if isinstance(result, Unfit):
            if self._is_local:
                raise SaljobError(f"the workers cannot go on: {result.problem}")
            if result.address not in self._unfit:
                log.warning("Leaving out worker %s: %s", result.address, result.problem)
            self._unfit[result.address] = result.problem
            self._next_census = 0
            self._partitions.put_back(part)
        else:
            self._total += result.result
            self._done += result.items
            self._partitions.measured(part[: result.items], result.seconds)
            self._partitions.put_back(part[result.items :])

    def _narrow_down(self, part: range) -> None:
        if len(part) > 1:
            self._halves += [part[: len(part) // 2], part[len(part) // 2 :]]
        elif part != self._on_trial:
            self._suspects.append(part)
        else:
            reason = "it killed its worker twice: a crash in a decoder, or too little memory"
            (item,) = self._items[part.start : part.stop]
            self._total += self._task.give_up(item, reason)
            self._done += 1
