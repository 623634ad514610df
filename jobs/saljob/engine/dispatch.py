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
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future, KilledWorker, futures_of

from saljob import __version__
from saljob.engine.bags import bag_of
from saljob.engine.partitions import Partitions
from saljob.engine.task import Items, ProgressHook, Task
from saljob.engine.worker import Done, Stuck, Unfit, perform
from saljob.errors import RESUMES, SaljobError

_IN_FLIGHT_PER_THREAD = 2  # one running and one waiting
# An adaptive cluster grows only while each thread has more than five seconds of work before it.
_BACKLOG_SECONDS, _MOST_IN_FLIGHT_PER_THREAD = 12, 12
_GATHER_SECONDS = 30
_LARGEST_WAVE = 25  # partitions; Dask's scheduler stalls on a larger graph
_OVERTIME = 1.5
_CENSUS_SECONDS = 0.5

log = logging.getLogger(__name__)


class Dispatcher[Item, Result]:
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
        self._partitions = Partitions(items.sizes, task.latency)
        self._out: dict[Future, range] = {}
        self._returned: SimpleQueue[Future] = SimpleQueue()
        self._halves: list[range] = []  # of partitions whose worker died
        self._suspects: list[range] = []  # single items whose worker died
        self._on_trial: range | None = None
        self._unfit: dict[str, str] = {}
        self._workers: dict[str, int] = {}
        self._next_census, self._is_waiting = 0.0, False
        self._done, self._last_seconds = 0, float(_BACKLOG_SECONDS)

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
            self._workers = self._census()
            self._next_census = time.monotonic() + _CENSUS_SECONDS
            if silent := [address for address, threads in self._workers.items() if not threads]:
                self._take_back({key for keys in self._client.processing(silent).values() for key in keys})
        return {at: threads for at, threads in self._workers.items() if threads and at not in self._unfit}

    def _must_wait(self, fit: dict[str, int]) -> bool:
        """Return whether only unfit workers are left, which would hand every partition straight back."""
        unfit = self._workers.keys() & self._unfit.keys()
        was_waiting, self._is_waiting = self._is_waiting, bool(unfit and not fit)
        if self._is_waiting and not was_waiting:
            log.info("Waiting for a worker that can do the work: %s…", self._unfit[min(unfit)])
        return self._is_waiting

    def _take_back(self, keys: set[Any]) -> None:
        places = set(map(_place, keys))
        for future in [future for future in self._out if _place(future.key) in places]:
            self._partitions.put_back(self._out.pop(future))
            future.release()

    def _submit_wave(self) -> bool:
        workers = self._fit_workers()
        if self._must_wait(workers):
            return False
        threads = max(1, sum(workers.values()))
        wave, self._halves = self._halves, []
        depth = _IN_FLIGHT_PER_THREAD
        if not self._is_local and self._partitions.seconds_waiting > _BACKLOG_SECONDS * threads / 2:
            depth = int(min(max(depth, _BACKLOG_SECONDS / self._last_seconds), _MOST_IN_FLIGHT_PER_THREAD))
        room = min(depth * threads - len(self._out), _LARGEST_WAVE)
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
        only = (
            {"workers": list(workers), "allow_other_workers": True}
            if 0 < len(workers) < len(self._workers)
            else {}
        )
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
        futures = [future for future in futures if future in self._out]
        finished = [future for future in futures if future.status == "finished"]
        results = {}
        try:
            gathered = self._client.sync(self._gather, finished, callback_timeout=_GATHER_SECONDS)
            results = dict(zip(finished, gathered))
        except TimeoutError:  # a worker fell silent just now
            self._take_back({future.key for future in finished})
        except Exception:  # one was lost just now, and failed its second go; `_settle` will see
            pass
        for future in filter(self._out.__contains__, futures):
            self._settle(future, self._out.pop(future), results.get(future))
            future.release()

    async def _gather(self, futures: list[Future]) -> Any:
        return await self._client.gather(futures, asynchronous=True)

    def _settle(self, future: Future, part: range, results: list[Done | Stuck | Unfit] | None) -> None:
        try:
            (result,) = results or future.result()
        except KilledWorker, MemoryError:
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
        elif isinstance(result, Stuck):
            self._partitions.put_back(part[result.at + 1 :])
            self._partitions.put_back(part[: result.at])
            self._give_up(
                part[result.at], f"it was stuck for {self._task.timeout:g} s, as in a read that never returns"
            )
        else:
            self._last_seconds = max(result.seconds, 1e-3)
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
            self._give_up(part.start, "it killed its worker twice: a crash in a decoder, or too little memory")

    def _give_up(self, position: int, reason: str) -> None:
        (item,) = self._items[position : position + 1]
        self._total += self._task.give_up(item, reason)
        self._done += 1


def _place(key: Any) -> tuple[str, Any]:
    """Find a task's bag and partition.

    Dask puts more words in front of the key of the task that does the work.
    """
    return str(key[0]).rpartition("-")[2], key[-1]
