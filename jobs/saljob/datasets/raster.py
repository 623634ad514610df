"""From a file's bytes to its upright pixels, with their values as stored."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np

from saliency_lib.arrays import Bytes
from saliency_lib.pictures.cicp import Cicp
from saliency_lib.pictures.colour import to_srgb
from saliency_lib.pictures.pillow import Image, PngImagePlugin
from saliency_lib.pictures.raster import Raster, orientation_of, pixels_of, stored_in, upright
from saljob.datasets.cicp import cicp_of
from saljob.datasets.detail import Detail
from saljob.datasets.jpeg import has_usual_chroma, jpeg_pixels
from saljob.datasets.tiff import check_tiff
from saljob.errors import CUT_SHORT, BadImage

MAX_PIXELS = 256_000_000
_TOO_LARGE = f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "GIF", "PPM", "JPEG2000", "DIB")
# Pillow keeps a colour's high byte; with these raw modes, the other.
_LOW_BYTES = {"16B": "16L", "16L": "16B", "16N": "16B"}

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow refuses twice its setting
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 256 << 20  # editors leave megabytes of history


def read_raster(data: bytes, *, reduce: Detail | int = 1) -> Raster:
    """Read a picture. `reduce` is a factor for a JPEG, or the detail that it must keep."""
    if not data:
        raise BadImage("the file is empty")
    with opened(io.BytesIO(data)) as image:
        if image.format in ("JPEG", "MPO") and has_usual_chroma(image):
            shape = image.height, image.width
            raster = Raster(jpeg_pixels(data, image.mode, shape, reduction_of(image, reduce)), shape)
        else:
            raster = _loaded(image, data)
        image.info["icc_profile"] = image.info.get("icc_profile") or _overlooked_profile(image, data)
        return upright(raster, image)


class Header(NamedTuple):
    format: str | None
    shape: tuple[int, int]  # upright
    orientation: Any
    is_plain_jpeg: bool  # every reader takes its stored pixels for the upright picture, in the same colours


def header_of(data: bytes) -> Header:
    with opened(io.BytesIO(data)) as image:
        orientation = orientation_of(image)
        shape = image.size if orientation in range(5, 9) else image.size[::-1]
        is_plain = image.format == "JPEG" and image.mode != "CMYK" and orientation not in range(2, 9)
        is_srgb = not to_srgb(image.info.get("icc_profile"), len(image.getbands())) if is_plain else False
        return Header(image.format, shape, orientation, is_srgb)


def read_array(data: bytes) -> Raster:
    """Decode a mask or a map, which may also be in NumPy's .npy format."""
    if not data.startswith(np.lib.format.MAGIC_PREFIX):
        return read_raster(data)
    check_header(io.BytesIO(data))
    try:
        values = np.load(io.BytesIO(data), allow_pickle=False)
    except ValueError as error:
        raise BadImage(f"the array cannot be read: {error}") from None
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim != 2 or not values.size or values.dtype.kind not in "buif":
        raise BadImage(f"it holds {values.dtype} of shape {values.shape}, not numbers in rows and columns")
    values = np.ascontiguousarray(values, np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="))
    return Raster(values, (values.shape[0], values.shape[1]))


def check_header(file: IO[bytes]) -> None:
    """Refuse what its first bytes show to be too large, or no picture."""
    try:
        version = np.lib.format.read_magic(file)
        header = (
            np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        )
        shape = header(file)[0]
    except ValueError:
        file.seek(0)
        with opened(file):
            return
    if np.prod(shape, dtype=float) > MAX_PIXELS:
        raise BadImage(_TOO_LARGE)


@contextmanager
def opened(file: IO[bytes]) -> Iterator[Image.Image]:
    """Open an image's header. Whatever fails inside the block is explained as a fault of the file."""
    try:
        check_tiff(file)
        yield Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise BadImage(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise BadImage("the file is not an image of a kind that is read, or its header is damaged") from None
    except BadImage, MemoryError:
        raise
    except Exception as error:  # the decoders raise many kinds
        raise BadImage(
            CUT_SHORT if "truncated" in str(error).lower() else f"the file is damaged: {error}"
        ) from None


def reduction_of(image: Image.Image, reduce: Detail | int) -> int:
    if image.format not in ("JPEG", "MPO"):
        return 1
    return reduce.reduction(image.width * image.height) if isinstance(reduce, Detail) else reduce


def _overlooked_profile(image: Image.Image, data: bytes) -> bytes | Cicp | None:
    """Find what Pillow passes over: profiles in BMP and JPEG 2000, and code numbers in HEIC and AVIF."""
    if image.format in ("HEIF", "AVIF"):
        return cicp_of(data)
    if image.format == "BMP" and data[70:74] == b"DEBM":
        start, size = struct.unpack_from("<II", data, 126)
        return data[14 + start :][:size]
    if image.format == "JPEG2000" and (box := data.find(b"colr\x02", 0, 1024)) > 0:
        return data[box + 7 : box - 4 + int.from_bytes(data[box - 4 : box])]
    return None


def _loaded(image: Any, data: bytes) -> Raster:
    tiles, raster = list(image.tile), stored_in(image)
    pixels = raster.pixels
    # Ten or twelve bits of colour in a file of sixteen have next to nothing in their high bytes.
    if pixels.shape[2:] == (3,) and tiles and _raw_mode(tiles[0])[-3:] in _LOW_BYTES and pixels.max() < 16:
        return raster._replace(pixels=pixels * np.uint16(256) + _low_bytes(data))
    return raster


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _low_bytes(data: bytes) -> Bytes:
    image: Any = Image.open(io.BytesIO(data), formats=_FORMATS)
    mode = _raw_mode(image.tile[0])
    mode = mode[:-3] + _LOW_BYTES[mode[-3:]]
    image.tile = [
        t._replace(args=(mode, *t.args[1:]) if isinstance(t.args, tuple) else mode) for t in image.tile
    ]
    return pixels_of(image, "RGB")
