"""Writing the report: one page that needs no network, and its tables and figures beside it."""

from itertools import islice

import jinja2

from saljob import __version__
from saljob.report.destination import FIGURES, FILES, PAGE
from saljob.report.figures import colour_of, draw_figures
from saljob.report.findings import Findings
from saljob.report.gallery import data_url, make_gallery
from saljob.report.statistics import estimates
from saljob.report.tables import HEADLINE_SCORES, OTHER_SCORES, write_tables
from saljob.storage.local import LocalFolder
from saljob.summary import grouped_failures, lower_is_better, remarks

_LISTED_FAILURES = 200
_CAPTIONS = ("Precision and recall", "F-measure by threshold", "ROC", "Precision, recall and F")


def write_report(folder: LocalFolder, findings: Findings) -> None:
    summary = findings.summary
    scores = estimates(findings) if findings.is_scored else {}
    figures = draw_figures({label: findings.scores.total(label) for label in scores}) if scores else {}
    failures = grouped_failures(summary["failures"])
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("saljob.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("page.html").render(
        version=__version__,
        methods=summary["methods"],
        colours={label: colour_of(m) for m, label in enumerate(summary["methods"])},
        images=len(findings.names),
        scored=len(findings.per_image[0]) if scores else 0,
        estimates=scores,
        score_tables=(HEADLINE_SCORES, OTHER_SCORES),
        lower_is_better=lower_is_better,
        figures=[
            (name, caption, data_url("image/svg+xml", figures[f"{name}.svg"]))
            for name, caption in zip(FIGURES, _CAPTIONS)
            if figures
        ],
        milliseconds=findings.milliseconds(),
        gallery=make_gallery(findings),
        remarks=remarks(summary, examples=20),
        failures=list(islice(failures.items(), _LISTED_FAILURES)),
        failure_count=len(failures),
    )
    folder.write(PAGE, page.encode(errors="backslashreplace"))
    for name in FILES[1:]:  # an earlier report's must not pass for this one's
        folder.delete(name)
    for name, figure in figures.items():
        folder.write(name, figure)
    write_tables(folder, findings, scores)
