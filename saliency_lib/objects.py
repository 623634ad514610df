"""What a map says of its picture: what is object, where, and how surely."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Window, widened

HALF = 127
_SMALLEST_OBJECT = 0.02  # of all object pixels in the picture
_UNLIKELY, _LIKELY = 25, 229  # a tenth, and nine tenths
_MARGIN = 0.05  # of the object's longer side


class Box(NamedTuple):
    """A connected object, in pixels of the upright image."""

    x: int
    y: int
    width: int
    height: int
    centre_x: float
    centre_y: float
    area: int


class Facts(NamedTuple):
    """A row of the table. The box and the centre are of all objects together."""

    width: int
    height: int
    x: int | None
    y: int | None
    box_width: int
    box_height: int
    centre_x: float | None
    centre_y: float | None
    area_share: float
    objects: int
    confidence: float


def level_of(saliency: Bytes, is_probability: bool, threshold: int | None) -> int:
    """Choose the grey level above which a map is object."""
    if threshold is not None:
        return threshold
    return HALF if is_probability else int(cv2.threshold(saliency, 0, 255, cv2.THRESH_OTSU)[0])


def mask(saliency: Bytes, level: int) -> Bytes:
    return np.asarray(cv2.threshold(saliency, level, 255, cv2.THRESH_BINARY)[1])


def boxes(saliency: Bytes, level: int) -> list[Box]:
    """Find the connected objects, largest first, without specks."""
    found = mask(saliency, level)
    left, top, width, height = cv2.boundingRect(found)
    if not width:
        return []
    _, _, sizes, centres = cv2.connectedComponentsWithStats(found[top : top + height, left : left + width])
    kept = 1 + np.flatnonzero(sizes[1:, 4] >= min(_SMALLEST_OBJECT * sizes[1:, 4].sum(), sizes[1:, 4].max()))
    parts = [
        Box(left + x, top + y, width, height, round(left + centre_x, 1), round(top + centre_y, 1), area)
        for (x, y, width, height, area), (centre_x, centre_y) in zip(
            sizes[kept].tolist(), centres[kept].tolist()
        )
    ]
    return sorted(parts, key=lambda box: -box.area)


def facts(saliency: Bytes, level: int) -> Facts:
    (height, width), found = saliency.shape, boxes(saliency, level)
    if not found:
        return Facts(width, height, None, None, 0, 0, None, None, 0.0, 0, 0.0)
    left, top, right, bottom = _bounds(found)
    areas = [box.area for box in found]
    x, y = np.average([(box.centre_x, box.centre_y) for box in found], axis=0, weights=areas).round(1).tolist()
    share = round(sum(areas) / saliency.size, 6)
    return Facts(
        width, height, left, top, right - left, bottom - top, x, y, share, len(found), confidence(saliency)
    )


def confidence(saliency: Bytes) -> float:
    """Give the pixels above 0.9 over those above 0.1."""
    likely, possible = (cv2.countNonZero(mask(saliency, cut)) for cut in (_LIKELY, _UNLIKELY))
    return round(likely / max(possible, 1), 4)


def extent(saliency: Bytes, level: int) -> Window:
    """Give the box around all that is object, specks too."""
    left, top, width, height = cv2.boundingRect(mask(saliency, level))
    return slice(top, top + height), slice(left, left + width)


def trimmed(saliency: Bytes, level: int) -> Window:
    """Frame the objects with a margin, inside the picture; or all of it, if there are none."""
    left, top, right, bottom = (
        _bounds(found) if (found := boxes(saliency, level)) else (0, 0, *saliency.shape[::-1])
    )
    margin = round(_MARGIN * max(right - left, bottom - top))
    return widened((slice(top, bottom), slice(left, right)), margin, saliency.shape)


def largest_alone(saliency: Bytes, level: int) -> Bytes:
    """Clear all but the largest object and its soft surroundings."""
    count, labels, sizes, _ = cv2.connectedComponentsWithStats(mask(saliency, level))
    if count <= 2:
        return saliency
    is_largest = np.asarray(labels == 1 + np.argmax(sizes[1:, cv2.CC_STAT_AREA]))
    to_largest, to_others = (
        cv2.distanceTransform((~part).view(np.uint8), cv2.DIST_L1, 3)
        for part in (is_largest, (labels > 0) & ~is_largest)
    )
    return saliency * ((to_largest < to_others) & (to_largest <= _MARGIN * max(saliency.shape)))


def _bounds(found: list[Box]) -> tuple[int, int, int, int]:
    left, top = min(box.x for box in found), min(box.y for box in found)
    return left, top, max(box.x + box.width for box in found), max(box.y + box.height for box in found)
