"""How many workers one driver can feed.

A real driver and scheduler hand real partitions to 1000 worker threads, which sleep for as long as dsp would
take and then return what it would.
"""

import logging
import time
from contextlib import ExitStack

import numpy as np
from distributed import Client, LocalCluster

from benchmarks.bench import Verdicts
from saliency_lib.metrics import Tally
from saljob.commands.run.make_maps import ImageItem, Outcome
from saljob.engine.existing import ExistingCluster
from saljob.engine.task import Items, Task, TimeBox
from saljob.scoring.scores import Scores
from saljob.store import index

_PROCESSES, _THREADS = 10, 1000
_IMAGES = 10_000_000
_PHOTOS_PER_SECOND = 180  # a worker's, with dsp


class Sleep(Task[ImageItem, Outcome]):
    result = Outcome

    def process(self, items: TimeBox[ImageItem], prepared: None) -> Outcome:
        rows = index.empty(sum(1 for _ in items))
        time.sleep(len(rows) / _PHOTOS_PER_SECOND)
        contents = [np.ones((len(rows), 2), np.uint64)]
        scores = Scores(tallies={("dsp", 0): Tally()})
        return Outcome(rows=[("dsp", rows)], contents=contents, scores=scores)


def main() -> None:
    names = np.array([f"photos/{i // 1000:05}/{i:08}.jpg" for i in range(_IMAGES)], object)
    numbers, stamps = np.arange(_IMAGES), np.ones((_IMAGES, 1), np.uint64)
    sizes, nothing = np.full(_IMAGES, 50_000), np.full(_IMAGES, None)
    known = index.empty(_IMAGES)[:, None]
    items = Items(ImageItem, [numbers, names, names, sizes, nothing, nothing, Items(tuple, []), stamps, known])
    with ExitStack() as stack:
        cluster = LocalCluster(
            n_workers=_PROCESSES,
            threads_per_worker=_THREADS // _PROCESSES,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.ERROR,
        )
        client = stack.enter_context(Client(stack.enter_context(cluster)))
        marks: list[tuple[float, float]] = []
        outcome = ExistingCluster(stack, client).run(
            Sleep(),
            items,
            lambda *_: marks.append((time.perf_counter(), time.process_time())),
        )
    elapsed, busy = np.subtract(marks[-1], marks[0])
    partitions, work = len(outcome.rows), _IMAGES / _PHOTOS_PER_SECOND
    print(f"{partitions:,} partitions, {1000 * busy / partitions:.1f} ms of processor time each")
    print(f"{elapsed:.0f} s, with the workers busy for {work / _THREADS / elapsed:.0%} of it")
    verdicts = Verdicts()
    verdicts.at_least("workers that one core for driver and scheduler can feed", work / busy, 1000)
    verdicts.exit()


if __name__ == "__main__":
    from benchmarks import feeding  # workers find the task by its module's name

    feeding.main()
