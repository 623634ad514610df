"""A map as other pictures: a binary mask, a heat overlay, a cut-out, and its objects' boxes."""

from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bytes
from saljob.datasets.decode import Picture, as_seen

_HEAT_OPACITY = 0.55
_SOFT_EDGE = 24  # grey levels around the threshold, over which a cut-out fades
_SMALLEST_OBJECT = 0.02  # of all object pixels in the picture


class Box(NamedTuple):
    """In pixels of the upright image."""

    x: int
    y: int
    width: int
    height: int
    centre_x: float
    centre_y: float
    area: int


def mask(saliency: Bytes, threshold: int | None) -> Bytes:
    """255 above `threshold`, or above Otsu's threshold if that is None; else 0."""
    return (saliency > _level(saliency, threshold)) * np.uint8(255)


def overlay(picture: Picture, saliency: Bytes) -> Bytes:
    heat = cv2.cvtColor(cv2.applyColorMap(saliency, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    return np.asarray(cv2.addWeighted(heat, _HEAT_OPACITY, as_seen(picture).rgb, 1 - _HEAT_OPACITY, 0))


def cutout(picture: Picture, saliency: Bytes, threshold: int | None) -> Bytes:
    level = _level(saliency, threshold) + 0.5
    edge = min(_SOFT_EDGE / 2, level, 255 - level)
    ramp = np.interp(np.arange(256), [level - edge, level + edge], [0, 255]).round().astype(np.uint8)
    alpha = np.asarray(cv2.LUT(saliency, ramp))
    return np.dstack([picture.rgb, alpha if picture.alpha is None else np.minimum(alpha, picture.alpha)])


def boxes(mask: Bytes) -> list[Box]:
    """The mask's connected parts, largest first, without specks."""
    _, _, statistics, centres = cv2.connectedComponentsWithStats(mask)
    found = [
        Box(x, y, width, height, round(centre_x, 1), round(centre_y, 1), area)
        for (x, y, width, height, area), (centre_x, centre_y) in zip(
            statistics[1:].tolist(), centres[1:].tolist()
        )
    ]
    least = _SMALLEST_OBJECT * sum(box.area for box in found)
    return sorted((box for box in found if box.area >= least), key=lambda box: -box.area)


def _level(saliency: Bytes, threshold: int | None) -> float:
    return cv2.threshold(saliency, 0, 255, cv2.THRESH_OTSU)[0] if threshold is None else threshold
