"""Scores of saliency maps against ground-truth masks, by the conventions of PySODMetrics.

>>> tally = Tally()
>>> for saliency, mask in pairs:
...     tally += Tally.of(score(saliency, Truth(mask)))
>>> tally.scores()["max_f_pr"]
"""

from saliency_lib.metrics.image import ImageScores, score
from saliency_lib.metrics.tally import Tally
from saliency_lib.metrics.truth import Truth

__all__ = ["ImageScores", "Tally", "Truth", "score"]
