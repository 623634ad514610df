"""Draws a map as another picture: itself, a binary mask, a heat overlay, a cut-out or a crop."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from saliency_lib import objects
from saliency_lib.arrays import WHOLE, Bytes, Window, resize, scaled_shape
from saliency_lib.cutouts.alpha import alpha_of, is_cut_out, snapped
from saliency_lib.cutouts.colours import composite
from saliency_lib.pictures.picture import Picture, as_rgb, as_seen, dimmed
from saljob.commands.export.look import Look
from saljob.errors import BadImage

_HEAT_OPACITY = 0.55
_NO_OBJECT = "its map holds no object, so there is nothing to cut out"


@dataclass(frozen=True)
class Subject:
    """A stored map, and what it says is object."""

    saliency: Bytes
    look: Look
    is_probability: bool
    is_sharp: bool = False

    @cached_property
    def level(self) -> int:
        return objects.level_of(self.saliency, self.is_probability or self.look.matte, self.look.threshold)

    @cached_property
    def alpha(self) -> Bytes:
        if self.look.threshold is None and self.is_sharp:
            return self.saliency
        if self.look.threshold is None and self.look.matte:
            return snapped(self.saliency)
        return alpha_of(self.saliency, self.is_probability, self.look.threshold)


def drawn(subject: Subject, picture: Picture | None = None) -> Bytes:
    """Give grey, RGB or RGBA pixels. `picture` is the photo, for the kinds that need it."""
    look, saliency = subject.look, subject.saliency
    if picture and look.kind == "cutout":
        return _cut_out(subject, picture)
    if picture and look.kind == "crop":
        window = objects.best_window(subject.alpha, look.ratio)
        return _framed(picture.rgb, window, look) if picture.alpha is None else _as_it_is(picture, window, look)
    window = objects.trimmed(saliency, subject.level) if look.trim else WHOLE
    framed = _framed(saliency, window, look)
    if picture is None:
        return framed if look.kind == "map" else objects.mask(framed, subject.level)
    heat = cv2.cvtColor(cv2.applyColorMap(framed, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    photo = _framed(as_seen(picture).rgb, window, look)
    return np.asarray(cv2.addWeighted(heat, _HEAT_OPACITY, photo, 1 - _HEAT_OPACITY, 0))


def _cut_out(subject: Subject, picture: Picture) -> Bytes:
    look = subject.look
    if picture.alpha is not None and is_cut_out(picture.alpha):
        return _as_it_is(picture, objects.trimmed(picture.alpha, 0) if look.trim else WHOLE, look)
    window = objects.trimmed(subject.saliency, subject.level) if look.trim else WHOLE
    # The colours that the photo hides must stay hidden.
    rgb, alpha = (_framed(pixels, window, look) for pixels in (as_seen(picture).rgb, subject.alpha))
    if look.sharp and not subject.is_sharp:
        from saliency_lib.learned.edges import sharpened  # here, so that other exports need no ONNX Runtime

        alpha = sharpened(rgb, alpha)
    if picture.alpha is not None:
        alpha = np.minimum(alpha, _framed(picture.alpha, window, look))
    if alpha.max() <= objects.HALF:
        raise BadImage(_NO_OBJECT)
    return composite(rgb, alpha, look.colour)


def _as_it_is(picture: Picture, window: Window, look: Look) -> Bytes:
    """Keep a picture's own alpha and colours."""
    assert picture.alpha is not None
    rgb, alpha = picture.rgb[window], _framed(picture.alpha, window, look)
    if not alpha.any() and look.kind == "cutout":
        raise BadImage(_NO_OBJECT)
    if look.size:  # premultiplied, so that hidden colours do not bleed in
        premultiplied = _framed(dimmed(picture.rgb, picture.alpha), window, look)
        rgb = np.asarray(cv2.divide(premultiplied, as_rgb(alpha), scale=255))
    return composite(rgb, alpha, look.colour, is_mixed=False)


def _framed(pixels: Bytes, window: Window, look: Look) -> Bytes:
    pixels = np.ascontiguousarray(pixels[window])
    if look.size is None:
        return pixels
    scale = look.size / max(pixels.shape[:2])
    height, width = scaled_shape(pixels.shape, scale)
    if scale > 1:
        return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR))
    # Halving is quick; the last step averages exactly, since people will look at the result.
    halvings = max(0, int(np.log2(0.7 / scale)))
    pixels = resize(pixels, tuple(max(1, length >> halvings) for length in pixels.shape[:2]))
    return np.asarray(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA))
