"""Writes a report: pages that need no network, and their tables and figures beside them."""

import json
from collections.abc import Mapping
from itertools import islice
from typing import Any

import jinja2

from saliency_lib.metrics import SCORES
from saliency_lib.metrics.registry import USUAL
from saljob import __version__
from saljob.datasets.manifest import MANIFEST, Exported, Manifest, read_manifest, write_manifest
from saljob.hashing import digest
from saljob.report import cases
from saljob.report.details import Estimates, details
from saljob.report.figures import score_figures
from saljob.report.findings import Findings
from saljob.report.gallery import MASK, PHOTO, Pictures, data_url, galleries, inline_copy
from saljob.report.notebook import Result
from saljob.report.qualitative import qualitative, with_insets
from saljob.report.request import FIGURES, FILES, PAGE, Request
from saljob.report.spreadsheet import csv_of
from saljob.report.statistics import estimates
from saljob.report.style import Style
from saljob.report.table import HEADLINE_SCORES, SCORES_OF_SETS, Table, decimals_of
from saljob.storage.local import LocalFolder
from saljob.summary import grouped_failures, remarks

type Sets = Mapping[str | None, Findings]

_LISTED_FAILURES, _FIGURE_ROWS = 200, 6


def write_report(request: Request, sets: Sets, result: Result) -> None:
    """Write that of one set, which is named None; or of several, in subfolders below a page of them all."""
    assert request.folder
    style = Style(result.order, request.label_of_ours(result.order), request.latex_names, request.figure_width)
    pictures = {name: Pictures(findings) for name, findings in sets.items()}
    intervals = {name: estimates(findings) if findings.is_scored else {} for name, findings in sets.items()}
    for name, findings in sets.items():
        folder = request.folder / name if name else request.folder
        _write_set(folder, request, name, findings, intervals[name], pictures[name], style)
    if None not in sets:
        tables = result.tables(HEADLINE_SCORES)
        files = _figures(request, sets, pictures, style) | _table_files(tables, style)
        files["summary.csv"] = csv_of(
            tables[0].csv_rows({name or "": each for name, each in intervals.items()})
        )
        files["summary.json"] = json.dumps(result, indent=1).encode()
        _write(
            request.folder,
            "sets.html",
            files,
            style,
            tables=tables,
            summaries=result["sets"],
            pages=sets.keys(),
        )


def _write_set(
    folder: LocalFolder,
    request: Request,
    name: str | None,
    findings: Findings,
    scores: Estimates,
    pictures: Pictures,
    style: Style,
) -> None:
    summary = findings.summary
    result = Result(
        {"sets": {name: summary}} if name else summary,
        request.scores or HEADLINE_SCORES,
        request.digits,
        style.labels,
    )
    tables = result.tables(HEADLINE_SCORES) if scores else []
    files = details(findings, scores) | _figures(request, {name: findings}, {name: pictures}, style)
    failures = grouped_failures(summary["failures"])
    gallery, own_cases = galleries(findings, pictures)
    others = [score for score in USUAL if score not in HEADLINE_SCORES]
    _write(
        folder,
        "page.html",
        files | _table_files(tables, style),
        style,
        name=name,
        methods=summary["methods"],
        images=len(findings.names),
        scored=len(findings.scores.numbers),
        estimates=scores,
        score_tables=[request.scores] if request.scores else [HEADLINE_SCORES, others[:6], others[6:]],
        decimals={score: decimals_of(score, request.digits) for score in SCORES},
        group_tables=tables[1:],
        spread=cases.spread_of_confidence(findings),
        milliseconds=findings.milliseconds(),
        gallery=gallery,
        own_cases=own_cases,
        remarks=remarks(summary, examples=20),
        failures=list(islice(failures.items(), _LISTED_FAILURES)),
        failure_count=len(failures),
    )


def _table_files(tables: list[Table], style: Style) -> dict[str, bytes]:
    files = {"groups.csv": csv_of(tables[1].csv_rows({}))} if tables[1:] else {}
    for name, table in zip(("summary", "groups"), tables):
        texts = {f"{name}.tex": table.latex(raw_names=style.raw_names), f"{name}.md": table.markdown()}
        files |= {file: text.encode(errors="backslashreplace") for file, text in texts.items()}
    return files


def _figures(
    request: Request, sets: Sets, pictures: Mapping[str | None, Pictures], style: Style
) -> dict[str, bytes]:
    scored = {name or "": findings for name, findings in sets.items() if findings.is_scored}
    files = score_figures(scored, style, request.scores or SCORES_OF_SETS) if scored else {}
    shown = [label for label in style.labels if any(label in each.summary["methods"] for each in sets.values())]
    rows = []
    for name, findings in sets.items():
        named = [number for _, number in request.shown_among(name, findings.names)]
        is_named = named or (request.show and len(sets) > 1)
        positions = {maps.label: m for m, maps in enumerate(findings.maps)}
        columns = [PHOTO, MASK, *map(positions.get, shown)]
        for number in named if is_named else cases.telling(findings, -(-_FIGURE_ROWS // len(sets))):
            guide = [
                small[..., 0]
                for column in columns[1:]
                if (small := pictures[name].get(column, number)) is not None
            ]
            rows.append(with_insets((pictures[name].whole(column, number) for column in columns), guide))
    titles = ["Photo", "Truth", *shown]
    kept = [column for column in range(len(titles)) if any(row[column] is not None for row in rows)]
    return files | (
        qualitative([titles[c] for c in kept], [[row[c] for c in kept] for row in rows], style) if kept else {}
    )


def _write(folder: LocalFolder, template: str, files: dict[str, bytes], style: Style, **facts: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("saljob.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    figures = [(name, caption, files.get(f"{name}.svg")) for name, caption in FIGURES.items()]
    picture = files.get("qualitative.png", b"")
    page = templates.get_template(template).render(
        version=__version__,
        style=style,
        registry=SCORES,
        figures=[(name, caption, data_url("image/svg+xml", svg)) for name, caption, svg in figures if svg],
        has_qualitative=bool(picture),
        qualitative=inline_copy(picture) if picture and template == "sets.html" else None,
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
