"""How sure a score is, and whether a method really differs from the best."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from saliency_lib.metrics import SCORES
from saljob.report.findings import Findings

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float | None  # half the 95% confidence interval; None with too few images
    is_best: bool
    p_value: float | None  # of the two-sided paired test against the best

    @property
    def ties_with_best(self) -> bool:
        return not self.is_best and (self.p_value is None or self.p_value >= SIGNIFICANCE)


def estimates(findings: Findings) -> dict[str, dict[str, Estimate]]:
    """Estimate each score with its interval, by method and score."""
    methods = findings.summary["methods"]
    table: dict[str, dict[str, Estimate]] = {label: {} for label in methods}
    for score, samples in _samples(findings).items():
        values = [method["scores"][score] for method in methods.values()]
        best = min(values) if SCORES[score].lower_is_better else max(values)
        for m, label in enumerate(methods):
            p_value = (
                None
                if values[m] == best
                else paired_p(samples[:, m] - samples[:, values.index(best)], values[m] - best)
            )
            table[label][score] = Estimate(values[m], margin(samples[:, m]), values[m] == best, p_value)
    return table


def margin(samples: NDArray[np.float64]) -> float | None:
    if len(samples) < 2:
        return None
    return float(stdtrit(len(samples) - 1, 1 - SIGNIFICANCE / 2) * _standard_error(samples))


def paired_p(differences: NDArray[np.float64], difference: float) -> float | None:
    if len(differences) < 2:
        return None
    return float(2 * stdtr(len(differences) - 1, -abs(difference) / max(_standard_error(differences), 1e-12)))


def _standard_error(samples: NDArray[np.float64]) -> float:
    return float(samples.std(ddof=1) / np.sqrt(len(samples)))


def _samples(findings: Findings) -> dict[str, NDArray[np.float64]]:
    """Give each score's (samples, methods) values, whose spread is its standard error.

    For a mean they are the images' own scores. The maximum of a mean curve has none, so it gets the
    jackknife's pseudo-values, from leaving out one group of images at a time.
    """
    labels = list(findings.summary["methods"])
    totals = {label: findings.scores.total(label) for label in labels}
    left_out = [
        [(totals[label] - group).scores() for group in findings.scores.parts(label)] for label in labels
    ]
    samples = {}
    for score in findings.summary["methods"][labels[0]]["scores"]:
        if score in findings.scalars:
            values = findings.per_image[1][:, :, findings.scalars.index(score)]
            samples[score] = values[~np.isnan(values[:, 0])]
        else:
            without = np.array([[scores.get(score, 0) for scores in method] for method in left_out]).T
            samples[score] = (1 - len(without)) * without
    return samples
