"""Spreading a plan over a cluster, as waves of Dask bags, and reducing the results as they come."""

import logging
import pickle
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue

import dask.bag
from distributed import Future, KilledWorker, futures_of

import saljob
from saljob.cluster.base import Cluster, ProgressHook
from saljob.cluster.partitions import Partitions
from saljob.cluster.worker import Progress, Unfit, perform
from saljob.errors import RESUMES, SaljobError
from saljob.ledger import Ledger
from saljob.plans import Items, Plan

_IN_FLIGHT_PER_THREAD = 2  # one running and one waiting
_LARGEST_WAVE = 25  # partitions; Dask's scheduler stalls on a larger graph
_OVERTIME = 1.5
_CENSUS_SECONDS = 0.5

log = logging.getLogger(__name__)


class Dispatcher:
    """Only a few partitions are out at a time, so the scheduler's memory does not grow with the collection."""

    def __init__(self, cluster: Cluster, plan: Plan, items: Items, progress: ProgressHook | None) -> None:
        self._cluster, self._labels, self._items, self._progress = cluster, plan.labels, items, progress
        self._plan = pickle.dumps(plan)
        self._client = cluster.connect(self._plan, len(items))
        self._partitions = Partitions(items.size)
        self._serial = count()
        self._out: dict[Future, range] = {}
        self._returned: SimpleQueue[Future] = SimpleQueue()
        self._halves: list[range] = []  # of partitions whose worker died
        self._suspects: list[range] = []  # single images whose worker died
        self._on_trial: range | None = None
        self._unfit: dict[str, str] = {}
        self._workers: dict[str, int] = {}
        self._next_census = 0.0
        self._ledger, self._done = Ledger(), 0

    def run(self) -> Ledger:
        try:
            while self._partitions or self._out or self._halves or self._suspects:
                if self._progress:
                    self._progress(self._done, len(self._items))
                while self._submit_wave():
                    pass
                self._collect()
        finally:
            for future in self._out:
                future.release()
        if self._progress:
            self._progress(self._done, len(self._items))
        return self._ledger

    def _fit_workers(self) -> dict[str, int]:
        if time.monotonic() > self._next_census:
            self._workers, self._next_census = self._cluster.threads(), time.monotonic() + _CENSUS_SECONDS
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
        parts = [
            (next(self._serial), pickle.dumps(self._items[part.start : part.stop]), seconds) for part in wave
        ]
        bag = dask.bag.from_sequence(parts, partition_size=1).map(perform, self._plan, saljob.__version__)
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

    def _settle(self, future: Future, part: range, results: list[Progress | Unfit] | None) -> None:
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
            if self._cluster.is_local:
                raise SaljobError(f"something changed during the run: {result.problem}")
            if result.address not in self._unfit:
                log.warning("Leaving out worker %s: %s", result.address, result.problem)
            self._unfit[result.address] = result.problem
            self._next_census = 0
            self._partitions.put_back(part)
        else:
            self._ledger += result.ledger
            self._done += result.done
            self._partitions.measured(part[: result.done], result.seconds)
            self._partitions.put_back(part[result.done :])

    def _narrow_down(self, part: range) -> None:
        if len(part) > 1:
            self._halves += [part[: len(part) // 2], part[len(part) // 2 :]]
        elif part != self._on_trial:
            self._suspects.append(part)
        else:
            reason = "it killed its worker twice: a crash in a decoder, or too little memory"
            self._ledger.fail(self._items.name[part.start], self._labels, reason)
            self._done += 1
