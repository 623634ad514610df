"""`saljob eval`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from saljob.engine.choose import cluster_for
from saljob.engine.task import ProgressHook
from saljob.errors import system_errors_explained
from saljob.storage.folder import Location
from saljob.summary import Summary

if TYPE_CHECKING:
    from distributed import Client


@system_errors_explained()
def evaluate(
    sources: Location | Sequence[Location],
    masks: Location,
    *,
    images: Location | None = None,
    report: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    mask_level: int | None = None,
    object_labels: str | Sequence[int] | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Score existing maps on the images that all of them have, and change none of them.

    Each source is a store, STORE/METHOD, or a folder of any tool's maps. `images` has the photos for the
    report's gallery, if they are not where a store says. The rest is as for `saljob.run`.
    """
    with cluster_for(workers, scheduler, client, _preload) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.evaluate.comparison import Comparison
        from saljob.datasets.archives import Archives
        from saljob.datasets.masks import given_meaning
        from saljob.report.destination import report_folder

        destination = report_folder(report)
        locations = [sources] if isinstance(sources, str | os.PathLike) else sources
        comparison = Comparison(
            locations, masks, given_meaning(mask_level, object_labels), images, Archives(cluster)
        )
        findings = comparison.score(cluster, progress, for_report=destination is not None)
    if destination:
        from saljob.report.page import write_report

        write_report(destination, findings)
    return findings.summary


def _preload() -> None:
    from saljob.commands.evaluate.task import Scorer

    Scorer.preload()
