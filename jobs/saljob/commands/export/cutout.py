"""From a photo and its map to the object alone."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, shrunk
from saljob.commands.export.objects import HALF, mask

_SOFT_EDGE = 24  # grey levels around the threshold, over which a stretched map fades
_FAINT = 12  # levels from either end. Below, a whole background would be there for anyone who drops the alpha
_SMALL_SIDE = 512  # of the copies in which colours are spread and blobs are found
_PIXELS_AT_ONCE = 32_000  # OpenCV's remap takes no more in a row
_SURENESS = np.interp(np.arange(256), [0, 230, 255], [0, 1e-5, 1]).astype(np.float32) ** 2  # by alpha


def faded_at(saliency: Bytes, level: int) -> Bytes:
    """The alpha of a map that is no probability."""
    middle = level + 0.5
    edge = min(_SOFT_EDGE / 2, middle, 255 - middle)
    return _through(saliency, np.interp(np.arange(256), [middle - edge, middle + edge], [0, 255]).round())


def as_alpha(matte: Bytes) -> Bytes:
    """Itself, but wholly clear or opaque wherever it nearly is."""
    stored = [_FAINT, 3 * _FAINT, 255 - 3 * _FAINT, 255 - _FAINT]
    shown = [0, 3 * _FAINT, 255 - 3 * _FAINT, 255]
    return _through(matte, np.interp(np.arange(256), stored, shown).round())


def without_ghosts(alpha: Bytes) -> Bytes:
    """Less the blobs that nowhere reach a half, which a network considered and rejected."""
    small = shrunk(alpha, _SMALL_SIDE)
    count, blobs = cv2.connectedComponents(cv2.dilate(mask(small, 0), np.ones((3, 3), np.uint8)))
    is_real = np.bincount(np.asarray(blobs, np.int32)[small > HALF], minlength=count) > 0
    if is_real[1:].all():
        return alpha
    kept = cv2.resize(
        is_real[np.asarray(blobs, np.int32)].view(np.uint8), alpha.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    return np.asarray(cv2.multiply(alpha, kept))


def cut_out(rgb: Bytes, alpha: Bytes, background: tuple[int, int, int] | None) -> Bytes:
    """On that colour, or as RGBA that is not premultiplied and holds nothing where it is clear."""
    result = np.zeros_like(rgb)
    if background:
        cv2.add(result, (*background, 0), dst=result)
    cv2.copyTo(rgb, alpha, result)
    edge = np.flatnonzero(alpha - np.uint8(1) < 254)  # 0 wraps round
    near = _colours_near(rgb, alpha) if len(edge) else ()
    for start in range(0, len(edge), _PIXELS_AT_ONCE):
        at = edge[start : start + _PIXELS_AT_ONCE]
        share = alpha.reshape(-1, 1)[at] / np.float32(255)
        inside, outside = (_sampled(colours, at, alpha.shape) for colours in near)
        # What the old background added is taken out again: Forte and Pitié's blur fusion, 2021.
        colour = inside + share * (result.reshape(-1, 3)[at] - share * inside - (1 - share) * outside)
        colour = (
            share * colour.clip(0, 255) + (1 - share) * np.array(background, np.float32)
            if background
            else colour
        )
        result.reshape(-1, 3)[at] = (colour + 0.5).clip(0, 255)
    return result if background else np.dstack([result, alpha])


def _colours_near(rgb: Bytes, alpha: Bytes) -> tuple[Floats, Floats]:
    """Small pictures of the nearest colours that are surely object, and surely background."""
    colours = shrunk(rgb, _SMALL_SIDE).astype(np.float32)
    small = shrunk(alpha, _SMALL_SIDE)
    planes = np.dstack([colours, np.ones(small.shape, np.float32)])
    return _spread(planes * _SURENESS[small, None]), _spread(planes * _SURENESS[~small, None])


def _spread(weighted: Floats) -> Floats:
    """From weighted colours and their weight to colours everywhere: ever wider blurs fill what is left."""

    def filled(level: Floats) -> Floats:
        if max(level.shape[:2]) == 1:
            return level
        wider = cv2.pyrUp(filled(np.asarray(cv2.pyrDown(level))), dstsize=level.shape[1::-1])
        return np.asarray(cv2.scaleAdd(wider, 0.2, level))

    total = filled(np.asarray(cv2.blur(weighted, (3, 3))))
    return total[..., :3] / np.maximum(total[..., 3:], 1e-30)


def _sampled(small: Floats, at: np.ndarray, shape: tuple[int, ...]) -> Floats:
    y, x = np.divmod(at[None], shape[1])
    x = (x + 0.5) * (small.shape[1] / shape[1]) - 0.5
    y = (y + 0.5) * (small.shape[0] / shape[0]) - 0.5
    places = x.astype(np.float32), y.astype(np.float32)
    return np.asarray(cv2.remap(small, *places, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))[0]


def _through(levels: Bytes, table: np.ndarray) -> Bytes:
    return np.asarray(cv2.LUT(levels, table.astype(np.uint8)))
