"""What `saljob eval` cannot do: check floors, plot quality against speed, and correlate maps."""

import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

import saliency_lib
from benchmarks.bench import Bench, main
from benchmarks.common import files_in, print_table, read
from saliency_lib.arrays import Bytes, resize, to_bytes
from saliency_lib.metrics import Tally, Truth, score

SETS = ("ASD", "ECSSD", "SOD", "PASCAL-S")
_PLOT = Path(__file__).parents[1] / "docs/images/quality_speed.png"
_SHOWN = ("max_f_pr", "adaptive_f", "mae")
_FLOORS = {
    ("w2ms", "ASD"): {"adaptive_f": 0.86, "mcc": 0.82},
    ("w2ms", "ECSSD"): {"max_f_pr": 0.67},
    ("dsp", "ASD"): {"max_f_pr": 0.92},
    ("dsp", "ECSSD"): {"max_f_pr": 0.79, "adaptive_f": 0.74},
    ("dsp", "SOD"): {"max_f_pr": 0.72},
    ("dsp", "PASCAL-S"): {"max_f_pr": 0.635},
    **{("net", name): {"max_f_pr": floor} for name, floor in zip(SETS[1:], (0.935, 0.875, 0.85))},
    **{("net_large", name): {"max_f_pr": floor} for name, floor in zip(SETS[1:], (0.955, 0.885, 0.875))},
    ("ft", "ECSSD"): {"max_f_pr": 0.40},
    **{
        (name, "ASD"): {"max_f_pr": floor}
        for name, floor in {
            "mr": 0.875,
            "mc": 0.875,
            "rbd": 0.86,
            "bsca": 0.855,
            "sf": 0.81,
            "gs": 0.81,
        }.items()
    },
}
_MOST_MAE = {"dsp": 0.148, "net": 0.041, "net_large": 0.029}  # on ECSSD


class Result(NamedTuple):
    maps: list[Bytes]
    scores: dict[str, float]
    milliseconds: float


@cache
def load(folder: Path) -> tuple[list[Bytes], list[Truth]]:
    return [*map(read, files_in(folder / "images"))], [
        Truth(read(p, "L") > 128) for p in files_in(folder / "masks")
    ]


def scores_of(folder: Path, maps: list[Bytes]) -> dict[str, float]:
    return sum(
        (Tally.of(score(saliency, truth)) for saliency, truth in zip(maps, load(folder)[1])), Tally()
    ).scores()


def given_maps(folder: Path, name: str) -> list[Bytes]:
    return [
        resize(read(p, "L"), truth.mask.shape)
        for p, truth in zip(files_in(folder / "maps" / name), load(folder)[1])
    ]


def measure(folder: Path, method: str, changes: dict[str, Any], *coarse: list[Bytes]) -> Result:
    function = getattr(saliency_lib, method)
    inputs = list(zip(load(folder)[0], *coarse))
    function(*inputs[0], **changes)
    started = time.perf_counter()
    maps = [to_bytes(function(*each, **changes)) for each in inputs]
    milliseconds = 1000 * (time.perf_counter() - started) / len(maps)
    return Result(maps, scores_of(folder, maps), milliseconds)


def cell(scores: dict[str, float]) -> str:
    return " / ".join(f"{scores[name]:.3f}".lstrip("0") for name in _SHOWN)


def label(method: str, changes: dict[str, Any]) -> str:
    settings = ",".join(f"{name}={value}".lower() for name, value in changes.items())
    return f"`{method}[{settings}]`" if changes else f"`{method}`"


