"""Files as people save them give what a clean file gives."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from saljob.commands.export.png import encode_png
from saljob.datasets.decode import as_seen, decode, decode_map, decode_mask
from saljob.errors import BadImage
from tests.scenes import scene
from tests.support import encoded

pillow_heif.register_heif_opener()  # for writing

RGB, MASK = scene(0, (64, 96))
PHOTO, GREY = Image.fromarray(RGB), RGB[..., 0].copy()
WHITE = MASK * np.uint8(255)
OTHER = Image.fromarray(scene(1, (64, 96))[0][::-1] // 2)


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def oriented(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif.tobytes()


def indexed(indices, palette):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(palette)
    return image


def png_header(width, height):
    chunks = [b"IHDR" + struct.pack(">IIBBxxx", width, height, 8, 2), b"IDAT" + zlib.compress(bytes(99))]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


PHOTOS = {
    "progressive": lambda: encoded(PHOTO, "JPEG", quality=95, progressive=True),
    "cmyk": lambda: encoded(PHOTO.convert("CMYK"), "JPEG", quality=95),
    "multi-picture": lambda: encoded(PHOTO, "MPO", quality=95, save_all=True, append_images=[OTHER]),
    "broken exif": lambda: encoded(PHOTO, "JPEG", quality=95, exif=b"Exif\0\0garbage"),
    "16-bit colour": lambda: cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "16-bit tiff": lambda: cv2.imencode(".tiff", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "palette": lambda: encoded(PHOTO.quantize()),
    "opaque alpha": lambda: encoded(PHOTO.convert("RGBA")),
    "animation": lambda: encoded(PHOTO, "GIF", save_all=True, append_images=[OTHER]),
    **{kind: lambda kind=kind: encoded(PHOTO, kind) for kind in ("TIFF", "BMP", "PPM", "JPEG2000")},
    **{kind: lambda kind=kind: encoded(PHOTO, kind, quality=95) for kind in ("WEBP", "AVIF", "HEIF")},
}
GREYS = {
    "jpeg": encoded(GREY, "JPEG", quality=100),
    "16-bit": encoded(GREY.astype(np.uint16) * 257),
    "16-bit pgm": encoded(GREY.astype(np.uint16) * 257, "PPM"),
    "12-bit": encoded(np.rint(GREY * (4095 / 255)).astype(np.uint16)),
    "big-endian": encoded((GREY.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
    "float": encoded(GREY / np.float32(255), "TIFF"),
    "float to 255": encoded(GREY.astype(np.float32), "TIFF"),
}
MASKS = {
    "0/1": encoded(MASK.astype(np.uint8)),
    "0/1 as RGB": encoded(np.dstack([MASK] * 3).astype(np.uint8)),
    "1-bit": encoded(MASK),
    "16-bit": encoded(MASK * np.uint16(65535)),
    "16-bit 0/1": encoded(MASK * np.uint16(1)),
    "16-bit 0/255": encoded(MASK * np.uint16(255)),
    "float": encoded(MASK.astype(np.float32), "TIFF"),
    "RGB": encoded(np.dstack([WHITE] * 3)),
    "red": encoded(MASK[..., None] * np.uint8([255, 0, 0])),
    "dark blue": encoded(MASK[..., None] * np.uint8([0, 0, 128])),
    "nearly black blue": encoded(MASK[..., None] * np.uint8([0, 0, 9])),
    "palette": encoded(indexed(MASK, [0, 0, 0, 128, 0, 0])),
    "reversed palette": encoded(indexed(~MASK, [255, 255, 255, 0, 0, 0])),
    "two classes": encoded(indexed(MASK * (1 + np.arange(96) % 2), [0, 0, 0, 255, 0, 0, 0, 64, 0])),
    "white on clear": encoded(np.dstack([WHITE | 255] * 3 + [WHITE])),
    "black on clear": encoded(np.dstack([WHITE & 0, WHITE])),
    "BMP": encoded(WHITE, "BMP"),
    "JPEG": encoded(WHITE, "JPEG", quality=90),
    "red JPEG": encoded(MASK[..., None] * np.uint8([255, 0, 0]), "JPEG", quality=95, subsampling=0),
    "rotated": encoded(np.rot90(WHITE).copy(), exif=oriented(6)),
}


@pytest.mark.parametrize("kind", PHOTOS)
def test_colour_photos(kind):
    assert difference(as_seen(decode(PHOTOS[kind]())), RGB) < 4


@pytest.mark.parametrize("kind", GREYS)
def test_grey_photos_and_maps(kind):
    assert difference(as_seen(decode(GREYS[kind])), np.dstack([GREY] * 3)) < 0.2
    assert difference(decode_map(GREYS[kind]), GREY) < 0.2


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations(kind, orientation):
    upright = np.asarray(
        ImageOps.exif_transpose(Image.open(io.BytesIO(encoded(RGB, exif=oriented(orientation)))))
    )
    picture = decode(
        encoded(RGB, kind, exif=oriented(orientation), **{} if kind == "TIFF" else {"quality": 95})
    )
    assert picture.shape == upright.shape[:2]
    assert difference(picture.rgb, upright) < 4


@pytest.mark.parametrize(("orientation", "shape"), [(1, (2001, 3001)), (6, (3001, 2001))])
def test_a_reduced_jpeg_knows_its_full_shape(orientation, shape):
    picture = decode(encoded(PHOTO.resize((3001, 2001)), "JPEG", exif=oriented(orientation)), reduce=True)
    assert picture.shape == shape
    assert picture.rgb.shape[:2] == (shape[0] // 2 + 1, shape[1] // 2 + 1)


def test_hidden_colours_do_not_show():
    one, other = (
        decode(encoded(np.dstack([np.where(MASK[..., None], RGB, hidden), WHITE]))) for hidden in (0, 99)
    )
    assert np.array_equal(one.alpha, WHITE)
    assert np.array_equal(as_seen(one), as_seen(other))
    assert (as_seen(one)[~MASK] == 255).all()


def test_a_white_object_on_nothing_stays_visible():
    assert np.array_equal(as_seen(decode(encoded(np.dstack([WHITE | 255, WHITE]))))[..., 0], WHITE)


@pytest.mark.parametrize(
    "image",
    [indexed(MASK, [9, 9, 9, 200, 0, 0]), Image.fromarray(WHITE), Image.fromarray(MASK * np.uint16(9999))],
)
def test_a_transparent_colour(image):
    assert np.array_equal(decode(encoded(image, transparency=0)).alpha, WHITE)


@pytest.mark.parametrize("kind", MASKS)
def test_masks(kind):
    assert np.array_equal(decode_mask(MASKS[kind], 128), MASK)


def test_a_mask_of_two_colours_is_ambiguous():
    with pytest.raises(BadImage, match="no black background"):
        decode_mask(encoded(indexed(MASK, [68, 1, 84, 253, 231, 36])), 128)


def test_a_heat_map_is_no_map():
    assert np.array_equal(decode_map(encoded(np.dstack([GREY] * 3))), GREY)
    with pytest.raises(BadImage, match="in colour"):
        decode_map(encoded(cv2.applyColorMap(GREY, cv2.COLORMAP_JET)))


def test_a_label_mask_with_an_ignored_band_is_ambiguous():
    labels = MASK.astype(np.uint8)
    labels[:2] = 255
    with pytest.raises(BadImage, match="--mask-level 0"):
        decode_mask(encoded(labels), 128)
    assert np.array_equal(decode_mask(encoded(labels), 0), labels > 0)


def test_mask_levels():
    levels = encoded(np.uint8([[0, 64, 128, 129, 255]]))
    assert decode_mask(levels, 128).tolist() == [[False, False, False, True, True]]
    assert decode_mask(levels, 0).tolist() == [[False, True, True, True, True]]
    assert not decode_mask(encoded(MASK * np.uint8(128)), 128).any()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>not found</html>", "not an image"),
        (encoded(RGB, "JPEG")[:-300], "cut short"),
        (encoded(RGB)[:-3000], "cut short"),
        (encoded(RGB, "EPS"), "not an image"),
        (png_header(16_001, 16_000), "256 megapixels"),
        (png_header(16_000, 16_000), "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore:Image size")
def test_bad_files_have_a_reason(content, reason):
    with pytest.raises(BadImage, match=reason):
        decode(content)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "AVIF", "HEIF", "GIF"])
def test_no_cut_file_passes_for_whole(kind):
    whole = encoded(RGB, kind)
    for length in np.random.default_rng(0).integers(1, len(whole) * 0.9, 15):
        with pytest.raises(BadImage):
            decode(whole[:length])


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (50, 3, 3), (9, 11, 4)])
def test_pillow_and_opencv_read_our_png(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    data = encode_png(pixels)
    Image.open(io.BytesIO(data)).verify()
    assert np.array_equal(Image.open(io.BytesIO(data)), pixels)
    assert cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED).sum() == pixels.sum()
