"""The curves and bars, as vector figures."""

import io
import threading
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saliency_lib.arrays import Floats
from saliency_lib.metrics import Tally
from saljob.summary import counted

# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes tell further methods apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_DASHES = ("-", "--", ":", "-.")
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a method's name is text, dollar signs and all
    "pdf.fonttype": 42,
    "svg.hashsalt": "saljob",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
}
_SIZE = (4.6, 3.6)
_NAME_LENGTH = 28

_drawing = threading.Lock()


def colour_of(method: int) -> str:
    return _COLOURS[method % len(_COLOURS)]


def draw_figures(tallies: Mapping[str, Tally]) -> dict[str, bytes]:
    """Each figure as SVG and PDF, by file name."""
    names = [label if len(label) <= _NAME_LENGTH else f"…{label[-_NAME_LENGTH:]}" for label in tallies]
    curves = [tally.curves() for tally in tallies.values()]
    roc = [(np.append(c["false_positive_rate"], 0), np.append(c["recall"], 0)) for c in curves]
    files = {}
    # Both settings are global, so threads take turns. The warnings are of glyphs that the font lacks.
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figures = {
            "pr_curves": _lines(
                names, [(c["recall"], c["precision"]) for c in curves], "Recall", "Precision", 1
            ),
            "f_curves": _lines(
                names, [(np.arange(256.0), c["f"]) for c in curves], "Threshold", "F-measure", 255
            ),
            "roc_curves": _lines(names, roc, "False positive rate", "True positive rate", 1),
            "bars": _bars(names, [tally.scores() for tally in tallies.values()]),
        }
        for name, figure in figures.items():
            figure.text(0.97, 0.985, counted(next(iter(tallies.values())).images), ha="right", va="top", size=8)
            for kind in ("svg", "pdf"):
                figure.savefig(file := io.BytesIO(), format=kind)
                files[f"{name}.{kind}"] = file.getvalue()
    return files


def _axes(bottom: float = 0.13) -> tuple[Figure, Axes]:
    figure = Figure(_SIZE)
    return figure, figure.add_axes((0.12, bottom, 0.85, 0.94 - bottom), ylim=(0, 1.005))


def _lines(
    names: list[str], curves: list[tuple[Floats, Floats]], x_title: str, y_title: str, x_end: int
) -> Figure:
    figure, axes = _axes()
    lines = [
        axes.plot(
            x, y, color=colour_of(m), linestyle=_DASHES[m // len(_COLOURS) % len(_DASHES)], linewidth=1.4
        )[0]
        for m, (x, y) in enumerate(curves)
    ]
    axes.set(xlabel=x_title, ylabel=y_title, xlim=(0, x_end))
    axes.grid()
    axes.legend(lines, names, loc="lower center", ncols=1 + len(names) // 6, fontsize=8, edgecolor="none")
    return figure


def _bars(names: list[str], scores: list[dict[str, float]]) -> Figure:
    crowded = sum(map(len, names)) > 36
    figure, axes = _axes(min(0.45, 0.08 + 0.014 * max(map(len, names))) if crowded else 0.13)
    places = np.arange(len(names))
    kinds = {"adaptive_precision": "Precision", "adaptive_recall": "Recall", "adaptive_f": "F-measure"}
    for k, ((score, title), colour) in enumerate(zip(kinds.items(), ("#a6c8e0", "#5b9bc8", "#0b4f82"))):
        axes.bar(places + 0.27 * (k - 1), [method[score] for method in scores], 0.27, color=colour, label=title)
    axes.set_xticks(places, names, rotation=40 if crowded else 0, ha="right" if crowded else "center")
    axes.set(ylim=(0, 1.1), ylabel="At the adaptive threshold")
    axes.grid(axis="y")
    axes.legend(loc="upper center", ncols=3, fontsize=8, frameon=False, borderaxespad=0)
    return figure
