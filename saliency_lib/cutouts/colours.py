"""The object's own colours along its edge, where the photo mixes them with the background's."""

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, Floats, Ints, picked, scaled_shape, shape_of, widened
from saliency_lib.objects import extent

type Colour = tuple[int, int, int]

_SMALL_SIDE = 400  # of the copies in which colours are spread
_PIXELS_AT_ONCE = 32_000  # OpenCV's remap takes no more in a row
_RIM = 2  # opaque pixels into which a lens and JPEG's chroma carry the background's hue
_CONTEXT = 16  # pixels around the object, in which the background's colour is found
_SURENESS = np.interp(np.arange(256), [0, 254, 255], [0, 1e-3, 1]).astype(np.float32) ** 2  # by alpha
_CHROMA = (np.eye(3) - 1 / 3).astype(np.float32)


def composite(rgb: Bytes, alpha: Bytes, background: Colour | None, *, is_mixed: bool = True) -> Bytes:
    """Put the object on a colour, or give it as RGBA that is not premultiplied and holds nothing where clear.

    `is_mixed` says that its edge still holds the old background, as in a photo.
    """
    result = np.zeros((*alpha.shape, 3 if background else 4), np.uint8)
    if background:
        cv2.add(result, (*background, 0), dst=result)
    if max(shape_of(box := extent(alpha, 0))):
        window = widened(box, _CONTEXT, alpha.shape)
        _paint(result[window], rgb[window], alpha[window], background, is_mixed)
    return result


def _paint(canvas: Bytes, rgb: Bytes, alpha: Bytes, background: Colour | None, is_mixed: bool) -> None:
    cv2.copyTo(rgb if background else cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), alpha, canvas)
    inner = cv2.erode(alpha, np.ones((2 * _RIM + 1,) * 2, np.uint8))
    edge = np.flatnonzero((inner < 255) & (alpha > 0))
    near = _colours_near(rgb, alpha, np.asarray(inner)) if is_mixed and len(edge) else None
    for start in range(0, len(edge), _PIXELS_AT_ONCE):
        y, x = np.divmod(edge[start : start + _PIXELS_AT_ONCE], alpha.shape[1])
        colour, opacity = rgb[y, x].astype(np.float32), alpha[y, x][:, None]
        share = opacity / np.float32(255)
        if near:
            inside, outside = (_sampled(colours, y, x, alpha.shape) for colours in near)
            colour = _despilled(_unmixed(colour, share, inside, outside), inside, outside).clip(0, 255)
        if background:
            canvas[y, x] = share * colour + (1 - share) * np.array(background, np.float32) + 0.5
        else:
            canvas[y, x] = np.hstack([colour + 0.5, opacity])


def _unmixed(seen: Floats, share: Floats, inside: Floats, outside: Floats) -> Floats:
    """Take the background out by blur fusion (Forte and Pitié 2021), but no further than the photo bears out.

    So a pixel that shows clean ground keeps that colour, even where its alpha is wrong.
    """
    fused = inside + share * (seen - share * inside - (1 - share) * outside)
    exact = outside + (seen - outside) / share
    return fused.clip(np.minimum(seen, exact), np.maximum(seen, exact))


def _despilled(colour: Floats, inside: Floats, outside: Floats) -> Floats:
    """Take out the background's hue, as far as there is more of it than further inside the object."""
    hue = outside @ _CHROMA
    strength = np.vecdot(hue, hue) + np.float32(1)
    excess = (np.vecdot(colour, hue) - np.maximum(np.vecdot(inside, hue), 0)) / strength
    return colour - excess.clip(0, 1)[:, None] * hue


def _colours_near(rgb: Bytes, alpha: Bytes, inner: Bytes) -> tuple[Floats, Floats]:
    """Make small pictures of the nearest colours that are surely object, and surely background."""
    shape = scaled_shape(alpha.shape, min(1, _SMALL_SIDE / max(alpha.shape)))
    # Pixels are picked, since averaging would mix a thin part with its ground again.
    planes = np.dstack([picked(rgb, shape), np.ones(shape, np.float32)])
    alpha, inner = picked(alpha, shape), picked(inner, shape)
    inside = _SURENESS[alpha] / 20 + _SURENESS[inner]
    outside = _SURENESS[~alpha] / 200 + _SURENESS[~np.asarray(cv2.dilate(alpha, np.ones((5, 5))), np.uint8)]
    return _spread(planes * inside[..., None]), _spread(planes * outside[..., None])


def _spread(weighted: Floats) -> Floats:
    """Turn weighted colours and their weight into colours everywhere: ever wider blurs fill what is left."""

    def filled(level: Floats) -> Floats:
        if max(level.shape[:2]) == 1:
            return level
        wider = cv2.pyrUp(filled(np.asarray(cv2.pyrDown(level))), dstsize=level.shape[1::-1])
        return np.asarray(cv2.scaleAdd(wider, 0.2, level))

    return filled(np.asarray(cv2.blur(weighted, (3, 3))))


def _sampled(weighted: Floats, y: Ints, x: Ints, shape: tuple[int, ...]) -> Floats:
    across = ((x[None] + 0.5) * (weighted.shape[1] / shape[1]) - 0.5).astype(np.float32)
    down = ((y[None] + 0.5) * (weighted.shape[0] / shape[0]) - 0.5).astype(np.float32)
    found = np.asarray(cv2.remap(weighted, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))[0]
    return found[:, :3] / np.maximum(found[:, 3:], 1e-30)
