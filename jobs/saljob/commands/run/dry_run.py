"""`--dry-run`: says what a run's plan is, and tries a small sample to tell its cost."""

import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from saliency_lib.arrays import Floats, evenly_spread
from saljob.commands.run.make_maps import ImageItem, MakeMaps
from saljob.commands.run.plan import Plan
from saljob.commands.run.situation import Situation
from saljob.commands.run.summaries import summary_of_listing
from saljob.commands.run.work import Options, work_of
from saljob.datasets.addresses import Url
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, Task, TimeBox
from saljob.methods.method import MapMaker
from saljob.storage.local import LocalFolder
from saljob.store.method import StoredMethod
from saljob.summary import Estimate, MethodSummary, Summary

_MOST_SAMPLED, _LEAST_SAMPLED, _SAMPLE_BYTES = 100, 8, 50_000_000
_BYTES_PER_MAP = 160  # of its entries in the index and its segment


def summary_of_plan(situation: Situation, plan: Plan, options: Options, cluster: Engine) -> Summary:
    to_make, images = plan.to_make(), situation.collection.images
    if images.columns:  # a picture on the web that has its map is taken to be unchanged
        on_the_web = np.array([isinstance(address, Url) for address in images.addresses], bool)
        to_make[on_the_web] &= plan.known()["content"][on_the_web] == 0
    counts = dict(zip(situation.methods, to_make.sum(axis=0).tolist()))
    methods = {}
    for label, count in counts.items():
        methods[label] = MethodSummary(to_compute=count, reused=len(situation.names) - count)
        if copies := sum(len(each.rows) for each in plan.methods[label].copies):
            methods[label]["to_copy"] = copies
        if retired := plan.methods[label].retired:
            methods[label]["to_retire"] = retired
    summary = summary_of_listing(situation, methods, [])
    summary["relation"] = situation.coverage.relation.value
    summary["estimate"] = _estimate(
        situation, *work_of(situation, plan, options), sum(counts.values()), cluster
    )
    return summary


def _estimate(
    situation: Situation, task: MakeMaps, items: Items[ImageItem], maps: int, cluster: Engine
) -> Estimate:
    if not len(items):
        return Estimate(seconds=0, bytes=0, sampled=0)
    affordable = int(_SAMPLE_BYTES / max(items.sizes.mean(), 1))
    count = min(len(items), _MOST_SAMPLED, max(_LEAST_SAMPLED, affordable))
    sample = items[np.argsort(items.sizes)[evenly_spread(count, len(items))]]
    started = time.monotonic()
    seconds, size = cluster.run(_Trial(task), sample, None, situation.collection.probes).tolist()
    threads = cluster.capacity(len(items))
    start_up = max(0, time.monotonic() - started - seconds / min(threads, count))
    return Estimate(
        seconds=round(start_up + seconds / count * len(items) / threads, 1),
        bytes=round(size / count * len(items)) + _BYTES_PER_MAP * maps,
        sampled=count,
    )


@dataclass(frozen=True)
class _Trial(Task[ImageItem, Floats]):
    """Makes maps in a scratch folder, and gives the seconds and the bytes that they took."""

    task: MakeMaps

    @staticmethod
    def result() -> Floats:
        return np.zeros(2)

    def prepare(self, cleanup: ExitStack) -> list[MapMaker]:
        return self.task.prepare(cleanup)

    def process(self, items: TimeBox[ImageItem], prepared: list[MapMaker]) -> Floats:
        with tempfile.TemporaryDirectory() as path:
            scratch, started = LocalFolder.at(path), time.monotonic()
            writers = [StoredMethod(scratch / str(number)) for number in range(len(prepared))]
            replace(self.task, writers=writers).process(items, prepared)
            size = sum(file.size for file in scratch.walk() if not file.name.endswith(".json"))
            return np.array([time.monotonic() - started, size])
