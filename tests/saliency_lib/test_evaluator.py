"""The boundary and matting scores against their definitions, and `Evaluator`."""

import cv2
import numpy as np
import pytest
import torch
from scipy import ndimage

from benchmarks import definitions
from saliency_lib.metrics import SCORES, Evaluator
from tests.scenes import blobs


def case(seed, shape=None):
    shape = shape or tuple(np.random.default_rng(seed).integers(20, 900, 2).tolist())
    soft = blobs(seed, shape)
    return np.clip(3.0 * soft - 350 + blobs(seed + 99, shape) / 2, 0, 255).astype(np.uint8), soft


def scores(names, *batches):
    evaluator = Evaluator(names)
    for batch in batches:
        evaluator.update(*batch)
    return evaluator.compute()


def multiscale_iou(found, true):
    def cells(mask, side):
        edges = np.hypot(*(ndimage.sobel(mask * 1.0, axis, mode="constant") for axis in (0, 1))) > 0
        return {tuple(place) for place in (np.subtract(mask.shape, 1) - np.argwhere(edges)) // side}

    sides = 2 ** np.arange(10)  # the reference counts in half floats
    ratios = [
        (len(cells(found, side) & cells(true, side)) + 1) / float(np.float16(len(cells(true, side))) + 1)
        for side in sides
    ]
    return np.trapezoid(ratios, dx=1 / 9)


@pytest.mark.parametrize("seed", range(10))
def test_scores_against_their_definitions(seed):
    pair = case(seed)
    curve = definitions.boundary_iou(*pair)
    expected = {name: getattr(definitions, name)(*pair) for name in ("mba", "sad", "mse")}
    expected |= {"boundary_iou": curve.max(), "mean_boundary_iou": curve.mean()}
    expected["multiscale_iou"] = multiscale_iou(pair[0] - pair[0].min() > np.ptp(pair[0]) / 2, pair[1] > 128)
    assert scores(expected, pair) == pytest.approx(expected, abs=1e-6)


def test_hce_counts_clicks():
    mask = cv2.rectangle(np.zeros((300, 400), np.uint8), (50, 50), (250, 250), 255, -1)

    def hce(*rectangles):
        saliency = mask.copy()
        for rectangle in rectangles:
            cv2.rectangle(saliency, *rectangle, -1)
        return scores("hce", (saliency, mask))["hce"]

    assert hce() == hce(((48, 48), (252, 252), 255)) == 0  # within the tolerance
    assert hce(((300, 20), (340, 60), 255), ((100, 70), (140, 90), 0)) == 2  # a stray region, and a hole
    assert hce(((250, 100), (350, 200), 255)) == 2  # the two ends of a straight cut


def test_what_a_training_loop_has():
    maps, masks = (np.array(each) for each in zip(*(case(seed, (40, 60)) for seed in range(4))))
    masks = masks > 128
    expected = scores(None, *zip(maps, masks))
    tensors = torch.tensor(maps / 255, requires_grad=True)[:, None], torch.tensor(masks)[:, None]
    for batches in ([(maps, masks)], [tensors], zip(*tensors), [(list(maps), list(masks * 1.0))]):
        assert scores(None, *batches) == expected
    small = maps[:, ::2, ::2]
    assert scores(["mae"], (small, masks)) == scores(
        "mae", ([cv2.resize(each, (60, 40)) for each in small], masks)
    )
    assert scores("mae", (tensors[0].bfloat16(), masks * np.uint8(255))) == pytest.approx(
        {"mae": expected["mae"]}, abs=1e-3
    )

    halves = [Evaluator(), Evaluator()]
    for half, part in zip(halves, (slice(1), slice(1, 4))):
        half.update(maps[part], masks[part])
    assert (halves[0] + halves[1]).compute() == sum(halves).compute() == expected != halves[0].compute()


@pytest.mark.parametrize("mask", [np.zeros((9, 9), bool), np.ones((9, 9), bool), np.ones((1, 1), bool)])
def test_no_score_is_nan(mask):
    for saliency in (mask, ~mask, blobs(0, mask.shape)):
        assert np.isfinite(list(scores(SCORES, (saliency, mask)).values())).all()


@pytest.mark.parametrize(
    ("maps", "masks", "words"),
    [
        (np.linspace(-7, 9, 81).reshape(9, 9), np.eye(9), "map 0 has values from -7 to 9.*sigmoid"),
        (np.full((9, 9), np.nan), np.eye(9), "NaN"),
        (np.eye(9), 2 * np.eye(9, dtype=int), r"labels \[0, 2\]"),
        (np.zeros((2, 9, 9)), np.eye(9), "2 maps for 1 masks"),
        (np.zeros((2, 3, 9, 9)), np.eye(9), r"\(2, 3, 9, 9\)"),
    ],
)
def test_errors_name_the_bad_values(maps, masks, words):
    with pytest.raises(ValueError, match=words):
        Evaluator().update(maps, masks)
