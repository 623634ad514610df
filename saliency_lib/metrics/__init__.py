"""Scores of saliency maps against ground-truth masks, by the conventions of PySODMetrics.

>>> evaluator = Evaluator(["max_f", "mae", "hce"])
>>> for maps, masks in batches:
...     evaluator.update(maps, masks)
>>> evaluator.compute()["max_f"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saliency_lib.metrics.registry import SCORES

if TYPE_CHECKING:
    from saliency_lib.metrics.evaluator import Evaluator
    from saliency_lib.metrics.image import ImageScores, score
    from saliency_lib.metrics.tally import Tally
    from saliency_lib.metrics.truth import Truth

__all__ = ["SCORES", "Evaluator", "ImageScores", "Tally", "Truth", "score"]

# Imported on first use, so that naming the scores does not wait for Numba.
_HOMES = {
    "Evaluator": "evaluator",
    "ImageScores": "image",
    "score": "image",
    "Tally": "tally",
    "Truth": "truth",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
