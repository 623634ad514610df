"""The scores against scikit-learn, their papers' definitions pixel by pixel, and known answers."""

import random

import numpy as np
import pytest
from scipy import ndimage
from sklearn import metrics

from saliency_lib.metrics import Tally, Truth, score
from tests.scenes import blobs


def case(seed):
    shape = (40 + seed, 190 - 3 * seed)
    mask = blobs(seed, shape) > 150
    return (30 + 0.5 * blobs(seed + 99, shape) + 60 * mask).astype(np.uint8), mask


def scores(saliency, mask):
    return Tally.of(score(saliency, Truth(mask))).scores()


def e_measure(found, mask):
    a, b = found - found.mean(), mask - mask.mean()
    return ((2 * a * b / (a**2 + b**2) + 1) ** 2 / 4).sum() / (mask.size - 1)


def s_measure(value, mask):
    def similarity(x):
        return x.size * 2 * x.mean() / (x.mean() ** 2 + 1 + x.std(ddof=1))

    def ssim(x, y):
        (xx, xy), (_, yy) = np.cov(x.ravel(), y.ravel())
        return x.size * 4 * x.mean() * y.mean() * xy / ((x.mean() ** 2 + y.mean() ** 2) * (xx + yy))

    row, column = np.argwhere(mask).mean(axis=0).round().astype(int) + 1
    quadrants = [(r, c) for r in (np.s_[:row], np.s_[row:]) for c in (np.s_[:column], np.s_[column:])]
    regions = sum(ssim(value[quadrant], mask[quadrant]) for quadrant in quadrants)
    return (similarity(value[mask]) + similarity(1 - value[~mask]) + regions) / (2 * mask.size)


def weighted_f(value, mask):
    distance, nearest = ndimage.distance_transform_edt(~mask, return_indices=True)
    error = abs(value - mask)
    blurred = ndimage.gaussian_filter(error[tuple(nearest)], 5, radius=3, mode="constant")
    error = np.where(mask, np.minimum(error, blurred), error * (2 - 0.5 ** (distance / 5)))
    hits = mask.sum() - error[mask].sum()
    precision, recall = hits / (hits + error[~mask].sum()), hits / mask.sum()
    return 2 * precision * recall / (precision + recall)


@pytest.mark.parametrize("seed", range(12))
def test_every_score_of_one_image(seed):
    saliency, mask = case(seed)
    value = saliency / 255
    value = (value - value.min()) / np.ptp(value)
    found, truth = (value >= min(2 * value.mean(), 1)), mask.ravel()
    levels = [(value * 255).astype(np.uint8) >= level for level in range(256)]
    f = [1.3 * (each & mask).sum() / (0.3 * mask.sum() + each.sum()) for each in levels]
    e = [e_measure(each, mask) for each in levels]
    assert scores(saliency, mask) == pytest.approx(
        {
            "max_dice": max(dice := [2 * (each & mask).sum() / (each.sum() + mask.sum()) for each in levels]),
            "mean_dice": np.mean(dice),
            "max_iou": max(iou := [(each & mask).sum() / (each | mask).sum() for each in levels]),
            "mean_iou": np.mean(iou),
            "ber": 1 - metrics.balanced_accuracy_score(truth, value.ravel() > 0.5),
            "max_f_pr": max(f),
            "max_f": max(f),
            "mean_f": np.mean(f),
            "adaptive_f": metrics.fbeta_score(truth, found.ravel(), beta=0.3**0.5),
            "adaptive_precision": metrics.precision_score(truth, found.ravel()),
            "adaptive_recall": metrics.recall_score(truth, found.ravel()),
            "mcc": metrics.matthews_corrcoef(truth, found.ravel()),
            "iou": metrics.jaccard_score(truth, found.ravel()),
            "mae": abs(value - mask).mean(),
            "auc": metrics.roc_auc_score(truth, value.ravel()),
            "s_measure": s_measure(value, mask),
            "max_e": max(e),
            "mean_e": np.mean(e),
            "adaptive_e": e_measure(found, mask),
            "weighted_f": weighted_f(value, mask),
        },
        abs=1e-6,
    )


def test_max_f_pr_averages_before_it_combines():
    mask = np.arange(10)[None] < 4
    maps = [np.uint8([[255, 0, 0, 0, 0, 0, 0, 0, 0, 0]]), np.uint8([[255] * 8 + [0] * 2])]
    found = sum((Tally.of(score(saliency, Truth(mask))) for saliency in maps), Tally()).scores()
    assert found["max_f_pr"] == pytest.approx(1.3 * 0.75 * 0.625 / (0.3 * 0.75 + 0.625))
    assert found["max_f"] == pytest.approx((1.3 * 0.25 / 0.55 + 1.3 * 0.5 / 1.15) / 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (20, 30)])
def test_scores_are_never_nan(shape):
    corner, last_column = np.zeros(shape, bool), np.zeros(shape, bool)
    corner[0, 0] = last_column[:, -1] = True
    for mask in (corner, ~corner, last_column, corner & False, corner | True):
        for saliency in (np.zeros(shape), np.full(shape, 77), np.full(shape, 255), mask * 255, ~mask * 255):
            assert np.isfinite(list(scores(saliency.astype(np.uint8), mask).values())).all()


def test_a_perfect_map():
    _, mask = case(0)
    found = scores(mask.astype(np.uint8) * 255, mask)
    assert [found[name] for name in ("max_f", "mcc", "auc", "s_measure", "weighted_f", "mae")] == pytest.approx(
        [1, 1, 1, 1, 1, 0]
    )


def test_an_empty_mask_counts_with_f_0_but_not_in_auc():
    saliency, mask = case(0)
    alone = Tally.of(score(saliency, Truth(mask)))
    both = (alone + Tally.of(score(saliency, Truth(mask & False)))).scores()
    assert both["auc"] == alone.scores()["auc"]
    assert both["max_f"] == pytest.approx(alone.scores()["max_f"] / 2)


def test_scores_do_not_depend_on_where_arrays_lie_in_memory():
    clutter = []
    for saliency, mask in map(case, range(12)):
        expected = score(saliency, Truth(mask)).scalars
        for size in (1000, 7777, 30_016, 50_001):
            clutter.append(np.empty(size, np.uint8))
            assert np.array_equal(score(saliency, Truth(mask)).scalars, expected)


def test_tallies_are_exactly_the_same_in_any_order():
    tallies = [Tally.of(score(saliency, Truth(mask))) for saliency, mask in map(case, range(12))]
    expected = sum(tallies, Tally()).scores()
    random.Random(0).shuffle(tallies)
    assert (sum(tallies[:5], Tally()) + sum(tallies[5:], Tally())).scores() == expected
