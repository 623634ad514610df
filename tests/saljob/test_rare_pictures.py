"""Colours by code numbers, and JPEGs and TIFFs of rare kinds."""

import io
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image

from saljob.datasets.decode import decode
from saljob.errors import BadImage
from tests.profiles import linear
from tests.scenes import blobs, scene
from tests.support import encoded, pixels

RGB = blobs(0, (64, 64, 3))
# From linear sRGB, as ITU-R BT.2087 and SMPTE EG 432-1 print them.
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1774, 0], [0.0332, 0.9669, 0], [0.0171, 0.0724, 0.9108]])


def gamma(light):
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    seen = (light.clip(0) * 203 / 1000) ** (1 / 1.2)
    return np.where(
        seen <= 1 / 12,
        np.sqrt(3 * seen),
        0.17883277 * np.log(np.maximum(12 * seen - 0.28466892, 1e-9)) + 0.55991073,
    )


@pytest.mark.parametrize("format", ["AVIF", "HEIC"])
@pytest.mark.parametrize(
    ("code", "matrix", "transfer"),
    [((12, 13), TO_P3, gamma), ((9, 13), TO_2020, gamma), ((9, 16), TO_2020, pq), ((9, 18), TO_2020, hlg)],
)
def test_colours_by_code_numbers(format, code, matrix, transfer):
    signal = np.rint(255 * transfer(linear(RGB) @ matrix.T).clip(0, 1)).astype(np.uint8)
    if format == "AVIF":
        data = encoded(signal, "AVIF", quality=100, subsampling="4:4:4")
        at = data.index(b"colrnclx") + 8
        data = data[:at] + struct.pack(">HH", *code) + data[at + 4 :]
    else:
        numbers = {"color_primaries": code[0], "transfer_characteristics": code[1]}
        pillow_heif.from_pillow(Image.fromarray(signal)).save(
            file := io.BytesIO(), quality=-1, chroma=444, **numbers
        )
        data = file.getvalue()
    assert np.abs(decode(data).rgb - RGB.astype(int)).mean() < 4.5 < np.abs(signal - RGB.astype(int)).mean()


def test_a_rare_chroma_layout():
    """Flat blocks are a few bits each, so a 4:1:0 scan can be written by hand into a header of Pillow's."""
    header = bytearray(encoded(np.zeros((16, 32, 3), np.uint8), "JPEG", quality=100).partition(b"\xff\xda")[0])
    header[header.index(b"\xff\xc0") + 11] = 0x42
    bits = "1110" + "100000" + "1010" + "001010" * 7 + "0000" * 2  # a step of 32 in luma, and then no change
    scan = int(bits.ljust(64, "1"), 2).to_bytes(8)
    data = bytes(header) + b"\xff\xda\0\x0c\x03\x01\0\x02\x11\x03\x11\0\x3f\0" + scan + b"\xff\xd9"
    assert np.array_equal(decode(data).rgb, np.full((16, 32, 3), 132))
    with pytest.raises(BadImage, match="cut short"):
        decode(data[:-8])


def test_a_faulty_icc_marker_loses_no_picture():
    clean = encoded(scene()[0], "JPEG")
    marker = b"ICC_PROFILE\0\x05\x02junk"
    faulty = clean[:2] + b"\xff\xe2" + struct.pack(">H", len(marker) + 2) + marker + clean[2:]
    assert np.array_equal(decode(faulty).rgb, pixels(io.BytesIO(clean)))


def test_a_tiff_with_webp_inside_is_named_by_its_kind():
    data = encoded(RGB, "TIFF").replace(
        struct.pack("<HHIH", 259, 3, 1, 1), struct.pack("<HHIH", 259, 3, 1, 50001)
    )
    with pytest.raises(BadImage, match="WebP compression"):
        decode(data)
