"""Lines a mask up with a photo that EXIF turns. Some labelling tools show it upright, and others as stored."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, resize, shrunk
from saliency_lib.pictures.picture import as_seen
from saliency_lib.pictures.raster import turned
from saljob.datasets.decode import decode
from saljob.datasets.detail import Detail
from saljob.datasets.labels import HALF
from saljob.datasets.raster import header_of
from saljob.errors import BadImage

_SMALL_SIDE = 320
_CLEARLY = 1.25  # times as strong as the photo's edges are under the other outline
_SQUARE = 1.03  # a picture's proportions tell nothing up to this
_SYMMETRIC = 0.99


class UnclearTurn(BadImage):
    pass


def lined_up(mask: Bytes, photo: bytes, drawn_on: str | None) -> Bytes:
    """Give the mask as it lies on the upright photo, or raise UnclearTurn if that cannot be told."""
    if drawn_on == "upright":
        return mask
    header = header_of(photo)
    if header.orientation not in range(2, 9):
        return mask
    other = turned(mask, header.orientation)
    if drawn_on == "stored":
        return other
    (height, width), (rows, columns) = header.shape, mask.shape
    if header.orientation >= 5 and max(height, width) > _SQUARE * min(height, width):
        return mask if (rows > columns) == (height > width) else other
    rgb = shrunk(as_seen(decode(photo, reduce=Detail.FINE)).rgb, _SMALL_SIDE)
    as_is, as_turned = (resize(each, rgb.shape) > HALF for each in (mask, other))
    if (as_is & as_turned).sum() >= _SYMMETRIC * (as_is | as_turned).sum():
        return mask
    square = np.ones((3, 3), np.uint8)
    edges: Floats = np.asarray(
        cv2.morphologyEx(cv2.blur(rgb, (3, 3)), cv2.MORPH_GRADIENT, square), np.float32
    ).max(axis=2)
    one, two = (
        cv2.morphologyEx(each.view(np.uint8), cv2.MORPH_GRADIENT, square) > 0 for each in (as_is, as_turned)
    )
    # Where the outlines coincide, they tell nothing.
    upright, stored = (cv2.mean(edges, part.view(np.uint8))[0] for part in (one & ~two, two & ~one))
    if max(upright, stored) <= _CLEARLY * min(upright, stored):
        raise UnclearTurn(
            "its photo has an EXIF orientation, and it is unclear whether the mask is rotated with it; "
            "give --masks-on upright or --masks-on stored"
        )
    return mask if upright > stored else other
