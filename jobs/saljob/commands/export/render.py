"""A map as other pictures: itself, a binary mask, a heat overlay, a cut-out or a crop."""

from typing import Any

import cv2
import numpy as np

from saliency_lib.arrays import Bytes, resize, scaled_shape
from saliency_lib.pictures.picture import Picture, as_seen
from saljob.commands.export import cutout, objects
from saljob.commands.export.look import Look

_HEAT_OPACITY = 0.55


def drawn(look: Look, saliency: Bytes, is_probability: bool, picture: Picture | None = None) -> Bytes:
    """Grey, RGB or RGBA. `picture` is the photo, for the kinds that need it."""

    def level() -> int:
        return objects.level_of(saliency, is_probability or look.matte, look.threshold)

    def alpha() -> Bytes:
        if look.threshold is not None or not (is_probability or look.matte):
            return cutout.faded_at(saliency, level())
        own = cutout.as_alpha(saliency)
        return own if look.matte else cutout.without_ghosts(own)

    def framed(pixels: Any) -> Bytes:
        return _sized(np.ascontiguousarray(pixels[window]), look.size)

    window = objects.trimmed(saliency, level()) if look.trim else np.s_[:, :]
    if picture is None:
        return framed(saliency) if look.kind == "map" else objects.mask(framed(saliency), level())
    rgb = as_seen(picture).rgb  # so that colours which the photo hides stay hidden
    if look.kind == "overlay":
        heat = cv2.cvtColor(cv2.applyColorMap(framed(saliency), cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
        return np.asarray(cv2.addWeighted(heat, _HEAT_OPACITY, framed(rgb), 1 - _HEAT_OPACITY, 0))
    if look.kind == "crop":
        window = objects.best_window(alpha(), look.ratio)
        return (
            framed(rgb)
            if picture.alpha is None
            else cutout.cut_out(framed(rgb), framed(picture.alpha), look.colour)
        )
    opacity = alpha() if picture.alpha is None else np.minimum(alpha(), picture.alpha)
    return cutout.cut_out(framed(rgb), framed(opacity), look.colour)


def _sized(pixels: Bytes, longer_side: int | None) -> Bytes:
    if longer_side is None:
        return pixels
    scale = longer_side / max(pixels.shape[:2])
    height, width = scaled_shape(pixels.shape, scale)
    if scale > 1:
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))
    # Halving is quick; the last step averages exactly, since people will look at the result.
    halvings = max(0, int(np.log2(0.7 / scale)))
    pixels = resize(pixels, tuple(max(1, length >> halvings) for length in pixels.shape[:2]))
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA))
