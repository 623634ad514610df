"""Whole sets of masks: perfect maps score 1, or what is unclear is named."""

import cv2
import numpy as np
import pytest
from scipy.special import expit

import saljob
from saliency_lib.metrics import Tally, Truth, score
from tests.saljob.test_decode import oriented
from tests.saljob.test_masks import npy
from tests.scenes import blobs, scene
from tests.support import pixels, put, reasons

SHAPE = (120, 160)
TRUTHS = [scene(seed, SHAPE)[1] for seed in range(20)]
STRIPES, CELLS = np.arange(160) // 12, np.arange(120)[:, None] // 6 % 8 * 8 + np.arange(160) // 6 % 8


def labelled(*values):
    return lambda truth, _: (np.array(values)[STRIPES % len(values)] * truth).astype(np.uint8)


def coloured(*colours, blur=0):
    def save(truth, _):
        rgb = (np.array(colours)[STRIPES // 3 % len(colours)] * truth[..., None]).astype(np.uint8)
        return cv2.GaussianBlur(rgb, (0, 0), blur) if blur else rgb

    return save


CLEAR = {
    "many instances": lambda truth, _: ((1 + CELLS) * truth).astype(np.uint8),
    "many instances in 16 bits": lambda truth, _: ((1 + 900 * CELLS) * truth).astype(np.uint16),
    "labelme's colours as grey": labelled(38, 75, 113, 150),
    "class ids": labelled(62, 182),
    "ids in the red channel": coloured((1, 0, 0), (2, 0, 0), (40, 0, 0)),
    "two colours with soft edges": coloured((250, 200, 0), (0, 0, 100), blur=0.8),
    "a very dark colour": coloured((12, 0, 20)),
    "a very dark colour with soft edges": coloured((12, 0, 20), blur=0.8),
    "one black and white among labels": lambda truth, i: labelled(*([255] if i == 7 else [38, 75]))(truth, i),
    "grades": lambda truth, i: np.where(
        truth, labelled(255 - 64 * (i % 2), 170)(truth, i), labelled(43)(np.roll(truth, 30, 1), i)
    ),
    "mattes": lambda truth, _: cv2.GaussianBlur(truth * np.uint8(255), (0, 0), 2),
}


@pytest.fixture
def evaluate(client, tmp_path):
    def evaluate(save, count=20, **options):
        for i in range(count):
            put(tmp_path / f"maps/{i:03}.png", truth := TRUTHS[i % 20])
            put(tmp_path / f"masks/{i:03}.png", save(truth, i))
        return saljob.evaluate("maps", "masks", client=client, **options)

    return evaluate


@pytest.mark.parametrize("kind", CLEAR)
def test_perfect_maps_score_1(evaluate, kind):
    summary = evaluate(CLEAR[kind])
    is_soft = "soft" in kind or kind == "mattes"
    assert not summary["failures"] and summary["methods"]["maps"]["scores"]["max_f"] > 1 - (
        0.015 if is_soft else 1e-9
    )
    assert summary["mask_rule"].startswith(
        {"grades": "grades", "mattes": "black and white"}.get(kind, "labels")
    )


def test_many_inverted_masks_stop_the_command(evaluate):
    with pytest.raises(saljob.SaljobError, match=r"9 of 20 .* inverted"):
        evaluate(lambda truth, i: truth ^ (i < 9))


@pytest.mark.parametrize(
    "odd",
    [
        lambda truth: ~truth,
        lambda truth: (1 + truth).astype(np.uint8),
        lambda truth: labelled(255, 90)(truth, 0),
    ],
)
def test_every_mask_is_checked_and_not_only_the_sample(evaluate, odd):
    summary = evaluate(lambda truth, i: odd(truth) if i in (0, 129) else labelled(1, 2)(truth, i), 200)
    assert (
        list(reasons(summary)) == ["000.png", "129.png"] and summary["methods"]["maps"]["scores"]["max_f"] == 1
    )


def test_wrong_labels_are_refused_at_any_number_of_masks(evaluate):
    def save(truth, i):
        return labelled(7 if i == 129 else 1)(truth, i)

    assert len(evaluate(save, 130, object_labels="7")["empty_masks"]) == 129
    with pytest.raises(saljob.SaljobError, match="1, 7, and none"):
        evaluate(save, 130, object_labels="9")


@pytest.mark.parametrize(("orientation", "turns", "shape"), [(3, 2, SHAPE), (6, 1, SHAPE), (8, 3, (120, 120))])
def test_masks_on_the_stored_pixels_score_as_upright_ones(client, tmp_path, orientation, turns, shape):
    rgb, mask = (np.roll(each, (20, -25), (0, 1)) for each in scene(0, shape))
    put(tmp_path / "photos/a.png", np.rot90(rgb, turns).copy(), exif=oriented(orientation))
    put(tmp_path / "upright/a.png", mask)
    put(tmp_path / "stored/a.png", np.rot90(mask, turns).copy())
    right = saljob.run("photos", "ft", masks="upright", client=client)["methods"]["ft"]["scores"]
    assert right["max_f"] > 0.9
    assert saljob.run("photos", "ft", masks="stored", client=client)["methods"]["ft"]["scores"] == right
    assert saljob.evaluate("saliency.zarr", "stored", client=client)["methods"]["ft"]["scores"] == right


def test_a_turn_that_the_photo_cannot_settle_is_named(client, tmp_path):
    put(
        tmp_path / "photos/a.png",
        np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8),
        exif=oriented(3),
    )
    put(tmp_path / "masks/a.png", np.roll(TRUTHS[0], 30, 1))
    assert "--masks-on" in reasons(saljob.run("photos", "ft", masks="masks", client=client))["a.png"]
    assert not saljob.run("photos", "ft", masks="masks", masks_on="stored", client=client)["failures"]


def test_logits_stop_until_they_are_called_so(client, tmp_path):
    logits = (blobs(0, SHAPE) - 128.0) / 12
    put(tmp_path / "masks/a.png", TRUTHS[0])
    put(tmp_path / "logits/a.npy", npy(logits))
    put(tmp_path / "logits-too/a.npy", npy(expit(logits)))
    with pytest.raises(saljob.SaljobError, match=r"a\.npy.*--logits"):
        saljob.evaluate("logits", "masks", client=client)
    one, other = saljob.evaluate(["logits", "logits-too"], "masks", logits=True, client=client)[
        "methods"
    ].values()
    assert one["scores"] == pytest.approx(other["scores"], abs=1e-4)


def test_a_larger_map_is_resized_bilinearly(client, tmp_path):
    large = put(tmp_path / "maps/a.png", np.random.default_rng(0).integers(0, 256, (1024, 1024), np.uint8))
    put(tmp_path / "masks/a.png", TRUTHS[0])
    expected = Tally.of(score(cv2.resize(pixels(large), SHAPE[::-1]), Truth(TRUTHS[0]))).scores()
    assert saljob.evaluate("maps", "masks", client=client)["methods"]["maps"]["scores"] == expected
