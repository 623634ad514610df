"""The chosen scores of one map."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from saliency_lib.arrays import Floats, to_bytes
from saliency_lib.metrics.pair import Pair
from saliency_lib.metrics.registry import CURVES, SCORES, USUAL
from saliency_lib.metrics.truth import Truth


class Chosen(NamedTuple):
    """Scores by name, with what is measured of each image for them."""

    names: tuple[str, ...]
    scalars: tuple[str, ...]  # those that are means
    curves: tuple[str, ...]


class ImageScores(NamedTuple):
    chosen: Chosen
    scalars: Floats  # with NaN for a score that this image does not have
    curves: Floats  # (curves, 256), by threshold


@cache
def chosen_of(names: tuple[str, ...]) -> Chosen:
    needed = {curve for name in names for curve in SCORES[name].curves} | (
        {"false_positive_rate"} if "auc" in names else set()
    )
    return Chosen(
        names, tuple(name for name in names if SCORES[name].of), tuple(c for c in CURVES if c in needed)
    )


def score(saliency: NDArray[Any], truth: Truth, names: tuple[str, ...] = USUAL) -> ImageScores:
    """Score an (H, W) map: uint8, or floats in [0, 1], which are rounded to that as a store does."""
    if saliency.dtype.kind == "f" and 0 <= saliency.min() <= saliency.max() <= 1:
        saliency = to_bytes(saliency.astype(np.float32, copy=False))
    if saliency.dtype != np.uint8 or saliency.shape != truth.mask.shape:
        raise ValueError(
            f"expected a {truth.mask.shape} map, uint8 or in [0, 1], got {saliency.shape} {saliency.dtype}"
        )
    pair, chosen = Pair(saliency, truth), chosen_of(tuple(names))
    scalars = [of(pair) for name in chosen.scalars if (of := SCORES[name].of)]
    curves = np.array([CURVES[name](pair) for name in chosen.curves]).reshape(-1, 256)
    return ImageScores(chosen, np.array(scalars, float), curves)
