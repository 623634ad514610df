"""Writing a report: pages that need no network, and their tables and figures beside them."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import jinja2

from saljob import __version__
from saljob.datasets.manifest import MANIFEST, Exported, Manifest, read_manifest, write_manifest
from saljob.hashing import digest
from saljob.report import cases
from saljob.report.details import details
from saljob.report.figures import colour_of, qualitative, score_figures
from saljob.report.findings import Findings
from saljob.report.gallery import MASK, PHOTO, Pictures, data_url, galleries
from saljob.report.request import FILES, PAGE, Request
from saljob.report.spreadsheet import csv_of
from saljob.report.statistics import estimates
from saljob.report.table import HEADLINE_SCORES, OTHER_SCORES, SCORES_OF_SETS, TITLES, Table
from saljob.storage.local import LocalFolder
from saljob.summary import Summary, grouped_failures, lower_is_better, remarks

_LISTED_FAILURES, _FIGURE_ROWS = 200, 6
_LARGEST_INLINE_FIGURE = 1_500_000
_CAPTIONS = {
    "pr_curves": "Precision and recall",
    "f_curves": "F-measure by threshold",
    "roc_curves": "ROC",
    "bars": "Precision, recall and F",
    "sweeps": "Sweeps",
}


def write_report(
    request: Request, sets: Mapping[str | None, Findings], summaries: Mapping[Any, Summary]
) -> None:
    """Of one set, which is named None, or of several: each in a subfolder, below a page of them all.

    `summaries` also has the sets for which no method has maps.
    """
    labels = list(dict.fromkeys(label for summary in summaries.values() for label in summary["methods"]))
    pictures = {name: Pictures(findings) for name, findings in sets.items()}
    for name, findings in sets.items():
        _write_set(request, name, findings, pictures[name], labels)
    if None not in sets:
        table = Table(summaries, request.scores or SCORES_OF_SETS)
        files = _figures(request, sets, pictures, labels) | _tables(table)
        files |= {
            "summary.csv": csv_of(table.csv_rows()),
            "summary.json": json.dumps({"sets": summaries}, indent=1).encode(),
        }
        _write(
            request.folder,
            "sets.html",
            files,
            labels,
            table=table,
            summaries=summaries,
            titles=TITLES,
            pages=sets.keys(),
        )


def _write_set(
    request: Request, name: str | None, findings: Findings, pictures: Pictures, labels: list[str]
) -> None:
    summary = findings.summary
    scores = estimates(findings) if findings.is_scored else {}
    files = details(findings, scores) | _figures(request, {name: findings}, {name: pictures}, labels)
    if scores:
        files |= _tables(Table({name or "": summary}, request.scores or list(HEADLINE_SCORES)))
    failures = grouped_failures(summary["failures"])
    gallery, own_cases = galleries(findings, pictures)
    _write(
        request.folder / name if name else request.folder,
        "page.html",
        files,
        labels,
        name=name,
        methods=summary["methods"],
        images=len(findings.names),
        scored=len(findings.scores.numbers),
        estimates=scores,
        score_tables=[{score: TITLES[score] for score in request.scores}]
        if request.scores
        else [HEADLINE_SCORES, OTHER_SCORES],
        milliseconds=findings.milliseconds(),
        gallery=gallery,
        own_cases=own_cases,
        remarks=remarks(summary, examples=20),
        failures=list(islice(failures.items(), _LISTED_FAILURES)),
        failure_count=len(failures),
    )


def _tables(table: Table) -> dict[str, bytes]:
    texts = {"summary.tex": table.latex(), "summary.md": table.markdown()}
    return {name: text.encode(errors="backslashreplace") for name, text in texts.items()}


def _figures(
    request: Request,
    sets: Mapping[str | None, Findings],
    pictures: Mapping[str | None, Pictures],
    labels: list[str],
) -> dict[str, bytes]:
    scored = {name or "": findings for name, findings in sets.items() if findings.is_scored}
    files = score_figures(scored, labels, (request.scores or SCORES_OF_SETS)[0]) if scored else {}
    shown = [label for label in labels if any(label in each.summary["methods"] for each in sets.values())]
    rows = []
    for name, findings in sets.items():
        named = [number for _, number in request.shown_among(name, findings.names)]
        chosen = (
            named
            if named or (request.show and len(sets) > 1)
            else cases.telling(findings, -(-_FIGURE_ROWS // len(sets)))
        )
        positions = {maps.label: m for m, maps in enumerate(findings.maps)}
        columns = [PHOTO, MASK, *map(positions.get, shown)]
        rows += [
            [None if column is None else pictures[name].get(column, number) for column in columns]
            for number in chosen
        ]
    titles = ["Photo", "Truth", *shown]
    kept = [column for column in range(len(titles)) if any(row[column] is not None for row in rows)]
    return files | (
        qualitative([titles[c] for c in kept], [[row[c] for c in kept] for row in rows]) if kept else {}
    )


def _write(
    folder: LocalFolder, template: str, files: dict[str, bytes], labels: Sequence[str], **facts: Any
) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("saljob.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    figures = [(name, caption, files.get(f"{name}.svg")) for name, caption in _CAPTIONS.items()]
    picture = files.get("qualitative.png", b"")
    page = templates.get_template(template).render(
        version=__version__,
        colours={label: colour_of(m) for m, label in enumerate(labels)},
        lower_is_better=lower_is_better,
        figures=[(name, caption, data_url("image/svg+xml", svg)) for name, caption, svg in figures if svg],
        has_qualitative=bool(picture),
        qualitative=data_url("image/png", picture) if 0 < len(picture) < _LARGEST_INLINE_FIGURE else None,
        **facts,
    )
    folder.write(PAGE, page.encode(errors="backslashreplace"))
    if picture:  # or a report inside IMAGES would add a photo to them
        manifest = read_manifest(folder) if folder.find(MANIFEST) else Manifest("a report", {})
        if manifest:
            manifest.files["qualitative.png"] = Exported("qualitative.png", len(picture), digest(picture), [])
            write_manifest(folder, manifest)
    for name in FILES[1:]:  # an earlier report's must not pass for this one's
        folder.delete(name)
    for name, data in files.items():
        folder.write(name, data, durable=False)
