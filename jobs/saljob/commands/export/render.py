"""Draws a map as another picture: itself, a binary mask, a heat overlay, a cut-out or a crop."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from saliency_lib import crops, objects
from saliency_lib.arrays import Bytes, Window, resampled, scaled_shape, shape_of, widened
from saliency_lib.cutouts.alpha import alpha_of, is_cut_out, snapped
from saliency_lib.cutouts.colours import Colour, composite
from saliency_lib.pictures.picture import Picture, as_rgb, as_seen, dimmed
from saljob.commands.export.canvas import canvas_for, centred
from saljob.commands.export.look import Look
from saljob.errors import BadImage

type Decoder = Callable[[int], Picture]  # gives the photo, reduced by up to that factor where that is quicker
type Shape = tuple[int, ...]

_HEAT_OPACITY = 0.55
_MARGIN_OF_WORK = 0.08  # of the object's longer side, in which the edge networks may find more of it
_NO_OBJECT = "its map holds no object, so there is nothing to cut out"


class Drawing(NamedTuple):
    pixels: Bytes  # grey, RGB or RGBA
    dpi: tuple[float, float] | None = None  # at which it prints as large as in the photo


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
    def map(self) -> Bytes:
        return objects.largest_alone(self.saliency, self.level) if self.look.largest else self.saliency

    @property
    def mask(self) -> Bytes:
        return objects.mask(self.map, self.level)

    def alpha(self, window: Window, shape: Shape) -> Bytes:
        """Give a window of the object's alpha, at that shape."""
        levels, is_own = resampled(self.map[window], shape), self.look.threshold is None
        if is_own and (self.is_sharp or self.look.matte):
            return levels if self.is_sharp else snapped(levels)
        return alpha_of(levels, True, None if is_own and self.is_probability else self.level)


