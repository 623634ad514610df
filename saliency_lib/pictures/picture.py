"""From stored values to the sRGB picture that a person sees."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import cv2
import numpy as np

from saliency_lib.arrays import WHOLE, Bytes, Window, resize
from saliency_lib.pictures.depth import eight_bit
from saliency_lib.pictures.raster import Raster, raster_of_array, raster_of_image
from saliency_lib.toolkit.sizes import LARGEST_UNSCALED_SIDE

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

_LIGHT = 200

type ImageLike = ArrayLike | Image


class Picture(NamedTuple):
    rgb: Bytes
    alpha: Bytes | None  # None if opaque
    shape: tuple[int, int]  # the upright image's height and width, which `rgb` has unless it is reduced
    # If this is set, `rgb` still has the colours of its profile, and serves only to show where edges are.
    srgb_at: Callable[[tuple[int, int], Window], Bytes] | None = None
    dpi: tuple[float, float] | None = None

    def resized(self, shape: tuple[int, int], window: Window = WHOLE) -> Bytes:
        """Give a window of `rgb` at that shape, in sRGB."""
        return self.srgb_at(shape, window) if self.srgb_at else resize(self.rgb[window], shape)


def picture_of(given: Raster | ImageLike, *, lazily: bool = False) -> Picture:
    """Make the picture of a `Raster`, a Pillow image or an array.

    `lazily`, a large photo's profile is applied only once it is `resized`: that costs more than decoding.
    """
    if not isinstance(given, Raster):
        given = raster_of_image(cast("Image", given)) if hasattr(given, "getexif") else raster_of_array(given)
    pixels, convert = colours_of(given), None
    if given.profile:
        from saliency_lib.pictures.colour import to_srgb  # here, so that arrays need no Pillow

        convert = to_srgb(given.profile, 1 if pixels.ndim == 2 else pixels.shape[2])
    if convert is None:
        return Picture(as_rgb(pixels), given.alpha, given.shape, dpi=given.dpi)
    if lazily and given.alpha is None and max(given.shape) > LARGEST_UNSCALED_SIDE:
        return Picture(
            as_rgb(pixels), None, given.shape, lambda shape, part: convert(resize(pixels[part], shape))
        )
    return Picture(convert(pixels), given.alpha, given.shape, dpi=given.dpi)


def colours_of(raster: Raster) -> Bytes:
    """Give a raster's colours in 8 bits, and without a palette."""
    return eight_bit(raster.pixels) if raster.palette is None else raster.palette[raster.pixels]


def as_rgb(pixels: Bytes) -> Bytes:
    """Convert grey, RGB or CMYK without a profile to RGB."""
    if pixels.ndim == 2:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB))
    if pixels.shape[2] == 4:
        return dimmed(np.asarray(cv2.cvtColor(~pixels, cv2.COLOR_RGBA2RGB)), ~pixels[..., 3])
    return pixels


def dimmed(rgb: Bytes, by: Bytes) -> Bytes:
    """Multiply colours by `by` / 255."""
    return np.asarray(cv2.multiply(rgb, as_rgb(by), scale=1 / 255))


def as_seen(picture: Picture) -> Picture:
    """Put a transparent picture on white, or on black if white would hide it. Hidden colours are gone."""
    rgb, alpha = picture.rgb, picture.alpha
    if alpha is None:
        return picture
    is_light = cv2.mean(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), alpha)[0] > _LIGHT
    return picture._replace(rgb=dimmed(rgb, alpha) if is_light else ~dimmed(~rgb, alpha))
