"""The report's figures. A method has the same colour in all of them."""

import io
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saliency_lib.arrays import Bytes, Floats
from saljob.report.findings import Findings
from saljob.report.table import TITLES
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
_PANEL, _PANELS_A_ROW = (3.6, 3.1), 4
_NAME_LENGTH = 34
_CELL_INCHES, _CELL_DPI = 1.3, 200

type Curves = dict[str, Floats]
_CURVES: dict[str, tuple[str, str, Callable[[Curves], tuple[Floats, Floats]]]] = {
    "pr_curves": ("Recall", "Precision", lambda c: (c["recall"], c["precision"])),
    "f_curves": ("Threshold", "F-measure", lambda c: (np.arange(256.0), c["f"])),
    "roc_curves": (
        "False positive rate",
        "True positive rate",
        lambda c: (c["false_positive_rate"], c["recall"]),
    ),
}

_drawing = threading.Lock()


def colour_of(method: int) -> str:
    return _COLOURS[method % len(_COLOURS)]


def score_figures(sets: Mapping[str, Findings], labels: Sequence[str], score: str) -> dict[str, bytes]:
    """Each as SVG and PDF, by file name, with a panel per set. `score` is what sweeps are plotted against."""
    with _styled():
        figures = {name: _curves(sets, labels, *parts) for name, parts in _CURVES.items()}
        if len(sets) == 1:
            figures["bars"] = _bars(*sets.values())
        if sweeps := _sweeps(sets, score):
            figures["sweeps"] = sweeps
        return {
            f"{name}.{kind}": _saved(figure, kind)
            for name, figure in figures.items()
            for kind in ("svg", "pdf")
        }


def qualitative(titles: Sequence[str], rows: Sequence[Sequence[Bytes | None]]) -> dict[str, bytes]:
    """A row of pictures per image, under the columns' titles."""
    shapes = [next((each.shape for each in row if each is not None), (3, 4)) for row in rows]
    heights = [_CELL_INCHES * min(1.5, max(0.3, shape[0] / shape[1])) for shape in shapes]
    width, height, gap = _CELL_INCHES * len(titles), sum(heights) + 0.35, 0.015
    with _styled():
        figure = Figure((width, height), dpi=min(_CELL_DPI, 6000 / width))
        top = sum(heights)
        for column, title in enumerate(titles):
            wrapped = _short(title).replace("[", "\n[", 1) if len(title) > 16 else title
            figure.text(
                (column + 0.5) / len(titles),
                (top + 0.04) / height,
                wrapped,
                ha="center",
                size=8 if wrapped == title else 6,
            )
        for row, tall in zip(rows, heights):
            top -= tall
            for column, picture in enumerate(row):
                place = (column * _CELL_INCHES + gap) / width, (top + gap) / height
                axes = figure.add_axes((*place, (_CELL_INCHES - 2 * gap) / width, (tall - 2 * gap) / height))
                axes.set_axis_off()
                if picture is None:
                    axes.text(0.5, 0.5, "–", ha="center", va="center")
                else:
                    axes.imshow(picture, aspect="auto")
        return {f"qualitative.{kind}": _saved(figure, kind) for kind in ("png", "pdf")}


@contextmanager
def _styled() -> Iterator[None]:
    # Both settings are global, so threads take turns. The warnings are of glyphs that the font lacks.
    with _drawing, matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        yield


def _saved(figure: Figure, kind: str) -> bytes:
    figure.savefig(file := io.BytesIO(), format=kind)
    return file.getvalue()


def _short(label: str) -> str:
    return label if len(label) <= _NAME_LENGTH else f"…{label[-_NAME_LENGTH:]}"


