"""How the report's figures look. They are drawn at their printed size, with no text under 7 points."""

import io
import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from saljob.report.names import plain

WIDTHS = {"column": 3.25, "page": 6.875}  # inches, as in CVPR's template
POINTS = 7
# Okabe and Ito's colours, which stay apart for colour-blind readers; dashes tell further methods apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_OURS, _OTHERS = "#d7191c", ("#0072b2", "#e69f00", "#009e73", "#9467bd", "#56b4e9", "#555555")
_DASHES = ("-", "--", ":", "-.")
_NAME_LENGTH = 30
_CHARACTER = 0.058  # inches, on average
_SETTINGS: Any = {
    "font.size": POINTS,
    "axes.titlesize": 8,
    "text.parse_math": False,  # a method's name is text, dollar signs and all
    "pdf.fonttype": 42,
    "svg.hashsalt": "saljob",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "xtick.major.pad": 2,
    "ytick.major.pad": 2,
    "axes.labelpad": 2,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.labelspacing": 0.3,
}

_drawing = threading.Lock()


@dataclass(frozen=True)
class Style:
    """Gives each method the same look in all figures."""

    labels: Sequence[str]
    ours: str | None = None
    raw_names: bool = False
    width: str | None = None  # by default, a column for one panel and a page for several

    def name(self, label: str) -> str:
        return plain(label) if self.raw_names else label

    def short_name(self, label: str) -> str:
        name = self.name(label)
        return name if len(name) <= _NAME_LENGTH else f"…{name[-_NAME_LENGTH:]}"

    def line(self, label: str) -> dict[str, Any]:
        if label == self.ours:
            return {"color": _OURS, "linestyle": "-", "linewidth": 2, "zorder": 10}
        others = [each for each in self.labels if each != self.ours]
        return nth_line(others.index(label), _OTHERS if self.ours else _COLOURS)

    def panels(self, count: int, columns: int | None = None, below: float = 0) -> tuple[Figure, list[Axes]]:
        """Make a figure of that many panels, with `below` inches more for each row's long labels."""
        width = WIDTHS[self.width or ("column" if count == 1 else "page")]
        most = 4 if width > WIDTHS["column"] else 2
        columns = columns if columns and columns <= most else -(-count // -(-count // most))
        rows = -(-count // columns)
        figure = Figure((width, rows * (min(2.5, 0.3 + 0.8 * width / columns) + below)), layout="constrained")
        return figure, [figure.add_subplot(rows, columns, number + 1) for number in range(count)]

    def legend(self, figure: Figure, lines: Mapping[str, Any]) -> None:
        """Put the names below the panels, and make the figure that much taller."""
        names = [self.short_name(label) for label in lines]
        across = max(
            1, min(len(names), int(figure.get_figwidth() / (0.45 + _CHARACTER * max(map(len, names)))))
        )
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.13 * -(-len(names) // across))
        legend = figure.legend(list(lines.values()), names, loc="outside lower center", ncols=across)
        for text, label in zip(legend.get_texts(), lines):
            text.set_fontweight("bold" if label == self.ours else "normal")


def nth_line(number: int, colours: Sequence[str] = _COLOURS) -> dict[str, Any]:
    dashes = _DASHES[number // len(colours) % len(_DASHES)]
    return {"color": colours[number % len(colours)], "linestyle": dashes, "linewidth": 0.9}


def inches_of(text: str) -> float:
    return _CHARACTER * len(text)


@contextmanager
def styled() -> Iterator[None]:
    # Both settings are global, so threads take turns. The warnings are of glyphs that the font lacks.
    with _drawing, matplotlib.rc_context(_SETTINGS), warnings.catch_warnings(action="ignore"):
        yield


def saved(figure: Figure, name: str, kinds: Sequence[str] = ("svg", "pdf")) -> dict[str, bytes]:
    files = {}
    for kind in kinds:
        figure.savefig(file := io.BytesIO(), format=kind)
        figure.set_layout_engine("none")  # once is enough
        files[f"{name}.{kind}"] = file.getvalue()
    return files
