"""Every score, as one entry. Nothing heavy is imported here, so that naming them is instant."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from saliency_lib.metrics.pair import Pair

type Measure = Callable[[Pair], Any]


def _from(module: str, function: str) -> Measure:
    return lambda pair: getattr(import_module(f"saliency_lib.metrics.{module}"), function)(pair)


def _f(precision: Any, recall: Any) -> Any:
    return import_module("saliency_lib.metrics.confusion").f_measure(precision, recall)


_BOUNDARY_IOU = _from("boundary", "boundary_iou")
# Each gives 256 values, by threshold.
CURVES: dict[str, Measure] = {
    "precision": lambda pair: pair.precision[:256],
    "recall": lambda pair: pair.recall[:256],
    "f": lambda pair: pair.f[:256],
    "e": lambda pair: pair.e[:256],
    "false_positive_rate": lambda pair: pair.counts.false_positive_rate()[:256],
    "dice": lambda pair: pair.dice[:256],
    "iou": lambda pair: pair.iou[:256],
    "boundary_iou": lambda pair: pair.once(_BOUNDARY_IOU),
}
ADAPTIVE, AT_A_HALF = 256, 257  # the thresholds that follow the fixed ones


@dataclass(frozen=True)
class Score:
    """A mean over images of `of(pair)`; or else the best of `combined(*mean_curves)`, for those `curves`."""

    name: str
    title: str
    symbol: str  # in LaTeX
    of: Measure | None = None  # it gives NaN for an image that has no such score, which is then left out
    curves: tuple[str, ...] = ()
    combined: Callable[..., Any] = lambda curve: curve
    lower_is_better: bool = False
    is_named_only: bool = False  # since it is dear, or means something only for some masks
    is_headline: bool = False
    is_count: bool = False  # and so not between -1 and 1
    decimals: int | None = None  # if not the table's
    without_images: float = 0.0  # if all are left out


SCORES = {
    score.name: score
    for score in (
        Score(
            "max_f_pr",
            "Max F (PR)",
            r"$F_\beta^{\mathrm{PR}}$",
            None,
            ("precision", "recall"),
            _f,
            is_headline=True,
        ),
        Score("max_f", "Max F", r"$F_\beta^{\max}$", curves=("f",), is_headline=True),
        Score(
            "adaptive_f", "Adaptive F", r"$F_\beta^{\mathrm{adp}}$", lambda p: p.f[ADAPTIVE], is_headline=True
        ),
        Score("weighted_f", "Weighted F", r"$F_\beta^w$", _from("weighted", "weighted_f"), is_headline=True),
        Score("s_measure", "S-measure", r"$S_\alpha$", _from("structure", "s_measure"), is_headline=True),
        Score("max_e", "Max E", r"$E_\phi^{\max}$", curves=("e",), is_headline=True),
        Score("mae", "MAE", r"$\mathcal{M}$", lambda p: p.mae, lower_is_better=True, is_headline=True),
        Score("auc", "AUC", "AUC", lambda p: p.auc, is_headline=True, without_images=0.5),
        Score("adaptive_precision", "Precision", "$P$", lambda p: p.precision[ADAPTIVE]),
        Score("adaptive_recall", "Recall", "$R$", lambda p: p.recall[ADAPTIVE]),
        Score("mcc", "MCC", "MCC", lambda p: p.counts.mcc()[ADAPTIVE]),
        Score("iou", "IoU", "IoU", lambda p: p.iou[ADAPTIVE]),
        Score("mean_f", "Mean F", r"$F_\beta^m$", lambda p: p.f[:256].sum() / 256),
        Score("mean_e", "Mean E", r"$E_\phi^m$", lambda p: p.e[:256].sum() / 256),
        Score("adaptive_e", "Adaptive E", r"$E_\phi^{\mathrm{adp}}$", lambda p: p.e[ADAPTIVE]),
        Score("max_dice", "Max Dice", r"Dice$^{\max}$", curves=("dice",)),
        Score("mean_dice", "Mean Dice", "Dice$^m$", lambda p: p.dice[:256].sum() / 256),
        Score("max_iou", "Max IoU", r"IoU$^{\max}$", curves=("iou",)),
        Score("mean_iou", "Mean IoU", "IoU$^m$", lambda p: p.iou[:256].sum() / 256),
        Score("ber", "BER", "BER", lambda p: p.counts.balanced_error_rate()[AT_A_HALF], lower_is_better=True),
        Score("mba", "mBA", "mBA", _from("boundary", "mean_boundary_accuracy"), is_named_only=True),
        Score("boundary_iou", "Boundary IoU", r"BIoU$^{\max}$", curves=("boundary_iou",), is_named_only=True),
        Score(
            "mean_boundary_iou",
            "Mean boundary IoU",
            "BIoU$^m$",
            lambda p: p.once(_BOUNDARY_IOU).mean(),
            is_named_only=True,
        ),
        Score(
            "multiscale_iou", "Multiscale IoU", "MSIoU", _from("boundary", "multiscale_iou"), is_named_only=True
        ),
        Score(
            "hce",
            "HCE",
            r"HCE$_\gamma$",
            _from("correction", "human_correction_effort"),
            lower_is_better=True,
            is_named_only=True,
            is_count=True,
            decimals=0,
        ),
        Score(
            "sad",
            "SAD",
            "SAD",
            _from("matting", "sad"),
            lower_is_better=True,
            is_named_only=True,
            is_count=True,
            decimals=2,
        ),
        Score(
            "mse", "MSE", "MSE", _from("matting", "mse"), lower_is_better=True, is_named_only=True, decimals=4
        ),
    )
}
USUAL = tuple(name for name, score in SCORES.items() if not score.is_named_only)


def checked(names: str | Iterable[str] | None) -> list[str]:
    """Raise ValueError for a name that is no score's. Each may itself be several, with commas."""
    given = [names] if isinstance(names, str) else names or []
    chosen = list(dict.fromkeys(name.strip() for each in given for name in each.split(",")))
    if unknown := [name for name in chosen if name not in SCORES]:
        raise ValueError(f"unknown score {unknown[0]!r}; choose from {', '.join(SCORES)}")
    return chosen