def _style_of(method: int) -> dict[str, Any]:
    return {
        "color": colour_of(method),
        "linestyle": _DASHES[method // len(_COLOURS) % len(_DASHES)],
        "linewidth": 1.4,
    }


def _panels(
    titles: Sequence[str], legend: Sequence[str]
) -> tuple[Figure, list[Axes], Callable[[list[Any]], object]]:
    """With room below for a legend of these names, which the last result draws from their lines."""
    columns = min(len(titles), _PANELS_A_ROW)
    rows, width = -(-len(titles) // columns), max(4.6, columns * _PANEL[0])
    across = max(1, int(width / (0.55 + 0.06 * max(map(len, map(_short, legend))))))
    below = 0.1 + 0.17 * -(-len(legend) // across)
    figure = Figure((width, height := rows * _PANEL[1] + below))
    margins = {
        "left": 0.6 / width,
        "right": 1 - 0.15 / width,
        "top": 1 - 0.3 / height,
        "bottom": (below + 0.5) / height,
    }
    grid = figure.add_gridspec(rows, columns, wspace=0.25, hspace=0.35, **margins)
    panels = [figure.add_subplot(grid[i], title=title) for i, title in enumerate(titles)]
    for axes in panels:
        axes.grid()
    options: Any = {"loc": "lower center", "ncols": across, "fontsize": 8, "frameon": False}
    return figure, panels, lambda lines: figure.legend(lines, map(_short, legend), **options)


def _title(name: str, findings: Findings) -> str:
    images = counted(len(findings.scores.numbers))
    return f"{name}, {images}" if name else images


def _curves(
    sets: Mapping[str, Findings],
    labels: Sequence[str],
    x_title: str,
    y_title: str,
    points: Callable[[Curves], tuple[Floats, Floats]],
) -> Figure:
    shown = [label for label in labels if any(label in each.summary["methods"] for each in sets.values())]
    figure, panels, legend = _panels([_title(*each) for each in sets.items()], shown)
    lines = {}
    for axes, findings in zip(panels, sets.values()):
        curves = {maps.label: points(findings.scores.total(maps.label).curves()) for maps in findings.maps}
        for label, curve in curves.items():
            (lines[label],) = axes.plot(*curve, **_style_of(labels.index(label)))
        # At the lowest threshold all is object, and at the highest often nothing: the axes leave those out.
        x, y = (np.concatenate([curve[axis][1:-1] for curve in curves.values()]) for axis in (0, 1))
        axes.set(xlabel=x_title, ylabel=y_title, xlim=_fitted(x), ylim=_fitted(y))
    legend([lines[label] for label in shown])
    return figure


def _fitted(values: Floats) -> tuple[float, float]:
    margin = max(0.03 * float(np.ptp(values)), 0.005)
    return float(values.min()) - margin, float(values.max()) + margin


def _sweeps(sets: Mapping[str, Findings], score: str) -> Figure | None:
    """A panel for each number in which variants of a method differ."""
    found: dict[str, dict[tuple[str, str], list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for name, findings in sets.items():
        for maps in findings.maps:
            for parameter, value in maps.parameters.items():
                if isinstance(value, int | float) and not isinstance(value, bool):
                    others = {key: each for key, each in maps.parameters.items() if key != parameter}
                    line = found[parameter][f"{maps.method} on {name}" if name else maps.method, repr(others)]
                    line.append((value, findings.summary["methods"][maps.label]["scores"][score]))
    swept = {
        p: {key: sorted(line) for key, line in lines.items() if len({x for x, _ in line}) > 1}
        for p, lines in found.items()
    }
    if not (swept := {parameter: lines for parameter, lines in swept.items() if lines}):
        return None
    names = list(dict.fromkeys(name for lines in swept.values() for name, _ in lines))
    figure, panels, legend = _panels(["; ".join(_title(*each) for each in sets.items())] * len(swept), names)
    drawn = {}
    for axes, (parameter, lines) in zip(panels, swept.items()):
        for (name, _), line in lines.items():
            (drawn[name],) = axes.plot(*zip(*line), marker="o", markersize=4, **_style_of(names.index(name)))
        axes.set(xlabel=parameter, ylabel=TITLES[score])
        axes.title.set_fontsize(min(10, 450 / len(axes.get_title())))
    legend([drawn[name] for name in names])
    return figure


def _bars(findings: Findings) -> Figure:
    methods = findings.summary["methods"]
    names = list(map(_short, methods))
    scores = [method["scores"] for method in methods.values()]
    crowded = sum(map(len, names)) > 36
    figure = Figure((4.6, 3.6))
    bottom = min(0.45, 0.08 + 0.014 * max(map(len, names))) if crowded else 0.13
    axes = figure.add_axes((0.12, bottom, 0.85, 0.92 - bottom), title=_title("", findings))
    places = np.arange(len(names))
    kinds = {"adaptive_precision": "Precision", "adaptive_recall": "Recall", "adaptive_f": "F-measure"}
    for k, ((score, title), colour) in enumerate(zip(kinds.items(), ("#a6c8e0", "#5b9bc8", "#0b4f82"))):
        axes.bar(places + 0.27 * (k - 1), [method[score] for method in scores], 0.27, color=colour, label=title)
    axes.set_xticks(places, names, rotation=40 if crowded else 0, ha="right" if crowded else "center")
    axes.set(ylim=(0, 1.1), ylabel="At the adaptive threshold")
    axes.grid(axis="y")
    axes.legend(loc="upper center", ncols=3, fontsize=8, frameon=False, borderaxespad=0)
    return figure
