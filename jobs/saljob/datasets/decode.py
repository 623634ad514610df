"""From a file's bytes to the upright picture that a person sees, as a photo, a mask or a map."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

import cv2
import numpy as np

from saliency_lib.arrays import Bools, Bytes
from saljob.datasets.pillow import Image
from saljob.errors import BadImage

MAX_PIXELS = 256_000_000
_REDUCTIONS = {2: 6_000_000, 4: 64_000_000}  # from how many pixels on
_BAND_PIXELS = 1 << 18
_LEAST_LABEL_SHARE = 0.005
_LIGHT = 200
_GREY_TOLERANCE = 24  # JPEG leaves this much colour in a grey mask
_ORIENTATION = 274  # in EXIF
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "GIF", "PPM", "JPEG2000")
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

Image.MAX_IMAGE_PIXELS = MAX_PIXELS // 2  # Pillow refuses twice its setting


class Picture(NamedTuple):
    rgb: Bytes
    alpha: Bytes | None  # None if opaque
    shape: tuple[int, int]  # the upright image's height and width, which `rgb` has unless it is reduced


def check_header(file: IO[bytes]) -> None:
    with _opened(file):
        pass


def decode(data: bytes, *, reduce: bool = False) -> Picture:
    """The colours as stored, and the transparency. With `reduce`, a large JPEG comes at a half or a quarter."""
    image, shape = _upright(data, reduce)
    return Picture(_pixels(_eight_bit(image), "RGB"), _alpha(image), shape)


def is_reducible(data: bytes) -> bool:
    with suppress(BadImage), _opened(io.BytesIO(data)) as image:
        return _reduction(image) > 1
    return False


def as_seen(picture: Picture) -> Bytes:
    """The picture on white, or on black if white would hide it. Colours hidden by transparency are gone."""
    if picture.alpha is None:
        return picture.rgb
    image, alpha = Image.fromarray(picture.rgb), Image.fromarray(picture.alpha)
    counts = np.array(image.convert("L").histogram(alpha))
    light = counts @ np.arange(256) > _LIGHT * counts.sum()
    backdrop = Image.new("RGB", image.size, "black" if light else "white")
    backdrop.paste(image, mask=alpha)
    return _pixels(backdrop, "RGB")


def decode_map(data: bytes) -> Bytes:
    image = _on_black(_upright(data)[0])
    if _colour_of(image) is not None:
        raise BadImage("it is in colour, like a heat map, so its values are unclear; save it as grey")
    return _pixels(image, "L")


def decode_mask(data: bytes, level: int) -> Bools:
    """Object is above `level` in a grey mask, and not black in one of 0 and 1 or of colours."""
    image = _on_black(_upright(data)[0])
    if (brightest := _colour_of(image)) is not None:
        return _not_black(brightest)
    grey = _pixels(image, "L")
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()
    if not counts[2:].any():
        return grey > 0
    if level and not counts[2:255].any() and counts[1] > _LEAST_LABEL_SHARE * grey.size:
        raise BadImage("it holds labels 1 and 255, so what is object is unclear; --mask-level 0 takes both")
    return grey > level


def _colour_of(image: Image.Image) -> Bytes | None:
    """Each pixel's brightest channel, or None if the picture is grey."""
    if image.mode in ("1", "L"):
        return None
    red, green, blue = (np.asarray(band) for band in image.convert("RGB").split())
    brightest = np.maximum(np.maximum(red, green), blue)
    return brightest if (brightest - np.minimum(np.minimum(red, green), blue)).max() > _GREY_TOLERANCE else None


def _not_black(brightest: Bytes) -> Bools:
    """Of a coloured mask, given each pixel's brightest channel."""
    if brightest.min() > _GREY_TOLERANCE and np.ptp(brightest):
        raise BadImage("it is in colour with no black background, so what is object is unclear")
    # Near-black values mean edges blurred by JPEG or resizing, where the outline lies halfway.
    is_blurred = ((brightest > 0) & (brightest <= _GREY_TOLERANCE)).any()
    return brightest > (brightest.max() // 2 if is_blurred else 0)


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Image.Image]:
    try:
        yield Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise BadImage(f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise BadImage(
            "the file is not an image of a kind that Pillow reads, or its header is damaged"
        ) from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds
        cut = "truncated" in str(error).lower()
        raise BadImage(
            "the file is cut short (truncated)" if cut else f"the file is damaged: {error}"
        ) from None


def _upright(data: bytes, reduce: bool = False) -> tuple[Image.Image, tuple[int, int]]:
    if not data:
        raise BadImage("the file is empty")
    with _opened(io.BytesIO(data)) as image:
        width, height = image.size
        factor = _reduction(image)
        reduced = (
            reduce and factor > 1 and image.draft(None, (max(1, width // factor), max(1, height // factor)))
        )
        image.load()
    if not reduced:
        width, height = image.size  # some formats turn themselves upright as they load
    try:
        orientation = image.getexif().get(_ORIENTATION)
    except (SyntaxError, ValueError):  # viewers show a picture with broken EXIF as it is stored
        orientation = None
    if orientation not in _UPRIGHT:
        return image, (height, width)
    return image.transpose(_UPRIGHT[orientation]), (width, height) if orientation >= 5 else (height, width)


def _reduction(image: Image.Image) -> int:
    pixels = image.width * image.height if image.format in ("JPEG", "MPO") else 0
    return max((factor for factor, least in _REDUCTIONS.items() if pixels >= least), default=1)


def _is_deep(image: Image.Image) -> bool:
    return image.mode == "F" or image.mode.startswith("I")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale 16-bit, 32-bit and float grey from the smallest usual range that holds it. Pillow would clip."""
    if not _is_deep(image):
        return image
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    low, high = min(float(values.min()), 0), float(values.max())
    top = (
        next((top for top in (1, 255, 1023, 4095, 65535) if high <= top * 1.01), high)
        if low == 0
        else max(high, 0)
    )
    values -= low
    values *= 255 / (top - low)
    return Image.fromarray(np.rint(values, out=values).clip(0, 255).astype(np.uint8))


def _alpha(image: Image.Image) -> Bytes | None:
    if not image.has_transparency_data:
        return None
    if _is_deep(image):
        alpha = (np.asarray(image) != image.info["transparency"]) * np.uint8(255)
    else:
        alpha = np.asarray((image if "A" in image.getbands() else image.convert("RGBA")).getchannel("A"))
    return alpha if alpha.min() < 255 else None


def _on_black(image: Image.Image) -> Image.Image:
    """For masks and maps, where transparent means background. A drawing in one colour is its own alpha."""
    alpha, image = _alpha(image), _eight_bit(image)
    if alpha is None or not alpha.any():
        return image
    rgb = _pixels(image, "RGB")
    if not np.ptp(rgb[alpha > 0], axis=0).any():
        return Image.fromarray(alpha)
    return Image.composite(Image.fromarray(rgb), Image.new("RGB", image.size), Image.fromarray(alpha))


def _pixels(image: Image.Image, mode: str) -> Bytes:
    """Band by band: converting a large image at once takes two more copies of it, and twice the time."""
    width, height = image.size
    step = max(1, _BAND_PIXELS // width)
    pixels = np.empty((height, width, 3) if mode == "RGB" else (height, width), np.uint8)
    for top in range(0, height, step):
        band = image if step >= height else image.crop((0, top, width, min(top + step, height)))
        pixels[top : top + step] = np.asarray(band if band.mode == mode else band.convert(mode))
    return pixels
