"""From each set's findings to a command's result, and to its report if one is wanted."""

from collections.abc import Mapping, Sequence

from saljob.report.findings import Findings
from saljob.report.notebook import Result
from saljob.report.request import Request
from saljob.scoring.scores import pooled
from saljob.summary import Summary, of_all_sets


def concluded(
    request: Request, sets: Sequence[str | None], findings: Mapping[str | None, Findings], labels: Sequence[str]
) -> Result:
    """Make a command's result, and write its report.

    `labels` are those of all methods, in order. A set has no findings if no method has maps for it.
    """
    summaries = {
        name: findings[name].summary if name in findings else Summary(methods={}, failures=[]) for name in sets
    }
    whole = of_all_sets(summaries)
    if request.pooled:
        everywhere = [
            label for label in labels if all(label in each.summary["methods"] for each in findings.values())
        ]
        scores = [each.scores for each in findings.values()]
        whole["pooled"] = Summary(methods={label: pooled(scores, label) for label in everywhere}, failures=[])
    result = Result(whole, request.scores, request.digits, labels)
    if request.folder:
        from saljob.report.page import write_report  # Matplotlib takes a while to import

        write_report(request, findings, result)
    return result
