"""Masks as labelling tools save them, and maps as other tools do."""

import io

import cv2
import numpy as np
import pytest

import saljob
from saljob.datasets.grey import decode_map
from saljob.datasets.masks import as_masks, given_meaning
from saljob.datasets.scan import scan
from saljob.errors import BadImage
from tests.saljob.test_decode import MASK, WHITE, indexed, oriented
from tests.scenes import blobs
from tests.support import encoded, pixels, put, reasons

INSTANCES = (MASK * (1 + (np.arange(96) > 48))).astype(np.uint8)
RING = cv2.dilate(WHITE, np.ones((5, 5), np.uint8)) > WHITE
VOC = [0, 0, 0, 128, 0, 0, 0, 128, 0, *[0] * 756, 224, 224, 192]


def npy(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def ringed(labels, value=255):
    return np.where(RING, value, labels).astype(np.uint8)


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
    "instances": encoded(INSTANCES),
    "16-bit instances": encoded(INSTANCES.astype(np.uint16)),
    "16-bit instances by the thousand": encoded(INSTANCES * np.uint16(1000)),
    "0/38": encoded(MASK * np.uint8(38)),
    "0/38/75": encoded(np.uint8([0, 38, 75])[INSTANCES]),
    "0/128": encoded(MASK * np.uint8(128)),
    "0/128 as JPEG": encoded(MASK * np.uint8(128), "JPEG", quality=95),
    "0/7/150": encoded(np.uint8([0, 7, 150])[INSTANCES]),
    "video range": encoded(np.uint8([16, 235])[MASK * 1]),
    "VOC's colours": encoded(indexed(INSTANCES, VOC).convert("RGB")),
    "array of booleans": npy(MASK),
    "array of labels": npy(INSTANCES.astype(">i8")[None]),
}
UNCLEAR = {
    "class and void": (encoded(ringed(MASK * 15)), "0, 15, 255", "15"),
    "high class and void": (encoded(ringed(MASK * 91)), "0, 91, 255", "91"),
    "palette and void": (encoded(indexed(ringed(INSTANCES), VOC)), "0, 1, 2, 255", "1,2"),
    "colours and void": (encoded(indexed(ringed(INSTANCES), VOC).convert("RGB")), "0, 1, 2, 255", [1, 2]),
    "ignored band": (encoded(np.where(np.arange(96) < 4, 255, MASK).astype(np.uint8)), "0, 1, 255", 1),
    "pets' trimap": (encoded(ringed(2 - MASK, 3)), "1, 2, 3", "1"),
    "matting trimap": (encoded(ringed(WHITE, 128)), "0, 128, 255", "255"),
    "black on white": (encoded(~WHITE), "0, 255", "0"),
    "black on white as JPEG": (encoded(~WHITE, "JPEG", quality=90), "0, 255", "0"),
    "two colours": (encoded(indexed(MASK, [68, 1, 84, 253, 231, 36])), "no black", "1"),
}


@pytest.fixture
def read(tmp_path):
    def read(*files, level=None, labels=None):
        for i, content in enumerate(files):
            put(tmp_path / f"set/{i}.png", content)
        masks = as_masks(scan(tmp_path / "set"), given_meaning(level, labels))
        return masks.reader.read("0.png")

    return read


@pytest.mark.parametrize("kind", MASKS)
def test_clear_masks(read, kind):
    assert np.array_equal(read(MASKS[kind]), MASK)


@pytest.mark.parametrize("kind", UNCLEAR)
def test_unclear_masks_stop_until_their_labels_are_named(read, kind):
    content, values, labels = UNCLEAR[kind]
    with pytest.raises(saljob.SaljobError, match=f"{values}.*--object-labels"):
        read(content, content)
    assert np.array_equal(read(content, content, labels=labels), MASK)


def test_the_set_decides_what_a_faint_mask_means(read):
    faint, grades = encoded(MASK * np.uint8(43)), np.uint8([[0, 21, 128, 129, 255]]).repeat(9, 0).repeat(9, 1)
    assert np.array_equal(read(faint, faint), MASK)
    assert not read(faint, encoded(grades)).any()
    assert np.array_equal(read(encoded(grades), faint), grades > 128)
    assert np.array_equal(read(encoded(grades), level=0), grades > 0)


def test_a_mask_unlike_its_set_fails_alone(read):
    assert np.array_equal(read(MASKS["0/1"], MASKS["1-bit"]), MASK)
    with pytest.raises(BadImage, match=r"0, 1, 2.*--object-labels"):
        read(MASKS["instances"], MASKS["1-bit"])


def test_labels_that_no_mask_has(read):
    with pytest.raises(saljob.SaljobError, match="0, 1, 2, and none"):
        read(MASKS["instances"], labels="7")


def test_unclear_masks_stop_a_run_before_any_work(client, images, masks, store):
    scores = saljob.run(images, "ft", "clean", masks, client=client)["methods"]["ft"]["scores"]
    for path in masks.iterdir():
        put(path, (2 - pixels(path)).astype(np.uint8))
    with pytest.raises(saljob.SaljobError, match="1, 2"):
        saljob.run(images, "ft", store, masks, client=client)
    assert not store.exists()
    assert (
        saljob.evaluate("clean", masks, object_labels=[1], client=client)["methods"]["ft"]["scores"] == scores
    )


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1.3, 0), (0.001, 0), (20, -10), (300, 5000)])
@pytest.mark.parametrize("save", [npy, lambda values: encoded(values.astype(np.float32), "TIFF")])
def test_a_maps_scale_and_offset_do_not_matter(save, scale, offset):
    levels = cv2.normalize(blobs(0, (30, 40)), None, 0, 255, cv2.NORM_MINMAX)
    assert np.array_equal(decode_map(save(levels / 255 * scale + offset), logits=False), levels)


def test_arrays_that_are_no_maps(client, masks, tmp_path):
    good = pixels(masks / "00.png") * 0.5
    too_large = npy(good).replace(b"(60, 80), }" + b" " * 6, b"(60000, 80000), }")
    files = [
        npy(good),
        npy(good * np.nan),
        npy(np.array([[print]])),
        npy(np.zeros((3, 9, 9))),
        too_large,
        npy(good)[:-9],
    ]
    for i, content in enumerate(files):
        put(tmp_path / f"maps/{i:02}.npy", content)
    summary = saljob.evaluate(tmp_path / "maps", masks, client=client)
    assert summary["methods"]["maps"]["scores"]["mae"] == 0
    expected = ["NaN", "allow_pickle", "shape (3, 9, 9)", "256 megapixels", "cannot be read"]
    assert all(words in reason for words, reason in zip(expected, reasons(summary).values(), strict=True))
