"""Cutting the items into partitions of a few seconds' work each."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

_BYTES_PER_UNIT = 100_000  # an item costs one unit, and one more for each of these in its file
_LEAST_SECONDS, _USUAL_SECONDS = 0.1, 2.0
_LATENCIES = 40  # a partition lasts about this many times its wait for a first item, or more
_SECONDS_PER_THREAD = 0.008  # so a large cluster sends the driver about 125 partitions a second
_ITEMS_PER_SECOND = 256  # keeps a segment's table of contents quick to read


class Partitions:
    """Hands out ranges of items. They shrink towards the end, so that all workers finish together."""

    def __init__(self, sizes: NDArray[np.int64], latency: float = 0) -> None:
        self._least = max(_LEAST_SECONDS, _LATENCIES * latency / 2)
        self._usual = max(_USUAL_SECONDS, 2 * _LATENCIES * latency)
        self._cost_before = np.concatenate([[0], (1 + sizes / _BYTES_PER_UNIT).cumsum()])
        self._waiting = deque([range(len(sizes))] if len(sizes) else [])
        self._cost_waiting = float(self._cost_before[-1])
        self._seconds = self._cost = 0.0  # recent work, for the rate

    def __bool__(self) -> bool:
        return bool(self._waiting)

    @property
    def seconds_waiting(self) -> float:
        """Estimate one thread's time for the items that are left: 0 until a partition has been measured."""
        return self._cost and self._cost_waiting * self._seconds / self._cost

    def seconds_for(self, threads: int) -> float:
        return max(self._usual, threads * _SECONDS_PER_THREAD)

    def take(self, threads: int) -> range:
        seconds = self.seconds_for(threads)
        budget = self._cost_waiting / (2 * threads)
        if self._seconds:
            rate = self._cost / self._seconds
            least = max(self._least, threads * _SECONDS_PER_THREAD / 2)
            budget = min(max(budget, rate * least), rate * seconds)
        else:
            budget = max(budget, self._cost_before[-1] / (2 * threads))
        first = self._waiting.popleft()
        affordable = int(self._cost_before.searchsorted(self._cost_before[first.start] + budget)) - first.start
        count = max(1, min(affordable, int(seconds * _ITEMS_PER_SECOND)))
        if first[count:]:
            self._waiting.appendleft(first[count:])
        self._cost_waiting -= self._cost_of(first[:count])
        return first[:count]

    def put_back(self, items: range) -> None:
        if items:
            self._waiting.appendleft(items)
            self._cost_waiting += self._cost_of(items)

    def measured(self, items: range, seconds: float) -> None:
        self._cost = 0.7 * self._cost + self._cost_of(items)
        self._seconds = 0.7 * self._seconds + seconds

    def _cost_of(self, items: range) -> float:
        return float(self._cost_before[items.stop] - self._cost_before[items.start])
