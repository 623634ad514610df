"""Scores for a training loop, from what that has at hand: batches, tensors, and maps of another size."""

from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from saliency_lib.arrays import Bytes, as_array, bilinear, to_bytes
from saliency_lib.metrics.image import score
from saliency_lib.metrics.registry import USUAL, checked
from saliency_lib.metrics.tally import Tally
from saliency_lib.metrics.truth import Truth

_ROUNDING = 1e-3
_LAST_CLASS = 20


class Evaluator:
    """Scores maps in memory: by the named scores, or else all the cheap ones. Two evaluators add with `+`."""

    def __init__(self, scores: str | Iterable[str] | None = None) -> None:
        self._names = tuple(checked(scores)) or USUAL
        self.reset()

    def update(self, maps: ArrayLike, masks: ArrayLike) -> None:
        """Add one map and its mask, or a batch of each: arrays, tensors, or lists of them.

        Maps are probabilities or uint8, of any size. Masks are boolean, 0 and 1, soft in [0, 1], or uint8.
        Axes of length 1 do not matter. A batch with a bad value adds nothing.
        """
        maps, masks = _planes_in(maps, "maps"), _planes_in(masks, "masks")
        if len(maps) != len(masks):
            raise ValueError(f"got {len(maps)} maps for {len(masks)} masks")
        batch = Tally()
        for number, (saliency, mask) in enumerate(zip(maps, masks)):
            truth = Truth.of_alpha(_alpha_of(mask, f"mask {number}"))
            levels = _levels_of(saliency, f"map {number}", "; if they are logits, apply a sigmoid")
            batch += Tally.of(score(bilinear(levels, mask.shape), truth, self._names))
        self._tally += batch

    def compute(self) -> dict[str, float]:
        if not self._tally.images:
            raise ValueError("there is nothing to score yet; call update(maps, masks) first")
        return self._tally.scores()

    def reset(self) -> None:
        self._tally = Tally()

    def __add__(self, other: Evaluator) -> Evaluator:
        if self._names != other._names:
            raise ValueError(f"cannot add an evaluator of {other._names} to one of {self._names}")
        total = copy(self)
        total._tally += other._tally
        return total

    def __radd__(self, other: int) -> Evaluator:
        return copy(self) if other == 0 else NotImplemented  # so that `sum` works


def _planes_in(given: ArrayLike, called: str) -> list[NDArray[Any]]:
    if isinstance(given, list | tuple):
        return [plane for each in given for plane in _planes_in(each, called)]
    values = original = as_array(given)
    if values.ndim == 4 and values.shape[1] == 1:
        values = values[:, 0]
    elif values.ndim > 2 and values.shape[-1] == 1:
        values = values[..., 0]
    is_colour = values.ndim == 3 and values.shape[2] == 3 < min(values.shape[:2])
    if values.ndim not in (2, 3) or is_colour or 0 in values.shape[-2:] or values.dtype.kind not in "buif":
        raise ValueError(
            f"expected {called} as numbers of shape (H, W), (N, H, W) or (N, 1, H, W), "
            f"got {original.dtype} of shape {original.shape}"
        )
    return list(values) if values.ndim == 3 else [values]


def _levels_of(plane: NDArray[Any], called: str, advice: str = "") -> Bytes:
    low, high = plane.min(), plane.max()
    if plane.dtype.kind in "ui" and low >= 0 and 1 < high <= 255:
        return np.ascontiguousarray(plane, np.uint8)
    if not -_ROUNDING <= low <= high <= 1 + _ROUNDING:
        found = "holds NaN" if np.isnan(low) else f"has values from {low:g} to {high:g}, outside [0, 1]{advice}"
        raise ValueError(f"{called} {found}")
    return to_bytes(np.ascontiguousarray(plane, np.float32))


def _alpha_of(mask: NDArray[Any], called: str) -> Bytes:
    if mask.dtype.kind in "ui" and (top := mask.max()) > 1:
        has_class = top <= 128 or np.any((mask > 0) & (mask <= _LAST_CLASS))
        # A soft mask has such values too, among many others.
        if has_class and (len(values := np.unique(mask).tolist()) <= _LAST_CLASS or top <= 128):
            raise ValueError(f"{called} holds the labels {values[:12]}; say which are object, as in mask == 1")
    return _levels_of(mask, called)
