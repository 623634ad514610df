"""A ground-truth mask, with what every map's scores need of it."""

from functools import cached_property
from typing import Any

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Floats

_REACH = 72  # pixels; farther from the object, weighted F's importance is within 1e-4 of its limit


class Truth:
    """An (H, W) boolean mask. Scoring several maps against one Truth shares the work on it."""

    def __init__(self, mask: Bools) -> None:
        if mask.dtype != bool or mask.ndim != 2:
            raise ValueError(f"expected an (H, W) boolean mask, got {mask.shape} {mask.dtype}; try mask > 128")
        self.mask: Bytes = mask.astype(np.uint8)
        self.area = cv2.countNonZero(self.mask)

    @cached_property
    def split(self) -> tuple[int, int]:
        """The first row and column past the object's centroid."""
        if not self.area:
            return 0, 0
        moments = cv2.moments(self.mask)
        return round(moments["m01"] / self.area) + 1, round(moments["m10"] / self.area) + 1

    def box(self, margin: int) -> tuple[slice, slice]:
        """The object's bounding box with a margin, inside the picture."""
        left, top, width, height = cv2.boundingRect(self.mask)
        return (
            slice(max(top - margin, 0), top + height + margin),
            slice(max(left - margin, 0), left + width + margin),
        )

    @cached_property
    def nearness(self) -> tuple[tuple[slice, slice], Floats]:
        """A box, and in it 0.5 ** (distance to the object / 5). Outside it that is all but 0."""
        box = self.box(_REACH)
        distance: Any = cv2.distanceTransform(1 - self.mask[box], cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        np.minimum(distance, 2 * _REACH, out=distance)
        # OpenCV's last digit depends on where the array lies in memory; the squares are whole numbers.
        np.sqrt(np.rint(np.square(distance, out=distance), out=distance), out=distance)
        distance *= np.float32(np.log(0.5) / 5)
        return box, np.exp(distance, out=distance)
