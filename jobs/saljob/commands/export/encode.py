"""From pixels to a file's bytes, which hold no metadata but the resolution: no location, and no camera."""

import io
import struct

import numpy as np
import simplejpeg
from isal import isal_zlib

from saliency_lib.arrays import Bytes
from saliency_lib.pictures.pillow import Image
from saljob.errors import BadImage

type Dpi = tuple[float, float] | None  # across and down

_QUALITY = 90
_INCH = 0.0254  # metres
_JFIF_DENSITY = slice(13, 18)
_LONGEST_SIDE = {"jpg": 65_500, "webp": 16_383}
_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by channels: grey, RGB, RGBA
_FILTER_UP = 2  # each row as its difference from the one above


def encode(pixels: Bytes, format: str, quality: int | None = None, dpi: Dpi = None) -> bytes:
    """Encode grey, RGB or RGBA. Grey WebP is lossless."""
    quality = quality or _QUALITY
    if format == "png":
        return encode_png(pixels, dpi)
    if max(pixels.shape[:2]) > _LONGEST_SIDE[format]:
        raise BadImage(f"{format} holds at most {_LONGEST_SIDE[format]} pixels a side; give --size")
    if format == "jpg":
        data = simplejpeg.encode_jpeg(
            np.atleast_3d(pixels), quality, "GRAY" if pixels.ndim == 2 else "RGB", "420"
        )
        if not dpi:
            return data
        density = struct.pack(">BHH", 1, *(min(max(1, round(each)), 0xFFFF) for each in dpi))
        return data[: _JFIF_DENSITY.start] + density + data[_JFIF_DENSITY.stop :]
    exif = Image.Exif()
    exif.update(zip((282, 283, 296), (*dpi, 2)) if dpi else {})  # WebP has no field of its own for it
    options = {"quality": quality, "lossless": pixels.ndim == 2, "exif": exif if dpi else b""}
    Image.fromarray(pixels).save(file := io.BytesIO(), "WEBP", method=2, **options)
    return file.getvalue()


def encode_png(pixels: Bytes, dpi: Dpi = None) -> bytes:
    """Encode a PNG with ISA-L's deflate: three times as fast as OpenCV's encoder, and eight times Pillow's."""
    height, width = pixels.shape[:2]
    rows = pixels.reshape(height, -1)
    lines = np.empty((height, 1 + rows.shape[1]), np.uint8)
    lines[:, 0], lines[0, 1:] = _FILTER_UP, rows[0]
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    header = struct.pack(">IIBBxxx", width, height, 8, _COLOUR_TYPES[rows.shape[1] // width])
    density = [b"pHYs" + struct.pack(">IIB", *(round(each / _INCH) for each in dpi), 1)] if dpi else []
    chunks = (b"IHDR" + header, *density, b"IDAT" + isal_zlib.compress(lines.data, 2), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk))
        for chunk in chunks
    )
