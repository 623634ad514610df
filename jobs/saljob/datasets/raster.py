"""From a file's bytes to its upright pixels, with their values as stored."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Bytes
from saljob.datasets.jpeg import jpeg_pixels
from saljob.datasets.pillow import Image, PngImagePlugin, TiffImagePlugin
from saljob.datasets.tiff import check_tiff
from saljob.errors import CUT_SHORT, BadImage

MAX_PIXELS = 256_000_000
_TOO_LARGE = f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_REDUCTIONS = {2: 6_000_000, 4: 64_000_000}  # from how many pixels on
_BAND_PIXELS = 1 << 18
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "GIF", "PPM", "JPEG2000", "DIB")
_ORIENTATION = 274  # in EXIF
_XMP = ("xmp", "XML:com.adobe.xmp")
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # OpenCV's code by orientation, after transposing from 5 on
_LOW_BYTES = {
    "16B": "16L",
    "16L": "16B",
    "16N": "16B",
}  # Pillow keeps a colour's high byte; this way, the other

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow refuses twice its setting
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 256 << 20  # editors leave megabytes of history


class Raster(NamedTuple):
    pixels: NDArray[Any]  # (H, W) grey or palette indices, (H, W, 3) RGB, or (H, W, 4) CMYK
    shape: tuple[int, int]  # the upright image's height and width, which `pixels` has unless it is reduced
    alpha: Bytes | None = None  # None if opaque
    palette: Bytes | None = None  # (256, 3)
    profile: bytes | None = None  # ICC
    orientation: Any = None  # as EXIF gave it; it is already applied


def read_raster(data: bytes, *, reduce: bool = False) -> Raster:
    """With `reduce`, a large JPEG comes at a half or a quarter."""
    if not data:
        raise BadImage("the file is empty")
    with opened(io.BytesIO(data)) as image:
        _forget_xmp(image)
        if image.format in ("JPEG", "MPO"):
            shape = image.height, image.width
            raster = Raster(jpeg_pixels(data, image.mode, shape, reduction_of(image) if reduce else 1), shape)
        else:
            raster = _loaded(image, data)
        return _upright(raster._replace(profile=_profile_of(image, data), orientation=_orientation_of(image)))


def read_array(data: bytes) -> Raster:
    """A mask or a map, which may also be in NumPy's .npy format."""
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
    """Its header. Whatever fails inside the block is explained as a fault of the file."""
    try:
        check_tiff(file)
        yield Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise BadImage(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise BadImage("the file is not an image of a kind that is read, or its header is damaged") from None
    except (BadImage, MemoryError):
        raise
    except Exception as error:  # the decoders raise many kinds
        raise BadImage(
            CUT_SHORT if "truncated" in str(error).lower() else f"the file is damaged: {error}"
        ) from None


def reduction_of(image: Image.Image) -> int:
    pixels = image.width * image.height if image.format in ("JPEG", "MPO") else 0
    return max((factor for factor, least in _REDUCTIONS.items() if pixels >= least), default=1)


def _profile_of(image: Image.Image, data: bytes) -> bytes | None:
    """Pillow passes over those of BMP and JPEG 2000."""
    if image.format == "BMP" and data[70:74] == b"DEBM":
        start, size = struct.unpack_from("<II", data, 126)
        return data[14 + start :][:size]
    if image.format == "JPEG2000" and (box := data.find(b"colr\x02", 0, 1024)) > 0:
        return data[box + 7 : box - 4 + int.from_bytes(data[box - 4 : box])]
    return profile if isinstance(profile := image.info.get("icc_profile"), bytes) else None


def _loaded(image: Any, data: bytes) -> Raster:
    tiles = list(image.tile)
    image.load()  # a TIFF turns itself upright here
    shape, alpha = (image.height, image.width), _alpha(image)
    if image.mode in ("P", "PA"):
        palette = np.zeros((256, 3), np.uint8)
        colours = image.getpalette() or []
        palette.flat[: len(colours)] = colours
        return Raster(np.asarray(image.getchannel(0)), shape, alpha, palette)
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.asarray(image)
        values = values.astype(values.dtype.newbyteorder("="), copy=False)
        if getattr(image, "tag_v2", {}).get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == 0:  # white is zero
            values = ~values if values.dtype == np.uint16 else np.nanmax(values) - values
        return Raster(values, shape, alpha)
    pixels = _pixels(
        image, "L" if image.mode in ("1", "L", "LA") else "CMYK" if image.mode == "CMYK" else "RGB"
    )
    # Ten or twelve bits of colour in a file of sixteen have next to nothing in their high bytes.
    if pixels.shape[2:] == (3,) and tiles and _raw_mode(tiles[0])[-3:] in _LOW_BYTES and pixels.max() < 16:
        return Raster(pixels * np.uint16(256) + _low_bytes(data), shape, alpha)
    return Raster(pixels, shape, alpha)


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args)


def _low_bytes(data: bytes) -> Bytes:
    image: Any = Image.open(io.BytesIO(data), formats=_FORMATS)
    _forget_xmp(image)
    mode = _raw_mode(image.tile[0])
    mode = mode[:-3] + _LOW_BYTES[mode[-3:]]
    image.tile = [
        t._replace(args=(mode, *t.args[1:]) if isinstance(t.args, tuple) else mode) for t in image.tile
    ]
    return _pixels(image, "RGB")


def _alpha(image: Image.Image) -> Bytes | None:
    if not image.has_transparency_data:
        return None
    if image.mode.startswith("I"):
        alpha = (np.asarray(image) != image.info["transparency"]) * np.uint8(255)
    else:
        alpha = np.asarray((image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _pixels(image: Image.Image, mode: str) -> Bytes:
    """Band by band: converting a large image at once takes two more copies of it, and twice the time."""
    width, height = image.size
    step = max(1, _BAND_PIXELS // width)
    pixels = np.empty((height, width) if mode == "L" else (height, width, len(mode)), np.uint8)
    for top in range(0, height, step):
        band = image if step >= height else image.crop((0, top, width, min(top + step, height)))
        pixels[top : top + step] = np.asarray(band if band.mode == mode else band.convert(mode))
    return pixels


def _forget_xmp(image: Image.Image) -> None:
    """Pillow would take an orientation from it too. Browsers and OpenCV do not."""
    for key in _XMP:
        image.info.pop(key, None)
    image._exif = None  # which a JPEG has already filled


def _orientation_of(image: Image.Image) -> Any:
    if image.format != "TIFF" and image.info.keys() & {"exif", "Raw profile type exif"}:
        _forget_xmp(image)  # a PNG may have it after the pixels
        with suppress(Exception):  # viewers show a picture with broken EXIF as it is stored
            return image.getexif().get(_ORIENTATION)
    return None


def _upright(raster: Raster) -> Raster:
    def turned(pixels: Any) -> Any:
        pixels = cv2.transpose(pixels) if orientation >= 5 else pixels
        return cv2.flip(pixels, _FLIPS[orientation]) if orientation in _FLIPS else pixels

    if (orientation := raster.orientation) not in range(2, 9):
        return raster
    shape = raster.shape[::-1] if orientation >= 5 else raster.shape
    alpha = None if raster.alpha is None else turned(raster.alpha)
    return raster._replace(pixels=turned(raster.pixels), shape=shape, alpha=alpha)