def drawn(subject: Subject, decode: Decoder) -> Drawing:
    look, saliency = subject.look, subject.map
    if look.kind == "cutout":
        return _cut_out(subject, decode)
    if look.kind == "crop":
        window = crops.best_window(saliency, subject.level, look.ratio)
        shape = _output_shape(window, look.size, look.ratio)
        return _as_it_is(decode(_reduction(window, shape)), window, shape, look.colour)
    window = objects.trimmed(saliency, subject.level) if look.trim else _all_of(saliency.shape)
    framed = resampled(saliency[window], shape := _output_shape(window, look.size))
    if look.kind != "overlay":
        return Drawing(framed if look.kind == "map" else objects.mask(framed, subject.level))
    picture = as_seen(decode(_reduction(window, shape)))
    heat = cv2.cvtColor(cv2.applyColorMap(framed, cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB)
    blend = cv2.addWeighted(
        heat, _HEAT_OPACITY, _part(picture, picture.rgb, window, shape), 1 - _HEAT_OPACITY, 0
    )
    return Drawing(np.asarray(blend), _dpi(picture, window, shape))


def photo_alone(picture: Picture, size: int | None, format: str) -> Drawing:
    window = _all_of(picture.shape)
    return _as_it_is(picture, window, _output_shape(window, size), (255, 255, 255) if format == "jpg" else None)


def sized_mask(mask: Bytes, size: int | None) -> Bytes:
    return objects.mask(resampled(mask, _output_shape(_all_of(mask.shape), size)), objects.HALF)


def _cut_out(subject: Subject, decode: Decoder) -> Drawing:
    look = subject.look
    window, shape = _frame(subject.map, subject.level, look)
    picture = decode(_exact_reduction(window, shape, subject.saliency.shape))
    if picture.alpha is not None and is_cut_out(picture.alpha):
        own = objects.largest_alone(picture.alpha, 0) if look.largest else picture.alpha
        window, shape = _frame(own, int(own.max()) // 2, look)
        if not own.any():
            raise BadImage(_NO_OBJECT)
        pixels, dpi = _as_it_is(picture._replace(alpha=own), window, shape, look.colour)
        alpha = resampled(own[window], shape)
        return Drawing(centred(pixels, alpha, look) if look.canvas_fill else pixels, dpi)
    picture = as_seen(picture)  # so that the colours which it hides stay hidden
    rgb, alpha = _part(picture, picture.rgb, window, shape), subject.alpha(window, shape)
    if look.sharp and not subject.is_sharp:
        alpha = _sharpened(picture, rgb, alpha, window)
    if picture.alpha is not None:
        alpha = np.minimum(alpha, _part(picture, picture.alpha, window, shape))
    if alpha.max() <= objects.HALF:
        raise BadImage(_NO_OBJECT)
    if not look.canvas_fill:
        return Drawing(composite(rgb, alpha, look.colour), _dpi(picture, window, shape))
    # The object's box is known only now, so the scale gets a last small correction.
    exact = scaled_shape(shape, canvas_for(objects.extent(alpha, objects.HALF), look)[1])
    if exact != shape:
        rgb, alpha = _part(picture, picture.rgb, window, exact), resampled(alpha, exact)
    return Drawing(centred(composite(rgb, alpha, look.colour), alpha, look), _dpi(picture, window, exact))


def _sharpened(picture: Picture, rgb: Bytes, alpha: Bytes, window: Window) -> Bytes:
    """Sharpen at the size that is written, or at the photo's own where that is smaller."""
    from saliency_lib.learned.edges import sharpened  # here, so that other exports need no ONNX Runtime

    if len(rgb) > shape_of(window)[0]:
        return resampled(sharpened(_part(picture, picture.rgb, window, shape_of(window)), alpha), alpha.shape)
    return sharpened(rgb, alpha)


def _frame(saliency: Bytes, level: int, look: Look) -> tuple[Window, Shape]:
    """Choose the part of the photo that a cut-out shows, and its size there."""
    if not look.canvas_fill or saliency.max() <= level:
        window = objects.trimmed(saliency, level) if look.trim else _all_of(saliency.shape)
        return window, _output_shape(window, look.size)
    box = objects.extent(saliency, level)
    window = widened(box, round(_MARGIN_OF_WORK * max(shape_of(box))), saliency.shape)
    return window, scaled_shape(shape_of(window), canvas_for(box, look)[1])


def _as_it_is(picture: Picture, window: Window, shape: Shape, colour: Colour | None) -> Drawing:
    """Keep a picture's own alpha and colours."""
    dpi = _dpi(picture, window, shape)
    if picture.alpha is None:
        return Drawing(_part(picture, picture.rgb, window, shape), dpi)
    rgb, alpha = picture.rgb[window], _part(picture, picture.alpha, window, shape)
    if rgb.shape[:2] != shape:  # premultiplied, so that hidden colours do not bleed in
        premultiplied = _part(picture, dimmed(picture.rgb, picture.alpha), window, shape)
        rgb = np.asarray(cv2.divide(premultiplied, as_rgb(alpha), scale=255))
    return Drawing(composite(rgb, alpha, colour, is_mixed=False), dpi)


def _part(picture: Picture, pixels: Bytes, window: Window, shape: Shape) -> Bytes:
    """Give a window of the full-sized picture at that shape, from pixels that may be reduced."""
    if pixels.shape[:2] == picture.shape:
        return resampled(pixels[window], shape)
    factor = round(max(picture.shape) / max(pixels.shape[:2]))
    start = np.array([span.start // factor for span in window])
    stop = np.array([-(-span.stop // factor) for span in window])
    part = pixels[start[0] : stop[0], start[1] : stop[1]]
    if not any(span.start % factor or span.stop % factor for span in window):
        return resampled(part, shape)
    # The window starts and ends inside reduced pixels, and must stay in line with its map.
    step = np.divide(shape_of(window), shape) / factor
    origin = np.array([span.start for span in window]) / factor - start + step / 2 - 0.5
    matrix = np.array([[step[1], 0, origin[1]], [0, step[0], origin[0]]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(part, matrix, shape[::-1], None, flags, cv2.BORDER_REPLICATE))


def _reduction(window: Window, shape: Shape) -> int:
    """Give the largest of JPEG's factors that leaves enough pixels."""
    return max(factor for factor in (1, 2, 4, 8) if factor == 1 or shape_of(window)[0] >= factor * shape[0])


def _exact_reduction(window: Window, shape: Shape, photo: Shape) -> int:
    """Reduce only by what divides the photo's sides: a rest would shift a turned photo against its map."""
    return int(np.gcd.reduce([_reduction(window, shape), *photo]))


def _output_shape(window: Window, longer_side: int | None, ratio: float | None = None) -> Shape:
    shape = shape_of(window)
    if longer_side and ratio:
        return scaled_shape((1, ratio), longer_side / max(1, ratio))
    return scaled_shape(shape, longer_side / max(shape)) if longer_side else shape


def _dpi(picture: Picture, window: Window, shape: Shape) -> tuple[float, float] | None:
    scale = max(shape) / max(shape_of(window))
    return picture.dpi and (picture.dpi[0] * scale, picture.dpi[1] * scale)


def _all_of(shape: Shape) -> Window:
    return slice(0, shape[0]), slice(0, shape[1])
