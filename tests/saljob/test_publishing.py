"""What cut-outs, crops and the table show."""

import csv

import cv2
import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet
from skimage import measure

import saliency_lib
import saljob
from saliency_lib.pictures.picture import Picture
from saljob.commands.export import render
from saljob.commands.export.look import Look
from saljob.commands.export.render import Subject
from tests.scenes import blobs, overlap, scene
from tests.support import cli, pixels, put, reasons, rounded

RED, GREEN = np.array([200, 30, 30]), np.array([20, 220, 40])


def drawn(look, saliency, is_probability, picture=None):
    return render.drawn(Subject(saliency, look, is_probability), lambda reduction: picture).pixels


def red_on_green(shape=(600, 800), blur=6):
    """A disc with a soft edge; returns the picture and its true alpha."""
    alpha = cv2.GaussianBlur(cv2.circle(np.zeros(shape, np.uint8), (300, 250), 100, 255, -1), (0, 0), blur)
    share = alpha[..., None] / 255
    return Picture(np.rint(share * RED + (1 - share) * GREEN).astype(np.uint8), None, shape), alpha


@pytest.mark.parametrize("how", [{"is_probability": True}, {"matte": True}])
def test_a_probability_is_its_own_alpha_and_the_edge_has_the_objects_colour(how):
    picture, alpha = red_on_green()
    look = {"matte": how.get("matte", False)}
    cutout = drawn(Look("cutout", sharp=False, **look), alpha, "is_probability" in how, picture).astype(int)
    assert np.abs(cutout[..., 3] - alpha).max() <= 12 and len(np.unique(cutout[..., 3])) > 100
    assert np.abs(cutout[cutout[..., 3] > 0, :3] - RED).max() < 16
    on_blue = drawn(
        Look("cutout", background="#00f", sharp=False, **look), alpha, "is_probability" in how, picture
    )
    share = alpha[..., None] / 255
    assert np.abs(on_blue - (share * RED + (1 - share) * (0, 0, 255))).max() < 16
    assert np.array_equal(
        drawn(Look("mask", **look), alpha // 4 * 3, "is_probability" in how), (alpha // 4 * 3 > 127) * 255
    )


def test_nothing_of_the_background_is_left_under_a_faint_map():
    picture, alpha = red_on_green()
    faint = np.maximum(alpha, blobs(0, alpha.shape) // 32)
    faint[500:550, 600:700] = 100
    assert not drawn(Look("cutout"), faint, True, picture)[:, 450:].any()


def test_trim_and_size():
    picture, alpha = red_on_green(blur=0.1)
    assert drawn(Look("cutout", trim=True), alpha, True, picture).shape == (221, 221, 4)
    assert drawn(Look("mask", trim=True, size=50), alpha, True).shape == (50, 50)
    assert drawn(Look("overlay", size=1000), alpha, True, picture).shape == (750, 1000, 3)
    assert drawn(Look("mask", trim=True), 0 * alpha, True).shape == (600, 800)


def test_a_shops_session(client, store, tmp_path):
    rgb, mask = scene(0, (900, 1200))
    exif = Image.Exif()
    exif[0x8825], exif[271] = {1: "N", 2: (52.0, 31.0, 0.0)}, "SecretCam"
    put(tmp_path / "photos/cats/01.jpg", rgb, "JPEG", quality=95, exif=exif, comment="Secret")
    wall = 200 + np.random.default_rng(0).normal(0, 3, (300, 400, 3)) + np.linspace(0, 20, 400)[:, None]
    put(tmp_path / "photos/=wall.png", wall.astype(np.uint8))
    saljob.run("photos", "net", client=client)
    cli(
        *f"export {store} cutouts --as cutout --background white --trim --size 400 --format jpg".split(),
        status=1,
    )
    saljob.export(store, "thumbs", kind="crop", aspect="16:9", size=640, format="webp", client=client)
    failed = reasons(saljob.export(store, "clear", kind="cutout", format="webp", client=client))
    assert "no object" in failed.pop("=wall.png") and not failed and not list(tmp_path.glob("c*/=wall.*"))
    cutout, clear = pixels(tmp_path / "cutouts/cats/01.jpg"), pixels(tmp_path / "clear/cats/01.webp")
    assert (
        max(cutout.shape) == 400 and cutout[:9, :9].min() > 250 and 0.55 < (cutout[..., 2] < 160).mean() < 0.75
    )
    assert (
        pixels(tmp_path / "thumbs/cats/01.webp").shape == (360, 640, 3) and overlap(clear[..., 3], mask) > 0.95
    )
    assert not any(b"Secret" in path.read_bytes() for path in tmp_path.glob("[ct]*/cats/*"))

    cli("table", store, "facts.csv")
    saljob.table(store, "facts.parquet", client=client)
    rows = parquet.read_table("facts.parquet").to_pylist()
    empty, cat = csv.DictReader((tmp_path / "facts.csv").read_text().splitlines())
    assert cat == {name: str(value) for name, value in rows[1].items()}
    assert (empty["image"], empty["objects"], empty["x"], rows[0]["image"]) == (
        "'=wall.png",
        "0",
        "",
        "=wall.png",
    )
    region = max(
        measure.regionprops(measure.label(saljob.open(store)["net"]["cats/01.jpg"] > 127)), key=lambda r: r.area
    )
    top, left, bottom, right = region.bbox
    expected = [
        1200,
        900,
        left,
        top,
        right - left,
        bottom - top,
        *region.centroid[::-1],
        region.area / mask.size,
        1,
    ]
    assert (
        list(rows[1].values())[2:-1] == pytest.approx(expected, rel=1e-3) and 0.8 < rows[1]["confidence"] <= 1
    )


def test_a_report_in_an_exports_folder_adds_no_photo(client, images, masks, store):
    saljob.run(images, "ft", store, client=client)
    saljob.export(store, images / "out")
    for _ in range(2):
        summary = saljob.run(images, "ft", store, masks, report=images / "out", client=client)
        assert summary["methods"]["ft"]["images"] == 6 and (images / "out/qualitative.png").exists()
    assert saljob.export(store, images / "out")["methods"]["ft"]["reused"] == 6


@pytest.mark.parametrize("method", ["net", "ft", "tests.user_methods:red"])
def test_any_method_can_be_sharp_and_cut_outs_are_sharpened_once(client, store, tmp_path, method):
    picture, alpha = red_on_green(blur=0.5)
    put(tmp_path / "photos/a.png", picture.rgb)
    sharp = f"{method}[sharp=true]"
    saljob.run("photos", [method, sharp], client=client)
    found = saljob.open(store)[sharp]["a.png"]
    assert np.abs(found.astype(int) - alpha).mean() < 0.15
    if method in saliency_lib.METHODS:
        assert np.array_equal(found, rounded(getattr(saliency_lib, method)(picture.rgb, sharp=True)))
    for number, label in enumerate((method, sharp)):
        saljob.export(store, f"out{number}", label, "cutout", client=client)
        assert np.abs(pixels(tmp_path / f"out{number}/a.png")[..., 3].astype(int) - alpha).mean() < 0.15
    assert np.array_equal(pixels(tmp_path / "out1/a.png")[..., 3], found)
