"""What a map says of its picture: what is object, where, and how surely."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import WHOLE, Bytes, Window

HALF = 127
_SMALLEST_OBJECT = 0.02  # of all object pixels in the picture
_UNLIKELY, _LIKELY = 25, 229  # a tenth, and nine tenths
_MARGIN = 0.05  # of the object's longer side
_AS_GOOD = 0.995  # of what the best window keeps


class Box(NamedTuple):
    """In pixels of the upright image."""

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
    """Object is above this."""
    if threshold is not None:
        return threshold
    return HALF if is_probability else int(cv2.threshold(saliency, 0, 255, cv2.THRESH_OTSU)[0])


def mask(saliency: Bytes, level: int) -> Bytes:
    return np.asarray(cv2.threshold(saliency, level, 255, cv2.THRESH_BINARY)[1])


def boxes(saliency: Bytes, level: int) -> list[Box]:
    """The connected objects, largest first, without specks."""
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
    likely, possible = (cv2.countNonZero(mask(saliency, cut)) for cut in (_LIKELY, _UNLIKELY))
    share = round(sum(areas) / saliency.size, 6)
    confidence = round(likely / max(possible, 1), 4)
    return Facts(width, height, left, top, right - left, bottom - top, x, y, share, len(found), confidence)


def trimmed(saliency: Bytes, level: int) -> Window:
    """The objects with a margin, inside the picture; or all of it, if there are none."""
    if not (found := boxes(saliency, level)):
        return WHOLE
    left, top, right, bottom = _bounds(found)
    margin = round(_MARGIN * max(right - left, bottom - top))
    return np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]


def best_window(alpha: Bytes, aspect: float) -> Window:
    """The largest of this aspect that keeps most of the subject, as nearly centred on it as that allows."""
    height, width = alpha.shape
    across = width > aspect * height
    length = max(1, round(aspect * height if across else width / aspect))
    weights = alpha.sum(axis=0 if across else 1, dtype=np.uint32).astype(np.float64)
    before = np.concatenate([[0], weights.cumsum()])
    kept = before[length:] - before[: len(before) - length]
    has_subject = alpha.max() > HALF
    middle = weights @ (np.arange(len(weights)) + 0.5) / before[-1] if has_subject else len(weights) / 2
    good = np.flatnonzero(kept >= _AS_GOOD * kept.max() * has_subject)
    start = int(good[np.abs(good + length / 2 - middle).argmin()])
    return np.s_[:, start : start + length] if across else np.s_[start : start + length, :]


def _bounds(found: list[Box]) -> tuple[int, int, int, int]:
    left, top = min(box.x for box in found), min(box.y for box in found)
    return left, top, max(box.x + box.width for box in found), max(box.y + box.height for box in found)
