"""The report's curves and bars, each with a panel per data set."""

import textwrap
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from saliency_lib.arrays import Floats
from saliency_lib.metrics import SCORES
from saljob.report.findings import Findings
from saljob.report.style import Style, inches_of, saved, styled
from saljob.report.sweeps import sweeps
from saljob.summary import counted

type Sets = Mapping[str, Findings]
type Curves = dict[str, Floats]

_CURVES: dict[str, tuple[str, str, Callable[[Curves], tuple[Floats, Floats]]]] = {
    "pr_curves": ("Recall", "Precision", lambda c: (c["recall"], c["precision"])),
    "f_curves": ("Threshold", "F-measure", lambda c: (np.arange(256.0), c["f"])),
    "e_curves": ("Threshold", "E-measure", lambda c: (np.arange(256.0), c["e"])),
    "roc_curves": (
        "False positive rate",
        "True positive rate",
        lambda c: (c["false_positive_rate"], c["recall"]),
    ),
}
_BARS = {
    "adaptive_precision": "#a6c8e0",
    "adaptive_recall": "#5b9bc8",
    "adaptive_f": "#0b4f82",
    "mcc": "#a05cb5",
}


def score_figures(sets: Sets, style: Style, scores: Sequence[str]) -> dict[str, bytes]:
    """Draw each as SVG and PDF, by file name. `scores` are those that sweeps plot."""
    with styled():
        figures = {name: _curves(sets, style, *parts) for name, parts in _CURVES.items()}
        figures |= {"bars": _adaptive_bars(sets, style), "mae_auc_bars": _mae_and_auc_bars(sets, style)}
        if swept := sweeps(sets, style, scores):
            figures["sweeps"] = swept
        return {file: data for name, figure in figures.items() for file, data in saved(figure, name).items()}


def _title(name: str, findings: Findings) -> str:
    images = counted(len(findings.scores.numbers))
    return textwrap.fill(f"{name}, {images}" if name else images, 26)


def _curves(
    sets: Sets, style: Style, x_title: str, y_title: str, points: Callable[[Curves], tuple[Floats, Floats]]
) -> Figure:
    (figure, panels), lines = style.panels(len(sets)), {}
    for axes, (name, findings) in zip(panels, sets.items()):
        curves = {maps.label: points(findings.scores.total(maps.label).curves()) for maps in findings.maps}
        for label, curve in curves.items():
            (lines[label],) = axes.plot(*curve, **style.line(label))
        # At the lowest thresholds all is object, and at the highest often nothing: the axes leave those out.
        x, y = (np.concatenate([curve[axis][3:-3] for curve in curves.values()]) for axis in (0, 1))
        axes.set(title=_title(name, findings), xlabel=x_title, ylabel=y_title, ylim=_fitted(y))
        axes.set_xlim((0, 255) if x_title == "Threshold" else _fitted(x))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.grid()
    style.legend(figure, {label: lines[label] for label in style.labels if label in lines})
    return figure


def _fitted(values: Floats) -> tuple[float, float]:
    margin = max(0.03 * float(np.ptp(values)), 0.005)
    return float(values.min()) - margin, float(values.max()) + margin


def _adaptive_bars(sets: Sets, style: Style) -> Figure:
    """Draw W2MS's Fig. 6: the scores at the adaptive threshold, sorted by MCC."""
    figure, panels = style.panels(len(sets), min(2, len(sets)), _room_for_names(style))
    for axes, (name, findings) in zip(panels, sets.items()):
        scores = {label: method["scores"] for label, method in findings.summary["methods"].items()}
        labels = sorted(scores, key=lambda label: -scores[label]["mcc"])
        bars = {
            SCORES[score].title: axes.bar(
                np.arange(len(labels)) + 0.21 * (k - 1.5),
                [scores[label][score] for label in labels],
                0.21,
                color=colour,
            )
            for k, (score, colour) in enumerate(_BARS.items())
        }
        axes.set(
            title=_title(name, findings),
            ylabel="At the adaptive threshold",
            ylim=(min(0, axes.get_ylim()[0]), 1),
        )
        _name_the_bars(axes, labels, style)
    style.legend(figure, bars)
    return figure


def _mae_and_auc_bars(sets: Sets, style: Style) -> Figure:
    """Draw the last two columns of DSP's Fig. 7."""
    figure, panels = style.panels(2 * len(sets), 2, _room_for_names(style) - 0.7)
    for axes, (name, score) in zip(panels, ((name, score) for name in sets for score in ("mae", "auc"))):
        values = {label: method["scores"][score] for label, method in sets[name].summary["methods"].items()}
        axes.bar(
            range(len(values)),
            list(values.values()),
            0.7,
            color=[style.line(label)["color"] for label in values],
        )
        axes.set(title=_title(name, sets[name]), ylabel=SCORES[score].title)
        if score == "auc":  # chance is at a half
            axes.set_ylim(min(0.5, *values.values()), 1)
        _name_the_bars(axes, list(values), style)
    return figure


def _room_for_names(style: Style) -> float:
    return 0.7 * max(inches_of(style.short_name(label)) for label in style.labels)


def _name_the_bars(axes: Axes, labels: list[str], style: Style) -> None:
    names, figure = [style.short_name(label) for label in labels], axes.get_figure(root=True)
    assert figure
    room = (figure.get_figwidth() / axes.get_gridspec().ncols - 0.5) / len(names)  # type: ignore[union-attr]
    angle = (
        0
        if max(map(inches_of, names)) < 0.9 * room
        else 45
        if room > 0.17 and max(map(len, names)) < 14
        else 90
    )
    slanted = {"ha": "right", "rotation_mode": "anchor"} if angle == 45 else {}
    axes.set_xticks(range(len(names)), names, rotation=angle, **slanted)  # type: ignore[arg-type]
    for text, label in zip(axes.get_xticklabels(), labels):
        text.set_fontweight("bold" if label == style.ours else "normal")
    axes.grid(axis="y")
