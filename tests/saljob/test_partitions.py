import heapq

import numpy as np
import pytest

from saljob.engine.partitions import Partitions


@pytest.mark.parametrize("seed", range(5))
def test_slow_items_that_look_small_leave_no_long_tail(seed):
    """Eight simulated workers, which give back what they have not reached in three seconds."""
    random = np.random.default_rng(seed)
    cost = np.full(20_000, 0.002)
    cost[(start := random.integers(19_000)) : start + 600] = 0.5
    partitions, done, clock = Partitions(np.zeros(len(cost), np.int64)), [], 0.0
    running = []
    while partitions or running:
        while partitions and len(running) < 8:
            part = partitions.take(8)
            reached = min(len(part), int(cost[part].cumsum().searchsorted(3)) + 1)
            heapq.heappush(running, (clock + cost[part[:reached]].sum(), part.start, part, reached))
        clock, _, part, reached = heapq.heappop(running)
        done += part[:reached]
        partitions.measured(part[:reached], cost[part[:reached]].sum())
        partitions.put_back(part[reached:])
    assert sorted(done) == list(range(len(cost)))
    assert clock < cost.sum() / 8 + 7
