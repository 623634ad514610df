"""The tables beside the page."""

import json

from saliency_lib.metrics.image import CURVES, SCALARS
from saljob.report.findings import Findings
from saljob.report.spreadsheet import csv_writer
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
    _write_summary_csv(folder, findings, estimates)
    if not estimates:
        return
    scored = len(findings.scores.numbers)
    folder.write("summary.tex", _latex(estimates, scored).encode(errors="backslashreplace"))
    with csv_writer(folder, "per_image.csv") as write_row:
        write_row(["image", "method", *SCALARS])
        for number, scores in zip(*findings.per_image):
            for label, row in zip(estimates, scores.round(6).tolist()):
                write_row([findings.names[number], label, *row])
    with csv_writer(folder, "curves.csv") as write_row:
        write_row(["method", "threshold", *CURVES, "images"])
        for label in estimates:
            for threshold, point in enumerate(zip(*findings.scores.curves(label).values())):
                write_row([label, threshold, *point, scored])


def _write_summary_csv(folder: LocalFolder, findings: Findings, estimates: Estimates) -> None:
    scores = [*HEADLINE_SCORES, *OTHER_SCORES] if estimates else []
    milliseconds = findings.milliseconds()
    with csv_writer(folder, "summary.csv") as write_row:
        extras = [f"{score}_{part}" for score in scores for part in ("ci95", "p")]
        write_row(["method", "images", "failed", "scored", "ms_per_image", *scores, *extras])
        for label, method in findings.summary["methods"].items():
            cells = [estimates[label][score] for score in scores]
            counts = method["images"], method["failed"], method.get("scored", 0), milliseconds.get(label)
            write_row(
                [label, *counts, *(c.value for c in cells), *(x for c in cells for x in (c.margin, c.p_value))]
            )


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
