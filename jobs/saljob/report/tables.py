"""The tables beside the page."""

import json
from collections.abc import Iterator

from saliency_lib.metrics.image import CURVES, SCALARS
from saljob.report.findings import Findings
from saljob.report.spreadsheet import csv_of
from saljob.report.statistics import Estimate
from saljob.storage.local import LocalFolder
from saljob.summary import counted, lower_is_better

HEADLINE_SCORES = {
    "max_f_pr": "Max F (PR)",
    "max_f": "Max F",
    "adaptive_f": "Adaptive F",
    "weighted_f": "Weighted F",
    "s_measure": "S-measure",
    "max_e": "Max E",
    "mae": "MAE",
    "auc": "AUC",
}
OTHER_SCORES = {
    "adaptive_precision": "Precision",
    "adaptive_recall": "Recall",
    "mcc": "MCC",
    "iou": "IoU",
    "mean_f": "Mean F",
    "mean_e": "Mean E",
    "adaptive_e": "Adaptive E",
}
_LATEX_ESCAPES = str.maketrans(
    {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be taken for its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)

Estimates = dict[str, dict[str, Estimate]]


def write_tables(folder: LocalFolder, findings: Findings, estimates: Estimates) -> None:
    folder.write("summary.json", json.dumps(findings.summary, indent=1).encode())
    folder.write("summary.csv", csv_of(_summary_rows(findings, estimates)))
    if estimates:
        folder.write(
            "summary.tex", _latex(estimates, len(findings.scores.numbers)).encode(errors="backslashreplace")
        )
        folder.write("per_image.csv", csv_of(_image_rows(findings)))
        folder.write("curves.csv", csv_of(_curve_rows(findings)))


def _summary_rows(findings: Findings, estimates: Estimates) -> Iterator[list[object]]:
    scores, milliseconds = [*HEADLINE_SCORES, *OTHER_SCORES] if estimates else [], findings.milliseconds()
    extras = [f"{score}_{part}" for score in scores for part in ("ci95", "p")]
    yield ["method", "images", "failed", "scored", "ms_per_image", *scores, *extras]
    for label, method in findings.summary["methods"].items():
        cells = [estimates[label][score] for score in scores]
        counts = method["images"], method["failed"], method.get("scored", 0), milliseconds.get(label)
        yield [label, *counts, *(c.value for c in cells), *(x for c in cells for x in (c.margin, c.p_value))]


def _image_rows(findings: Findings) -> Iterator[list[object]]:
    yield ["image", "method", *SCALARS]
    for number, scores in zip(*findings.per_image):
        for maps, row in zip(findings.maps, scores.round(6).tolist()):
            yield [findings.names[number], maps.label, *row]


def _curve_rows(findings: Findings) -> Iterator[list[object]]:
    yield ["method", "threshold", *CURVES, "images"]
    for maps in findings.maps:
        for threshold, point in enumerate(zip(*findings.scores.curves(maps.label).values())):
            yield [maps.label, threshold, *point, len(findings.scores.numbers)]


def _latex(estimates: Estimates, images: int) -> str:
    def cell(estimate: Estimate) -> str:
        return rf"\textbf{{{estimate.value:.3f}}}" if estimate.is_best else f"{estimate.value:.3f}"

    arrows = {score: r"$\downarrow$" if lower_is_better(score) else r"$\uparrow$" for score in HEADLINE_SCORES}
    header = [
        f"Method ({counted(images)})",
        *(f"{title} {arrows[score]}" for score, title in HEADLINE_SCORES.items()),
    ]
    body = [
        [label.translate(_LATEX_ESCAPES), *(cell(scores[score]) for score in HEADLINE_SCORES)]
        for label, scores in estimates.items()
    ]
    first, *others = (" & ".join(row) + r" \\" for row in (header, *body))
    begin = rf"\begin{{tabular}}{{l{'r' * len(HEADLINE_SCORES)}}}"
    return "\n".join([begin, r"\hline", first, r"\hline", *others, r"\hline", r"\end{tabular}", ""])
