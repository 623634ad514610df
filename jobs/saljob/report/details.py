"""One data set's scores in full, as CSV and JSON."""

import json
from collections.abc import Iterator

from saljob.report.findings import Findings
from saljob.report.spreadsheet import csv_of
from saljob.report.statistics import Estimate

type Estimates = dict[str, dict[str, Estimate]]


def details(findings: Findings, estimates: Estimates) -> dict[str, bytes]:
    files = {
        "summary.json": json.dumps(findings.summary, indent=1).encode(),
        "summary.csv": csv_of(_summary_rows(findings, estimates)),
    }
    if estimates:
        files |= {"per_image.csv": csv_of(_image_rows(findings)), "curves.csv": csv_of(_curve_rows(findings))}
    return files


def _summary_rows(findings: Findings, estimates: Estimates) -> Iterator[list[object]]:
    scores = list(next(iter(estimates.values()), ()))
    milliseconds = findings.milliseconds()
    extras = [f"{score}_{part}" for score in scores for part in ("ci95", "p")]
    yield ["method", "images", "failed", "scored", "ms_per_image", *scores, *extras]
    for label, method in findings.summary["methods"].items():
        cells = [estimates[label][score] for score in scores]
        counts = method["images"], method["failed"], method.get("scored", 0), milliseconds.get(label)
        yield [label, *counts, *(c.value for c in cells), *(x for c in cells for x in (c.margin, c.p_value))]


def _image_rows(findings: Findings) -> Iterator[list[object]]:
    yield ["image", "method", *findings.scalars, "area", "area_share"]
    for number, scores, (area, pixels) in zip(*findings.per_image, findings.scores.object_areas().tolist()):
        for maps, row in zip(findings.maps, scores.round(6).tolist()):
            yield [findings.names[number], maps.label, *row, area, round(area / pixels, 6)]


def _curve_rows(findings: Findings) -> Iterator[list[object]]:
    yield ["method", "threshold", *findings.scores.curves(findings.maps[0].label), "images"]
    for maps in findings.maps:
        for threshold, point in enumerate(zip(*findings.scores.curves(maps.label).values())):
            yield [maps.label, threshold, *point, len(findings.scores.numbers)]
