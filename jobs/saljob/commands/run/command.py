"""`saljob run`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from saljob.engine.choose import cluster_for
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.methods.choose import Given, Runtime, choose
from saljob.methods.method import Method
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.summary import Summary

if TYPE_CHECKING:
    from distributed import Client


@system_errors_explained()
def run(
    images: Location,
    method: Given | Sequence[Given] = "w2ms",
    out: Location = "saliency.zarr",
    masks: Location | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    coarse: Location | None = None,
    report: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    mask_level: int | None = None,
    object_labels: str | Sequence[int] | None = None,
    force: bool = False,
    limit: int | None = None,
    dry_run: bool = False,
    archives: bool = False,
    timeout: float = 120,
    memory_limit: float | None = None,
    device: str = "cpu",
    backbone: Location | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Make the maps that the store `out` lacks, and score all against `masks`.

    Args:
        images: a folder, a zip or tar archive, or a text file that lists images; each may be a URL.
        method: one or several of: a built-in name, "all", an ONNX file, "module:function", or that function.
        parameters: values by "NAME", for every method that has it, or by "METHOD.NAME".
        coarse: the maps for `refine`, as a folder, a store or STORE/METHOD.
        report: a folder for the HTML report and its tables.
        workers: processes of the local cluster. Or give an existing one as `scheduler` or `client`.
        mask_level, object_labels: a mask is object above this grey level, or where it has these values.
            By default that is decided from the masks.
        force: make the maps again, even those that are up to date.
        limit: take only this many images, the first by name.
        dry_run: change nothing; say what would be computed, and estimate its time and space.
        archives: read archives even where they lie beside loose images.
        timeout, memory_limit: seconds that any method, and gigabytes that a user's own, may take on one image.
        device: "cpu" or "cuda", for networks.
        backbone: a folder with the backbone of `net_large`, which is otherwise downloaded.
        progress: called with the images done and their total.

    Returns:
        The object that `--json` prints. Images that fail are listed there and raise nothing.

    Raises:
        SaljobError: the run cannot start, or cannot go on.
    """
    given = [method] if isinstance(method, str | os.PathLike) or callable(method) else method
    runtime = Runtime(timeout, memory_limit, device, None if backbone is None else folder_at(backbone).location)
    methods = choose(given, parameters or {}, runtime)
    inputs = {} if coarse is None else {"coarse": coarse}
    if {name for each in methods for name in each.inputs} != inputs.keys():
        raise SaljobError("--method refine and --coarse MAPS go together: give both or neither")
    if limit is not None and limit < 1:
        raise SaljobError(f"the limit must be at least 1, not {limit}")
    preload = partial(_preload, methods, scores=masks is not None)
    with cluster_for(workers, scheduler, client, preload) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.run import result
        from saljob.commands.run.collection import Collection
        from saljob.commands.run.driver import Driver
        from saljob.commands.run.rehearsal import Rehearsal
        from saljob.datasets.archives import Archives
        from saljob.datasets.masks import given_meaning
        from saljob.report.destination import report_folder
        from saljob.store.lock import Lock
        from saljob.store.root import Root, check_place, writing

        store, destination = folder_at(out), report_folder(report)
        tables = Archives(cluster, Root(store).archive_table, archives)
        collection = Collection(images, masks, given_meaning(mask_level, object_labels), inputs, store, tables)
        collection.limit(limit or len(collection.images))
        for each in methods if cluster.is_local else ():
            each.require_here()
        if dry_run:
            check_place(store)
            rehearsal = Rehearsal(collection, methods, Root(store), Lock(store), cluster, progress)
            outcome = rehearsal.run(force, False, timeout)
            return result.rehearsed(result.summary_of(collection, rehearsal, outcome), rehearsal)
        with writing(store) as (root, lock):
            driver = Driver(collection, methods, root, lock, cluster, progress)
            root.keep_archive_tables(tables.listed)
            outcome = driver.run(force, destination is not None, timeout)
            summary = result.summary_of(collection, driver, outcome)
            lock.confirm()
            result.record(summary, collection, driver, outcome)
            root.failures_so_far().clear()
    if destination:
        from saljob.report.page import write_report

        write_report(destination, result.findings_of(summary, collection, driver, outcome))
    return summary


def _preload(methods: list[Method], scores: bool) -> None:
    from saljob.commands.run.task import Scorer

    for method in methods:
        method.preload()
    if scores:
        Scorer.preload()
