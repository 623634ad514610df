"""From the colours of an ICC profile to sRGB."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import numpy as np

from saliency_lib.arrays import Bytes
from saliency_lib.pictures.cicp import Cicp, conversion
from saliency_lib.pictures.pillow import Image, ImageCms

_MODES = {1: "L", 3: "RGB", 4: "CMYK"}  # by channels
_BAND_ROWS = 256
_CUBE = np.stack(np.meshgrid(*[np.linspace(0, 255, 6).astype(np.uint8)] * 3), axis=-1).reshape(1, -1, 3)
_RAMP = np.arange(256, dtype=np.uint8)[None]


@lru_cache(maxsize=16)
def to_srgb(profile: bytes | Cicp | None, channels: int) -> Callable[[Bytes], Bytes] | None:
    """Make the conversion of pixels to sRGB; none if the profile is missing, broken, or as good as sRGB."""

    def convert(pixels: Bytes) -> Bytes:
        rgb = np.empty((*pixels.shape[:2], 3), np.uint8)
        for top in range(0, len(pixels), _BAND_ROWS):
            band = pixels[top : top + _BAND_ROWS]
            image = Image.frombytes(mode, band.shape[1::-1], band.tobytes())
            rgb[top : top + _BAND_ROWS] = np.asarray(transform.apply(image))
        return rgb

    if isinstance(profile, Cicp):
        return conversion(profile) if channels == 3 else None
    if not profile:
        return None
    with suppress(OSError, ImageCms.PyCMSError):
        mode = _MODES[channels]
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Without the cache of its last pixel, threads can share a transform.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
        trial = _RAMP if channels == 1 else _CUBE
        if channels == 4 or np.abs(convert(trial) - np.atleast_3d(trial).astype(int)).max() > 2:
            return convert
    return None
