"""Crops, canvases and training sets."""

import io
import json

import cv2
import numpy as np
import pytest
import webdataset
from PIL import Image
from pyarrow import parquet
from pycocotools.coco import COCO

import saljob
from saliency_lib.crops import best_window
from saliency_lib.objects import extent
from tests.archives import tar
from tests.saljob.test_decode import oriented
from tests.scenes import blobs, overlap, scene
from tests.support import encoded, pixels, put

RED = "tests.user_methods:red"


def figure(canvas, x, top, height):
    head = height // 8
    cv2.circle(canvas, (x, top + head // 2), head // 2, 255, -1)
    return cv2.rectangle(canvas, (x - head, top + head - 2), (x + head, top + height), 255, -1)


@pytest.mark.parametrize("seed", range(40))
def test_a_subject_that_fits_is_whole(seed):
    random = np.random.default_rng(seed)
    shape, aspect = tuple(random.integers(50, 900, 2).tolist()), random.choice([1, 16 / 9, 0.5])
    rows, columns = (span.stop - span.start for span in best_window(np.zeros(shape, np.uint8), 127, aspect))
    assert abs(columns - aspect * rows) < max(1, aspect) and (rows == shape[0] or columns == shape[1])
    subject, (height, width) = np.zeros(shape, np.uint8), random.integers(2, (rows, columns))
    top, left = random.integers(0, np.subtract(shape, (height, width)) + 1)
    subject[top : top + height, left : left + width] = 255
    assert subject[best_window(subject, 127, aspect)].sum() == subject.sum()


@pytest.mark.parametrize("aspect", [1, 16 / 9])
def test_a_standing_figure_keeps_its_head_with_a_little_room(aspect):
    rows = best_window(figure(np.zeros((1600, 900), np.uint8), 450, 200, 1300), 127, aspect)[0]
    assert 0.02 < (200 - rows.start) / (rows.stop - rows.start) < 0.1


def test_a_close_up_keeps_the_face_rather_than_the_hair():
    portrait = cv2.ellipse(np.zeros((1200, 900), np.uint8), (450, 450), (270, 370), 0, 0, 360, 255, -1)
    portrait[850:, 60:840] = portrait[700:, 330:570] = 255
    rows = best_window(portrait, 127, 16 / 9)[0]
    assert 200 < rows.start < 380 and rows.stop > 780


@pytest.mark.parametrize(("apart", "aspect"), [(1100, 1), (450, 9 / 16)])
def test_one_figure_is_whole_and_centred_rather_than_two_halved(apart, aspect):
    both = figure(figure(np.zeros((900, 2400), np.uint8), 600, 100, 720), 600 + apart, 140, 680)
    columns = best_window(both, 127, aspect)[1]
    assert abs((columns.start + columns.stop) / 2 - 600) < 10


@pytest.fixture
def shapes(client, store, tmp_path):
    """A ring and a smaller square in red, on a photo that EXIF turns and that states its resolution."""
    mask = cv2.circle(np.zeros((600, 800), np.uint8), (250, 300), 150, 255, 90)
    mask[100:200, 600:700] = 255
    rgb = np.dstack([mask, mask // 8, mask // 8])
    put(
        tmp_path / "photos/a.jpg",
        np.rot90(rgb).copy(),
        "JPEG",
        exif=oriented(6),
        quality=98,
        subsampling=0,
        dpi=(300, 300),
    )
    put(tmp_path / "photos/b.jpg", rgb, "JPEG", quality=98, subsampling=0, comment="Secret")
    put(tmp_path / "photos/b.txt", b"a ring")
    saljob.run("photos", RED, store, client=client)
    return mask > 0


@pytest.mark.parametrize(
    ("aspect", "size", "shape"), [("1:1", 1600, (1600, 1600)), ("4:5", 200, (200, 160)), ("2:1", None, None)]
)
def test_the_object_is_centred_and_fills_its_share(client, shapes, store, tmp_path, aspect, size, shape):
    saljob.export(store, "out", kind="cutout", aspect=aspect, size=size, fill=0.85, largest=True, client=client)
    alpha = pixels(tmp_path / "out/a.png")[..., 3]
    box = extent(alpha, 127)
    assert (
        alpha.shape == (shape or alpha.shape) and cv2.connectedComponents((alpha > 127).view(np.uint8))[0] == 2
    )
    assert max((span.stop - span.start) / side for span, side in zip(box, alpha.shape)) == pytest.approx(
        0.85, abs=0.008
    )
    assert all(abs(span.start + span.stop - side) <= 1 for span, side in zip(box, alpha.shape))


@pytest.mark.parametrize("format", ["png", "jpg", "webp"])
def test_the_printed_size_is_kept(client, shapes, store, tmp_path, format):
    saljob.export(store, "out", kind="cutout", size=400, format=format, client=client)
    image = Image.open(tmp_path / f"out/a.{format}")
    assert float(image.getexif()[282] if format == "webp" else image.info["dpi"][0]) == pytest.approx(
        150, abs=0.1
    )


def test_quality(client, shapes, store, tmp_path):
    for quality in (30, 95):
        saljob.export(store, f"q{quality}", kind="crop", format="jpg", quality=quality, client=client)
        reference = Image.open(io.BytesIO(encoded(scene()[0], "JPEG", quality=quality)))
        assert Image.open(tmp_path / f"q{quality}/a.jpg").quantization == reference.quantization


@pytest.mark.parametrize("size", [100, 333, 900])
def test_a_reduced_decoding_stays_in_line(client, store, tmp_path, size):
    rgb = blobs(0, (1203, 2005, 3))
    put(tmp_path / "photos/a.jpg", rgb, "JPEG", quality=95)
    saljob.run("photos", RED, store, client=client)
    saljob.export(store, "out", kind="crop", size=size, client=client)
    saliency = saljob.open(store)[RED]["a.jpg"]
    window = best_window(saliency, cv2.threshold(saliency, 0, 255, cv2.THRESH_OTSU)[0], 1)
    expected = Image.fromarray(rgb[window]).resize((size, size), Image.Resampling.BOX)
    assert np.abs(pixels(tmp_path / "out/a.png") - np.array(expected, int)).mean() < 1.3


def test_pycocotools_reads_coco(client, shapes, store, tmp_path):
    saljob.export(store, "out", kind="coco", client=client)
    coco = COCO(tmp_path / "out/annotations.json")
    for image in coco.loadImgs(coco.getImgIds()):
        ring, square = coco.loadAnns(coco.getAnnIds(image["id"]))
        assert square["bbox"] == [600, 100, 100, 100] and ring["area"] == coco.annToMask(ring).sum()
        assert overlap(coco.annToMask(ring) + coco.annToMask(square), shapes) > 0.999
        file = tmp_path / "out/images" / image["file_name"]
        assert overlap(pixels(file)[..., 0], shapes) > 0.99 and b"Secret" not in file.read_bytes()
    assert np.array_equal(pixels(tmp_path / "out/images/b.jpg"), pixels(tmp_path / "photos/b.jpg"))
    assert saljob.export(store, "out", kind="coco", client=client)["methods"][RED]["reused"] == 2


def test_yolo_polygons_keep_their_holes(client, shapes, store, tmp_path):
    saljob.export(store, "out", kind="yolo", client=client)
    for name in "ab":
        lines = [line.split() for line in (tmp_path / f"out/labels/{name}.txt").read_text().splitlines()]
        drawn = np.zeros(pixels(tmp_path / f"out/images/{name}.jpg").shape[:2], np.uint8)
        for label, *numbers in lines:  # as Ultralytics draws them
            cv2.fillPoly(
                drawn, [(np.array(numbers, float).reshape(-1, 2) * (800, 600)).astype(np.int32)], 1 + int(label)
            )
        assert len(lines) == 2 and overlap(drawn, shapes) > 0.97
    assert "train: images" in (tmp_path / "out/data.yaml").read_text()


def test_parquet_holds_pictures_and_masks_and_follows_the_photos(client, shapes, store, tmp_path):
    saljob.export(store, "out", kind="parquet", client=client)
    (tmp_path / "photos/b.jpg").unlink()
    saljob.run("photos", RED, store, client=client)
    saljob.export(store, "out", kind="parquet", prune=True, client=client)
    (row,) = parquet.read_table(tmp_path / "out/000000.parquet").to_pylist()
    assert all(
        overlap(np.atleast_3d(pixels(io.BytesIO(row[part]["bytes"])))[..., 0], shapes) > 0.99
        for part in ("image", "mask")
    )


@pytest.mark.parametrize("is_packed", [False, True])
def test_shards_hold_the_photo_and_its_sidecars(client, shapes, store, tmp_path, is_packed):
    if is_packed:
        files = {path.name: path.read_bytes() for path in tmp_path.glob("photos/b.*")} | {"b.json": b'{"n": 1}'}
        saljob.run(put(tmp_path / "a.tar", tar(files)), RED, store := "packed", client=client)
    saljob.export(store, "out", kind="mask", shards=True, with_photos=True, client=client)
    sample = {each["__key__"]: each for each in webdataset.WebDataset("out/000000.tar", shardshuffle=False)}[
        "b"
    ]
    assert sample["txt"] == b"a ring" and overlap(pixels(io.BytesIO(sample["mask.png"])), shapes) > 0.99
    assert pixels(io.BytesIO(sample["jpg"])).shape == (600, 800, 3)
    assert json.loads(sample["saljob.json" if is_packed else "json"])["image"] == "b.jpg"


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "crop", "background": "white"},
        {"quality": 90},
        {"fill": 0.5},
        {"kind": "cutout", "fill": 85},
        {"sharp": False},
        {"threshold": 100},
        {"kind": "coco", "shards": True},
        {"kind": "cutout", "fill": 0.8, "trim": True},
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options):
    with pytest.raises(saljob.SaljobError, match=list(options)[-1]):
        saljob.export("nothing", "out", **options)
