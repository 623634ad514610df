"""`--dry-run`: a run's own planning, with nothing written, and a small sample to tell its cost."""

import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from saliency_lib.arrays import evenly_spread
from saljob.commands.run.driver import Driver
from saljob.commands.run.task import ImageItem, MakeMaps, Outcome
from saljob.datasets.dataset import Objects
from saljob.engine.task import Items, Task, TimeBox
from saljob.storage.folder import Folder
from saljob.storage.local import LocalFolder
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.method import StoredMethod
from saljob.store.segments import SegmentWriter
from saljob.summary import Estimate

_MOST_SAMPLED, _LEAST_SAMPLED, _SAMPLE_BYTES = 100, 8, 50_000_000
_BYTES_PER_MAP = 160  # of its entries in the index and its segment


class Rehearsal(Driver):
    """After `run`, the outcome counts the maps that would be computed."""

    estimate: Estimate

    def _record_collection(self) -> None:
        pass

    def _copy(self, label: str, names: Objects, rows: Rows) -> list[Rows]:
        rows = rows.copy()
        rows["key"] = index.keys_of(names)
        return [rows]

    def _commit(self, label: str, rows: Rows, *, is_reviewed: bool = False) -> None:
        self.rows[label] = rows

    def _carry_out(self, task: MakeMaps, items: Items[ImageItem], stale: np.ndarray) -> Outcome:
        outcome = Outcome()
        outcome.computed.update(dict(zip(self.methods, stale.sum(axis=0).tolist())))
        self.estimate = Estimate(seconds=0, bytes=0, sampled=0)
        if len(items):
            affordable = int(_SAMPLE_BYTES / max(items.sizes.mean(), 1))
            count = min(len(items), _MOST_SAMPLED, max(_LEAST_SAMPLED, affordable))
            sample = items[np.argsort(items.sizes)[evenly_spread(count, len(items))]]
            started = time.monotonic()
            seconds, size = self._cluster.run(_Trial(task), sample, None, self._collection.probes)
            threads = self._cluster.capacity(len(items))
            start_up = max(0, time.monotonic() - started - seconds / min(threads, count))
            self.estimate = Estimate(
                seconds=round(start_up + seconds / count * len(items) / threads, 1),
                bytes=round(size / count * len(items)) + _BYTES_PER_MAP * outcome.computed.total(),
                sampled=count,
            )
        return outcome


class _Elsewhere(StoredMethod):
    """It reads the store, and writes to a scratch folder."""

    def __init__(self, method: StoredMethod, scratch: Folder) -> None:
        self.folder, self._scratch = method.folder, scratch

    def writer(self) -> SegmentWriter:
        return SegmentWriter(self._scratch, recipe=0, run=0)


@dataclass(frozen=True)
class _Trial(Task[ImageItem, Any]):
    """Gives the seconds and the bytes that its images took."""

    task: MakeMaps

    @staticmethod
    def result() -> np.ndarray:
        return np.zeros(2)

    def prepare(self, cleanup: ExitStack) -> Any:
        return self.task.loaded(cleanup, [lambda files: None] * len(self.task.methods))

    def process(self, items: TimeBox[ImageItem], prepared: Any) -> np.ndarray:
        with tempfile.TemporaryDirectory() as path:
            scratch, started = LocalFolder.at(path), time.monotonic()
            stored: list[StoredMethod] = [
                _Elsewhere(each, scratch / str(i)) for i, each in enumerate(self.task.stored)
            ]
            replace(self.task, stored=stored).process(items, prepared)
            size = sum(file.size for file in scratch.walk() if not file.name.endswith(".json"))
            return np.array([time.monotonic() - started, size])
