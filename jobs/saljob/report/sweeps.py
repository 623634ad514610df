"""Plots scores against a number in which methods differ: a parameter, or the number of a checkpoint."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from saliency_lib.metrics import SCORES
from saljob.datasets.maps import Maps
from saljob.methods.method import spelled
from saljob.report.findings import Findings
from saljob.report.style import Style, nth_line

type Fixed = tuple[str, tuple[tuple[str, str], ...]]  # a method, and its parameters that stay as they are
type Lines = dict[Fixed, dict[float, str]]  # the label at each x

_MOST_TICKS = 6


def sweeps(sets: Mapping[str, Findings], style: Style, scores: Sequence[str]) -> Figure | None:
    """Draw a panel for each swept number, set and score, with a line for each value of what else differs."""
    if not (swept := swept_numbers({maps.label: maps for findings in sets.values() for maps in findings.maps})):
        return None
    places = list(product(swept, sets, scores))
    (figure, panels), drawn = (
        style.panels(len(places), len(scores) if len(scores) > 1 else len(sets)),
        dict[str, Any](),
    )
    for axes, (number, name, score) in zip(panels, places):
        methods, lines = sets[name].summary["methods"], swept[number]
        for called, line in zip(_names_of(lines), lines.values()):
            points = [
                (x, methods[label]["scores"][score]) for x, label in sorted(line.items()) if label in methods
            ]
            look = nth_line([*drawn, called].index(called))
            (drawn[called],) = axes.plot(
                [x for x, _ in points], [y for _, y in points], marker="o", markersize=2.5, **look
            )
        xs = sorted({x for line in lines.values() for x in line})
        if len(xs) <= _MOST_TICKS and min(b - a for a, b in zip(xs, xs[1:])) > (xs[-1] - xs[0]) / 8:  # noqa: RUF007
            axes.set_xticks(xs, [f"{x:g}" for x in xs])
        else:
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=all(float(x).is_integer() for x in xs)))
        axes.set(title=name, xlabel=style.short_name(number), ylabel=SCORES[score].title)
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.grid()
    Style(list(drawn), raw_names=style.raw_names).legend(figure, drawn)
    return figure


def swept_numbers(methods: Mapping[str, Maps]) -> dict[str, Lines]:
    found: dict[str, Lines] = defaultdict(lambda: defaultdict(dict))
    for label, maps in methods.items():
        for parameter, value in maps.parameters.items():
            others = tuple((key, spelled(each)) for key, each in maps.parameters.items() if key != parameter)
            if isinstance(value, int | float) and not isinstance(value, bool):
                found[parameter][maps.method, others][value] = label
            elif isinstance(value, str) and parameter not in ("mean", "deviation"):
                for pattern, x in _numbers_in(value):
                    found[f"{parameter}={pattern}"][maps.method, others][x] = label
        if "[" not in label and (not maps.method or maps.method.endswith(".onnx")):
            for pattern, x in _numbers_in(label):
                found[pattern][pattern, ()][x] = label
    swept = {
        name: {fixed: line for fixed, line in lines.items() if len(line) > 1} for name, lines in found.items()
    }
    return {name: lines for name, lines in swept.items() if lines}


def _numbers_in(text: str) -> Iterator[tuple[str, float]]:
    """Give each whole number in a name, with that name's pattern: epoch_N.pt and 20, for epoch_20.pt."""
    for found in re.finditer(r"\d+", text) if not text.isdecimal() else ():
        yield f"{text[: found.start()]}N{text[found.end() :]}", int(found[0])


def _names_of(lines: Lines) -> list[str]:
    """Name each line by its method, if several are swept, and by the parameters in which the lines differ."""
    names = []
    for method, fixed in lines:
        siblings = [others for each, others in lines if each == method]
        parts = [
            f"{key}={value}" for key, value in fixed if any((key, value) not in others for others in siblings)
        ]
        is_only_method = len(siblings) == len(lines)
        names.append(", ".join(parts if parts and is_only_method else [method, *parts]))
    return names