def ranking(bench: Bench) -> None:
    rows, points = [], {}
    for method in (name for name, entry in saliency_lib.METHODS.items() if not entry.inputs):
        results = {name: measure(bench.data / name, method, {}) for name in SETS}
        points[method] = (results["ECSSD"].milliseconds, results["ECSSD"].scores["max_f_pr"])
        rows.append(
            [f"`{method}`", *(cell(result.scores) for result in results.values()), f"{points[method][0]:.1f}"]
        )
        for name, result in results.items():
            for key, floor in _FLOORS.get((method, name), {}).items():
                bench.verdicts.at_least(f"{method} {name} {key}", result.scores[key], floor)
        if method in _MOST_MAE:
            bench.verdicts.at_most(f"{method} ECSSD mae", results["ECSSD"].scores["mae"], _MOST_MAE[method])
    print_table(["method", *SETS, "ms"], sorted(rows, key=lambda row: row[2], reverse=True))
    plot(points)


def plot(points: dict[str, tuple[float, float]]) -> None:
    figure = Figure((6.4, 4.6), dpi=130, layout="constrained")
    axes = figure.add_subplot(
        xlabel="Milliseconds per image, one thread", ylabel="max_f_pr on ECSSD", xscale="log"
    )
    colours = dict.fromkeys(("w2ms", "dsp", "dsps", "dgb"), "#d55e00") | dict.fromkeys(
        ("net", "net_large"), "#009e73"
    )
    for method, point in points.items():
        axes.scatter(*point, color=colours.get(method, "#0072b2"), s=22, zorder=2)
        side = -1 if method in ("dgb", "bsca", "mc", "net_large") else 1
        offset, towards = (5 * side, -2.5), "left" if side > 0 else "right"
        axes.annotate(method, point, xytext=offset, textcoords="offset points", ha=towards, fontsize=8)
    for name, (published, towards) in {"U²-Net": (0.951, "bottom"), "u2netp": (0.943, "top")}.items():
        axes.axhline(published, color="#777777", linewidth=0.7, linestyle="--", zorder=1)
        label = f" {name}, as published"
        axes.text(
            0, published, label, transform=axes.get_yaxis_transform(), va=towards, fontsize=8, color="#555555"
        )
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(_PLOT)


def refinement(bench: Bench) -> None:
    folder, rows = bench.data / "ECSSD", []
    poor = measure(folder, "ft", {}).maps  # as an example of poor maps
    for name, floor in {"FT": 0.65, "RC": 0.795, "DRFI": 0.805}.items():
        coarse = poor if name == "FT" else given_maps(folder, name)
        refined = measure(folder, "refine", {}, coarse).scores
        bench.verdicts.at_least(f"refine {name} max_f_pr", refined["max_f_pr"], floor)
        rows.append([name, cell(scores_of(folder, coarse)), cell(refined)])
    print_table(["maps", "as given", "refined"], rows)


def fidelity(bench: Bench) -> None:
    """Compare our maps with those of other people's implementations."""
    variants: list[tuple[str, dict[str, Any]]] = [(name, {}) for name in ("rc", "gs", "mr", "rbd", "sf")]
    rows = []
    for method, changes in [*variants, ("sf", {"normalise": False})]:
        folder = bench.data / ("ECSSD" if method == "rc" else "PASCAL-S")
        name = label(method, changes)
        maps = given_maps(folder, method.upper())
        ours = measure(folder, method, changes)
        theirs = scores_of(folder, maps)
        correlation = np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(ours.maps, maps)])
        bench.verdicts.at_least(
            f"{name} max_f_pr - theirs", ours.scores["max_f_pr"] - theirs["max_f_pr"], -0.015
        )
        bench.verdicts.at_most(f"{name} mae - theirs", ours.scores["mae"] - theirs["mae"], 0.02)
        if name != "`sf`":  # those maps leave out the paper's normalisation, which the next row matches
            bench.verdicts.at_least(f"{name} correlation", float(correlation), 0.8)
        rows.append([name, folder.name, cell(ours.scores), cell(theirs), f"{correlation:.2f}"])
    print_table(["method", "data", "ours", "theirs", "correlation"], rows)


if __name__ == "__main__":
    main(__doc__, f"a folder with {', '.join(SETS)}", ranking, refinement, fidelity)
