"""A ground-truth mask, with what every map's scores need of it."""

from functools import cached_property

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Floats
from saliency_lib.jit import kernel

_REACH = 72  # pixels; farther from the object, weighted F's importance is within 1e-4 of its limit
_BEYOND = _REACH**2 + 1
_BY_SQUARED_DISTANCE = np.append(0.5 ** (np.sqrt(np.arange(_BEYOND)) / 5), 0).astype(np.float32)


class Truth:
    """An (H, W) boolean mask. Scoring several maps against one Truth shares the work on it."""

    def __init__(self, mask: Bools) -> None:
        if mask.dtype != bool or mask.ndim != 2:
            raise ValueError(f"expected an (H, W) boolean mask, got {mask.shape} {mask.dtype}; try mask > 128")
        self.mask: Bytes = mask.astype(np.uint8)
        self.area = cv2.countNonZero(self.mask)

    @classmethod
    def of_alpha(cls, alpha: Bytes) -> Truth:
        """Make that of a mask that may be soft. Object is above 128."""
        truth = cls(alpha > 128)
        truth.alpha = alpha
        return truth

    @cached_property
    def alpha(self) -> Bytes:
        return self.mask * np.uint8(255)

    @cached_property
    def skeleton(self) -> Bytes:
        from skimage.morphology import skeletonize

        skeleton, box = np.zeros_like(self.mask), self.box(0)
        skeleton[box] = skeletonize(self.mask[box].view(bool))  # its time grows with the area that it scans
        return skeleton

    @cached_property
    def split(self) -> tuple[int, int]:
        """The first row and column past the object's centroid."""
        if not self.area:
            return 0, 0
        moments = cv2.moments(self.mask)
        return round(moments["m01"] / self.area) + 1, round(moments["m10"] / self.area) + 1

    def box(self, margin: int) -> tuple[slice, slice]:
        """Give the object's bounding box with a margin, inside the picture."""
        left, top, width, height = cv2.boundingRect(self.mask)
        return (
            slice(max(top - margin, 0), top + height + margin),
            slice(max(left - margin, 0), left + width + margin),
        )

    @cached_property
    def nearness(self) -> tuple[tuple[slice, slice], Floats]:
        """A box, and in it 0.5 ** (distance to the object / 5). Outside it that is all but 0."""
        box = self.box(_REACH)
        return box, _nearness(np.ascontiguousarray(self.mask[box]), _BY_SQUARED_DISTANCE)


@kernel
def _nearness(mask: Bytes, by_squared_distance: Floats) -> Floats:
    """Transform distances exactly up to `_REACH`, down the columns and then along the rows.

    Bounded, it fits 16-bit vectors. OpenCV's is slower, and its last digit varies from call to call.
    """
    height, width = mask.shape
    vertical = np.full((height + 2, width), _REACH + 1, np.int16)
    for y in range(height):
        for x in range(width):
            vertical[y + 1, x] = 0 if mask[y, x] else min(vertical[y, x] + 1, _REACH + 1)
    span = -(-width // 64) * 64  # whole vectors
    squared, best = np.full(span + 2 * _REACH, _BEYOND, np.int16), np.empty(span, np.int16)
    nearness = np.empty((height, width), np.float32)
    for y in range(height, 0, -1):
        for x in range(width):
            vertical[y, x] = min(vertical[y, x], vertical[y + 1, x] + 1)
            squared[_REACH + x] = vertical[y, x] * vertical[y, x]
        for x in range(span):
            best[x] = _BEYOND
        for step in range(_REACH + 1):
            left, right, cost = squared[_REACH - step :], squared[_REACH + step :], np.int16(step * step)
            for x in range(span):
                best[x] = min(best[x], np.int16(min(left[x], right[x]) + cost))
        for x in range(width):
            nearness[y - 1, x] = by_squared_distance[np.uint16(best[x])]
    return nearness
