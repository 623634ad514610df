"""Scores of a binary prediction, each a small function of its four counts."""

from dataclasses import dataclass

import numpy as np

from saliency_lib.arrays import Floats

BETA_SQUARED = 0.3


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Divide, for scores that are 0 where both parts are."""
    return numerator / np.maximum(denominator, 1e-300)


def f_measure(precision: Floats, recall: Floats) -> Floats:
    return ratio((1 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)


@dataclass(frozen=True)
class Confusion:
    """Pixel counts at any number of thresholds."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    def precision(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp)

    def recall(self) -> Floats:
        return ratio(self.tp, self.tp + self.fn)

    def false_positive_rate(self) -> Floats:
        return ratio(self.fp, self.fp + self.tn)

    def iou(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp + self.fn)

    def balanced_error_rate(self) -> Floats:
        return 1 - (self.recall() + ratio(self.tn, self.tn + self.fp)) / 2

    def mcc(self) -> Floats:
        """Give the matthews correlation (W2MS Eq. 12)."""
        tp, fp, fn, tn = self.tp, self.fp, self.fn, self.tn
        return ratio(tp * tn - fp * fn, np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))

    def enhanced_alignment(self) -> Floats:
        """Give the E-measure (Fan et al. 2018), which its authors' code divides by one less than the pixels."""
        counts = np.array([self.tp, self.fp, self.fn, self.tn])
        pixels, true = counts[:, 0].sum(), self.tp[0] + self.fn[0]
        if true in (0, pixels):
            aligned = self.tp + self.tn
        else:
            prediction = np.array([[1], [1], [0], [0]]) - (self.tp + self.fp) / pixels
            truth = np.array([[1], [0], [1], [0]]) - true / pixels
            alignment = 2 * prediction * truth / (prediction**2 + truth**2)
            aligned = (counts * (alignment + 1) ** 2).sum(axis=0) / 4
        return aligned / max(pixels - 1, 1)
