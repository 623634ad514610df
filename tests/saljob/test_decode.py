"""Files as people save them give what a clean file gives."""

import io
import struct
import zlib

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin
from skimage import data

import saljob
from saliency_lib.pictures import picture as decoding
from saljob.commands.export.encode import encode_png
from saljob.datasets.decode import decode
from saljob.datasets.detail import Detail
from saljob.datasets.grey import decode_map
from saljob.errors import BadImage
from tests.profiles import icc_profile
from tests.scenes import scene
from tests.support import encoded, put

pillow_heif.register_heif_opener()  # for writing

RGB, MASK = scene(0, (64, 96))
PHOTO, GREY = Image.fromarray(RGB), RGB[..., 0].copy()
WHITE = MASK * np.uint8(255)
OTHER = Image.fromarray(scene(1, (64, 96))[0][::-1] // 2)


def as_seen(picture):
    return decoding.as_seen(picture).rgb


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


def stretched(values):
    return (values - values.min()) / np.ptp(values) * 255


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


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def text(key, value):
    info = PngImagePlugin.PngInfo()
    info.add_itxt(key, value, zip=True)
    return info


def with_one(values, odd):
    values[3, 3] = odd
    return values


JPEG, XMP = encoded(PHOTO, "JPEG", quality=95), b'<rdf:Description tiff:Orientation="6"/>'
TWELVE_BITS = np.rint(RGB[..., ::-1] * (4095 / 255)).astype(np.uint16)
PHOTOS = {
    "progressive": lambda: encoded(PHOTO, "JPEG", quality=95, progressive=True),
    "cmyk": lambda: encoded(PHOTO.convert("CMYK"), "JPEG", quality=95),
    "multi-picture": lambda: encoded(PHOTO, "MPO", quality=95, save_all=True, append_images=[OTHER]),
    "broken exif": lambda: encoded(PHOTO, "JPEG", quality=95, exif=b"Exif\0\0garbage"),
    "16-bit colour": lambda: cv2.imencode(".png", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "16-bit tiff": lambda: cv2.imencode(".tiff", RGB[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
    "12-bit colour": lambda: cv2.imencode(".png", TWELVE_BITS)[1].tobytes(),
    "12-bit tiff": lambda: cv2.imencode(".tiff", TWELVE_BITS)[1].tobytes(),
    "12-bit raw tiff": lambda: tiff(TWELVE_BITS[..., ::-1], photometric="rgb", byteorder=">"),
    "planar tiff": lambda: tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "long history": lambda: encoded(PHOTO, pnginfo=text("XML:com.adobe.xmp", "history " * 300_000)),
    "long profile": lambda: encoded(PHOTO, icc_profile=bytes(2 << 20)),
    "broken profile": lambda: encoded(PHOTO, "JPEG", quality=95, icc_profile=icc_profile("P3")[:200]),
    "grey profile": lambda: encoded(PHOTO, icc_profile=icc_profile("grey")),
    **{
        f"{kind} with exif cut at {end}": lambda kind=kind, end=end: encoded(
            PHOTO, kind, quality=95, exif=oriented(6)[:end]
        )
        for kind in ("PNG", "WEBP", "JPEG")
        for end in (9, 12, 15, 20)
    },
    **{
        f"{kind} turned by xmp": lambda kind=kind: encoded(PHOTO, kind, quality=95, xmp=XMP)
        for kind in ("JPEG", "WEBP", "AVIF")
    },
    "jpeg with exif and xmp": lambda: encoded(PHOTO, "JPEG", quality=95, xmp=XMP, exif=Image.Exif().tobytes()),
    "png turned by xmp": lambda: encoded(PHOTO, pnginfo=text("XML:com.adobe.xmp", XMP.decode())),
    "tiff turned by xmp": lambda: encoded(PHOTO, "TIFF", tiffinfo={700: XMP}),
    "bytes after the end": lambda: JPEG + b"trailer" * 999,
    "spare bytes before the end": lambda: JPEG[:-2] + b"\1" * 12 + JPEG[-2:],
    "padding before the end": lambda: JPEG[:-2] + bytes(500) + JPEG[-2:],
    "junk in the header": lambda: JPEG[:20] + b"junk" * 20 + JPEG[20:],
    "unknown jfif version": lambda: JPEG[:11] + b"\3" + JPEG[12:],
    "palette": lambda: encoded(PHOTO.quantize()),
    "opaque alpha": lambda: encoded(PHOTO.convert("RGBA")),
    "animation": lambda: encoded(PHOTO, "GIF", save_all=True, append_images=[OTHER]),
    **{kind: lambda kind=kind: encoded(PHOTO, kind) for kind in ("TIFF", "BMP", "DIB", "PPM", "JPEG2000")},
    **{kind: lambda kind=kind: encoded(PHOTO, kind, quality=95) for kind in ("WEBP", "AVIF", "HEIF")},
}
GREYS = {
    "jpeg": encoded(GREY, "JPEG", quality=100),
    "16-bit": encoded(GREY.astype(np.uint16) * 257),
    "16-bit pgm": encoded(GREY.astype(np.uint16) * 257, "PPM"),
    "12-bit": encoded(np.rint(GREY * (4095 / 255)).astype(np.uint16)),
    "big-endian": encoded((GREY.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
    "float": encoded(GREY / np.float32(255), "TIFF"),
    "float with an overshoot": tiff(with_one(GREY / np.float32(255), 1.1)),
    "float with no data": tiff(with_one(GREY / np.float32(255), -9999)),
    "float with the lowest float": tiff(with_one(GREY / np.float32(255), np.finfo(np.float32).min)),
    "float with nan": tiff(with_one(GREY / np.float32(255), np.nan)),
    "signed with no data": tiff(with_one(GREY.astype(np.int16), -9999)),
    "white is zero": tiff(~(GREY.astype(np.uint16) * 257), photometric="miniswhite"),
    "8-bit white is zero": tiff(~GREY, photometric="miniswhite"),
    "float to 255": encoded(GREY.astype(np.float32), "TIFF"),
}


@pytest.mark.parametrize("kind", PHOTOS)
def test_colour_photos(kind):
    assert difference(as_seen(decode(PHOTOS[kind]())), RGB) < 4


@pytest.mark.parametrize("kind", GREYS)
def test_grey_photos_and_maps(kind):
    assert difference(as_seen(decode(GREYS[kind])), np.dstack([GREY] * 3)) < 0.2
    if " with " not in kind:
        assert difference(stretched(decode_map(GREYS[kind])), stretched(GREY)) < 0.7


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
    picture = decode(
        encoded(PHOTO.resize((3001, 2001)), "JPEG", exif=oriented(orientation)), reduce=Detail.FINE
    )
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


def test_a_heat_map_is_no_map():
    assert np.array_equal(decode_map(encoded(np.dstack([GREY] * 3))), GREY)
    with pytest.raises(BadImage, match="in colour"):
        decode_map(encoded(cv2.applyColorMap(GREY, cv2.COLORMAP_JET)))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "empty"),
        (b"<html>not found</html>", "not an image"),
        (encoded(RGB, "JPEG")[:-300], "cut short"),
        (encoded(RGB)[:-3000], "cut short"),
        (encoded(RGB, "EPS"), "not an image"),
        (JPEG[: len(JPEG) // 2].ljust(len(JPEG), b"\0"), "cut short"),
        (JPEG[:11] + b"\3" + JPEG[12:-300], "cut short"),
        (JPEG[: len(JPEG) // 2].ljust(9 * len(JPEG), b"\0") + JPEG[-2:], "picture is lost"),
        (JPEG[:1000] + JPEG[1500:], "picture is lost"),
        (tiff(RGB.transpose(2, 0, 1) * np.uint16(257), photometric="rgb", planarconfig="separate"), "3 planar"),
        (tiff(GREY.astype(np.float16)), "16-bit float, grey"),
        (tiff(GREY.astype(np.float64)), "64-bit float, grey"),
        (tiff(RGB.astype(np.float32), photometric="rgb"), "32-bit float, 3 channels"),
        (encoded(PHOTO, "TIFF", tiffinfo={50706: b"\1\4\0\0"}), "camera RAW"),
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


def test_jpegs_are_decoded_as_pillow_does_and_a_lost_block_is_noticed():
    noticed = 0
    for seed, photo in enumerate([data.astronaut(), data.coffee(), data.chelsea(), data.camera()] * 5):
        whole = encoded(photo, "JPEG", quality=75 + seed, subsampling=seed % 3, progressive=seed % 5 == 0)
        assert np.array_equal(decode(whole).rgb, Image.open(io.BytesIO(whole)).convert("RGB"))
        start = np.random.default_rng(seed).integers(2000, len(whole) - 6000)
        try:
            decode(whole[:start] + bytes(4096) + whole[start + 4096 :])
        except BadImage:
            noticed += 1
    assert noticed >= 18  # now and then, zeros decode to just as many blocks as they replaced


@pytest.mark.parametrize(("scale", "offset"), [(1.3, 0), (0.001, 0), (2, -1), (7000, 300)])
def test_floats_of_any_range_keep_their_levels(scale, offset):
    values = (np.linspace(0, 1, 64 * 96).reshape(64, 96) * scale + offset).astype(np.float32)
    assert len(np.unique(decode(tiff(values)).rgb)) > 200


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (50, 3, 3), (9, 11, 4)])
def test_pillow_and_opencv_read_our_png(shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    data = encode_png(pixels)
    Image.open(io.BytesIO(data)).verify()
    assert np.array_equal(Image.open(io.BytesIO(data)), pixels)
    assert cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED).sum() == pixels.sum()


@pytest.mark.parametrize("size", [(800, 600), (2100, 1500), (4000, 3000)])
def test_a_map_does_not_depend_on_the_methods_beside_it(client, tmp_path, size):
    put(tmp_path / "photos/a.jpg", encoded(PHOTO.resize(size), "JPEG"))
    methods = ["net", "w2ms", "ft[sharp=true]"]
    saljob.run(tmp_path / "photos", methods, tmp_path / "together", client=client)
    for method in methods[:2]:
        saljob.run(tmp_path / "photos", method, tmp_path / method, client=client)
        alone, together = (saljob.open(tmp_path / store)[method]["a.jpg"] for store in (method, "together"))
        assert alone.shape == size[::-1] and np.array_equal(alone, together)
