"""One map with its truth, and what several scores need of the two. Each part is worked out only on demand."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Ints
from saliency_lib.jit import kernel, read_only
from saliency_lib.metrics.confusion import Confusion, f_measure
from saliency_lib.metrics.truth import Truth


class Pair:
    """A map with its mask.

    `saliency` is the (H, W) uint8 map as it was given. Most scores stretch it first, by `value`.
    """

    def __init__(self, saliency: Bytes, truth: Truth) -> None:
        self.saliency, self.truth = saliency, truth
        self._done: dict[Any, Any] = {}

    def once[T](self, measure: Callable[[Pair], T]) -> T:
        if measure not in self._done:
            self._done[measure] = measure(self)
        return self._done[measure]

    @cached_property
    def quadrants(self) -> Floats:
        """The (4, 2, 256) counts of pixels per quadrant, class (background, object) and grey level."""
        return _histograms(read_only(self.saliency), self.truth.mask, *self.truth.split).astype(np.float64)

    @cached_property
    def classes(self) -> Floats:
        return self.quadrants.sum(axis=0)

    @cached_property
    def value(self) -> Floats:
        """The stretched value of each grey level, rounded step by step as PySODMetrics does, so ties agree."""
        value = np.arange(256) / 255
        low, high = value[[int(end) for end in cv2.minMaxLoc(self.saliency)[:2]]]
        return value if low == high else np.clip((value - low) / (high - low), 0, 1)

    @cached_property
    def above_a_half(self) -> Bytes:
        """A mask that is 1 where the stretched map is above a half."""
        level = int(np.searchsorted(self.value, 0.5, "right")) - 1
        return np.asarray(cv2.threshold(self.saliency, level, 1, cv2.THRESH_BINARY)[1])

    @cached_property
    def background_error(self) -> float:
        return float(self.classes[0] @ self.value)

    @cached_property
    def counts(self) -> Confusion:
        """The confusion counts at the 256 fixed thresholds, then at the adaptive one, and then above a half."""
        value, area, size = self.value, self.truth.area, self.saliency.size
        mean = (self.background_error + self.classes[1] @ value) / size
        lowest_level = np.append(
            np.searchsorted((value * 255).astype(np.uint8), np.arange(256)),
            [np.searchsorted(value, min(2 * mean, 1)), np.searchsorted(value, 0.5, "right")],
        )
        tn, fn = self._below[:, lowest_level]
        return Confusion(tp=area - fn, fp=size - area - tn, fn=fn, tn=tn)

    @cached_property
    def precision(self) -> Floats:
        return self.counts.precision()

    @cached_property
    def recall(self) -> Floats:
        return self.counts.recall()

    @cached_property
    def f(self) -> Floats:
        return f_measure(self.precision, self.recall)

    @cached_property
    def e(self) -> Floats:
        return self.counts.enhanced_alignment()

    @cached_property
    def iou(self) -> Floats:
        return self.counts.iou()

    @cached_property
    def dice(self) -> Floats:
        return 2 * self.iou / (1 + self.iou)

    @property
    def mae(self) -> float:
        return float(self.background_error + self.classes[1] @ (1 - self.value)) / self.saliency.size

    @property
    def auc(self) -> float:
        """Give the area under the ROC curve, or NaN for a mask of one class."""
        pairs = self._below[:, -1].prod()
        return float(self.classes[1] @ (self._below[0, :-1] + self.classes[0] / 2) / pairs) if pairs else np.nan

    @cached_property
    def _below(self) -> Floats:
        below = np.zeros((2, 257))
        np.cumsum(self.classes, axis=1, out=below[:, 1:])
        return below


@kernel
def _histograms(saliency: Bytes, mask: Bytes, split_row: int, split_column: int) -> Ints:
    """Count the (4, 2, 256) pixels per quadrant, class and grey level."""
    height, width = mask.shape
    # Neighbours are mostly equal; counting them in four lanes keeps one addition from waiting on the last.
    lanes = np.zeros((4, 2, 256, 4), np.int32)
    for y in range(height):
        for half in range(2):
            quadrant = lanes[2 * (y >= split_row) + half]
            first, end = (split_column, width) if half else (0, split_column)
            for x in range(np.uint32(first), np.uint32(end)):
                quadrant[mask[y, x], saliency[y, x], x & np.uint32(3)] += 1
    counts = np.zeros((4, 2, 256), np.int64)
    flat_lanes, flat_counts = lanes.reshape(-1), counts.reshape(-1)
    for i in range(flat_lanes.size):
        flat_counts[i >> 2] += flat_lanes[i]
    return counts
