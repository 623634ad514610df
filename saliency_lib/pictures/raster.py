"""A picture's upright pixels, with their values as stored. Pillow is not imported, since arrays need none."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_lib.arrays import Bytes
from saliency_lib.pictures.cicp import Cicp

if TYPE_CHECKING:
    from PIL.Image import Image

_BAND_PIXELS = 1 << 18
_ORIENTATION, _PHOTOMETRIC = 274, 262  # tags of EXIF and TIFF
_RESOLUTION, _RESOLUTION_UNIT = (282, 283), 296
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's code by orientation, after transposing from 5 on


class Raster(NamedTuple):
    pixels: NDArray[Any]  # (H, W) grey or palette indices, (H, W, 3) RGB, or (H, W, 4) CMYK
    shape: tuple[int, int]  # the upright image's height and width, which `pixels` has unless it is reduced
    alpha: Bytes | None = None  # None if opaque
    palette: Bytes | None = None  # (256, 3)
    profile: bytes | Cicp | None = None  # ICC, or code numbers
    orientation: Any = None  # as EXIF gave it; it is already applied
    dpi: tuple[float, float] | None = None  # across and down


def raster_of_array(given: ArrayLike) -> Raster:
    """Take an array as grey or RGB, with or without alpha, of any type of number."""
    values = np.asarray(given)
    values = values[..., None] if values.ndim == 2 else values
    if values.ndim != 3 or not values.size or values.shape[2] > 4 or values.dtype.kind not in "buif":
        raise ValueError(
            f"expected a Pillow image, or numbers of shape (H, W), (H, W, 3) or (H, W, 4); got {values.dtype} "
            f"of shape {np.shape(given)}. For a file, use saljob.saliency(path)"
        )
    values, alpha = values * np.uint8(255) if values.dtype == bool else values, None
    if values.shape[2] in (2, 4):
        values, opacity = values[..., :-1], values[..., -1]
        opaque = 1 if values.dtype.kind == "f" and opacity.max() <= 1 else 65535 if opacity.max() > 255 else 255
        alpha = (
            np.rint(opacity * (255 / opaque)).clip(0, 255).astype(np.uint8) if opacity.min() < opaque else None
        )
    pixels = np.ascontiguousarray(values[..., 0] if values.shape[2] == 1 else values)
    return Raster(pixels, (len(pixels), pixels.shape[1]), alpha)


def raster_of_image(image: Image) -> Raster:
    return upright(stored_in(image), image)


def stored_in(image: Image) -> Raster:
    """Read the pixels as they are stored: not yet turned, except that a TIFF turns itself as it loads."""
    image.load()
    shape, alpha = (image.height, image.width), _alpha(image)
    if image.mode in ("P", "PA"):
        palette = np.zeros((256, 3), np.uint8)
        colours = image.getpalette() or []
        palette.flat[: len(colours)] = colours
        return Raster(np.asarray(image.getchannel(0)), shape, alpha, palette)
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0:  # white is zero
            values = ~values if values.dtype == np.uint16 else np.nanmax(values) - values
        return Raster(values, shape, alpha)
    pixels = pixels_of(
        image, "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    )
    return Raster(pixels, shape, alpha)


def upright(raster: Raster, image: Image) -> Raster:
    """Give the raster the profile of the image's header, and turn it as that says."""
    profile, orientation = image.info.get("icc_profile"), orientation_of(image)
    raster = raster._replace(
        profile=profile if isinstance(profile, bytes | Cicp) else None, orientation=orientation
    )
    raster = raster._replace(dpi=_dpi_of(image))
    if orientation not in range(2, 9):
        return raster
    shape = raster.shape[::-1] if orientation >= 5 else raster.shape
    dpi = raster.dpi and (raster.dpi[::-1] if orientation >= 5 else raster.dpi)
    alpha = None if raster.alpha is None else turned(raster.alpha, orientation)
    return raster._replace(pixels=turned(raster.pixels, orientation), shape=shape, alpha=alpha, dpi=dpi)


def turned(pixels: Any, orientation: int) -> Any:
    """Turn stored pixels upright, by their EXIF orientation."""
    pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
    return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels


def pixels_of(image: Image, mode: str) -> Bytes:
    """Convert an image band by band: a large one at once takes two more copies of it, and twice the time."""
    width, height = image.size
    step = max(1, _BAND_PIXELS // width)
    pixels = np.empty((height, width) if mode == "L" else (height, width, len(mode)), np.uint8)
    for top in range(0, height, step):
        band = image if step >= height else image.crop((0, top, width, min(top + step, height)))
        pixels[top : top + step] = np.asarray(band if band.mode == mode else band.convert(mode))
    return pixels


def _alpha(image: Image) -> Bytes | None:
    if not image.has_transparency_data:
        return None
    if image.mode.startswith("I"):
        alpha = (np.asarray(image) != image.info["transparency"]) * np.uint8(255)
    else:
        alpha = np.asarray((image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _dpi_of(image: Image) -> tuple[float, float] | None:
    with suppress(LookupError, TypeError, ValueError):
        across, down = map(float, image.info.get("dpi") or _exif_dpi(image))
        return (across, down) if 1 < across < 1e5 and 1 < down < 1e5 else None
    return None


def _exif_dpi(image: Image) -> list[float]:
    tags = _exif_of(image)
    return [tags[tag] * {2: 1, 3: 2.54}[tags.get(_RESOLUTION_UNIT, 2)] for tag in _RESOLUTION]


def orientation_of(image: Image) -> Any:
    """Read it from EXIF alone, as browsers and OpenCV do. Pillow's own answer would heed XMP too."""
    return _exif_of(image).get(_ORIENTATION)


def _exif_of(image: Image) -> dict[int, Any]:
    exif, in_text = image.info.get("exif"), image.info.get("Raw profile type exif", "")
    if image.format != "TIFF" and (exif or in_text):
        from saliency_lib.pictures.pillow import Image

        with suppress(Exception):  # viewers show a picture with broken EXIF as it is stored
            (tags := Image.Exif()).load(exif or bytes.fromhex("".join(in_text.split("\n")[3:])))
            return {tag: tags[tag] for tag in (_ORIENTATION, *_RESOLUTION, _RESOLUTION_UNIT) if tag in tags}
    return {}
