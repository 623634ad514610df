"""What a map says of its picture: what is object, where, and how surely."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes, Window, widened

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
    rows, columns = extent(saliency, level)
    if rows.start == rows.stop:
        return []
    found = mask(saliency[rows, columns], level)
    count, labels = cv2.connectedComponents(found)
    # OpenCV's own statistics visit each pixel, and take five times as long as these over runs of pixels.
    padded = np.asarray(cv2.copyMakeBorder(found, 0, 0, 1, 1, cv2.BORDER_CONSTANT)).ravel()
    y, ends = np.divmod(np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2), found.shape[1] + 2)
    owner, lengths = np.asarray(labels, np.int32)[y[:, 0], ends[:, 0]], ends[:, 1] - ends[:, 0]
    y, ends, areas = y[:, 0] + rows.start, ends + columns.start, np.bincount(owner, lengths, count)
    parts = []
    for label in np.flatnonzero(areas >= min(_SMALLEST_OBJECT * areas.sum(), areas.max())):
        own, area = owner == label, int(areas[label])
        left, top, right, bottom = map(int, (ends[own].min(), y[own][0], ends[own].max(), y[own][-1] + 1))
        centre = (
            round(int(lengths[own] @ twice[own]) / 2 / area, 1) for twice in (ends.sum(axis=1) - 1, 2 * y)
        )
        parts.append(Box(left, top, right - left, bottom - top, next(centre), next(centre), area))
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
    part = saliency[extent(saliency, _UNLIKELY)]
    likely, possible = (int(np.count_nonzero(part > level)) for level in (_LIKELY, _UNLIKELY))
    return round(likely / max(possible, 1), 4)


def extent(saliency: Bytes, level: int) -> Window:
    """Give the box around all that is object, specks too."""
    rows = _span(saliency.max(axis=1) > level)
    return rows, _span(saliency[rows].max(axis=0, initial=0) > level)


def _span(flags: Bools) -> slice:
    at = np.flatnonzero(flags)
    return slice(int(at[0]), int(at[-1]) + 1) if len(at) else slice(0, 0)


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
