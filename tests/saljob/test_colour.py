"""A photo with a colour profile gives what its sRGB twin gives."""

import struct

import numpy as np
import pytest
from PIL import Image, ImageCms
from skimage import color, data

import saljob
from saliency_lib.arrays import resize
from saljob.datasets.decode import decode
from tests.profiles import SPACES, icc_profile, in_space
from tests.saljob.test_decode import difference
from tests.support import encoded, pixels, put

RGB = resize(data.coffee(), (100, 150))


def bmp(rgb, profile):
    """With a version 5 header, which Pillow does not write."""
    plain = encoded(rgb, "BMP")
    rest = bytes(16) + b"DEBM" + bytes(52) + struct.pack("<III", len(plain) + 70, len(profile), 0)
    return plain[:10] + struct.pack("<II", 138, 124) + plain[18:54] + rest + plain[54:] + profile


def jpeg_2000(rgb, profile):
    plain = encoded(rgb, "JPEG2000")
    header, box = plain.index(b"jp2h") - 4, plain.index(b"colr") - 4
    length = (int.from_bytes(plain[header : header + 4]) + len(profile) - 4).to_bytes(4)
    colours = (11 + len(profile)).to_bytes(4) + b"colr\2\0\0" + profile
    return plain[:header] + length + plain[header + 4 : box] + colours + plain[box + 15 :]


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", bmp, jpeg_2000])
def test_wide_colours(kind, space):
    stored, profile = in_space(RGB, space), icc_profile(space)
    options = {} if kind == "TIFF" else {"quality": 100, "lossless": True, "chroma": 444}
    options |= {"JPEG": {"subsampling": 0}, "AVIF": {"subsampling": "4:4:4"}}.get(kind, {})
    file = kind(stored, profile) if callable(kind) else encoded(stored, kind, icc_profile=profile, **options)
    assert difference(decode(file).rgb, RGB) < 1.5 < difference(stored, RGB) / 3


def test_grey():
    grey = data.camera()[::4, ::4]
    file = encoded(in_space(grey, "grey"), icc_profile=icc_profile("grey"))
    assert difference(decode(file).rgb[..., 1], grey) < 1.5


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_press_inks(kind):
    inks = Image.fromarray(RGB).convert("CMYK")
    options = {"quality": 100} if kind == "JPEG" else {}
    lab = color.rgb2lab(decode(encoded(inks, kind, icc_profile=icc_profile("press"), **options)).rgb)
    assert np.abs(lab - np.dstack([RGB[..., 0] / 2.55, 0 * RGB[..., :2]])).mean() < 0.5


def test_srgb_is_left_as_it_is():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    assert np.array_equal(decode(encoded(RGB, icc_profile=profile)).rgb, RGB)


@pytest.mark.parametrize("shape", [(200, 300), (600, 900)])
def test_maps_and_overlays_through_the_job(client, store, tmp_path, shape):
    rgb, methods = resize(data.coffee(), shape), ["ft", "net", "tests.user_methods:red"]
    put(tmp_path / "photos/clean.png", rgb)
    put(tmp_path / "photos/wide.png", in_space(rgb, "ProPhoto"), icc_profile=icc_profile("ProPhoto"))
    saljob.run("photos", methods, store, client=client)
    for maps in saljob.open(store).values():
        assert difference(maps["wide.png"], maps["clean.png"]) < 1.5
    saljob.export(store, "out", "ft", "overlay")
    assert difference(pixels(tmp_path / "out/wide.png"), pixels(tmp_path / "out/clean.png")) < 1.5
