"""`saljob run`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from saljob.cluster.base import ProgressHook, cluster_for
from saljob.errors import SaljobError, system_errors_explained
from saljob.files.folder import Location, folder_at
from saljob.methods.choice import Method, built_in, choose
from saljob.summary import Summary

if TYPE_CHECKING:
    from distributed import Client


@system_errors_explained()
def run(
    images: Location,
    method: Method | Sequence[Method] = "w2ms",
    out: Location = "saliency.zarr",
    masks: Location | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    coarse: Location | None = None,
    report: Location | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Client | None = None,
    mask_level: int = 128,
    timeout: float = 120,
    memory_limit: float | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Make the maps that the store `out` lacks, and score all against `masks`.

    Args:
        images: a folder, a URL, or a text file that lists images.
        method: one or several of: a built-in name, "all", "package.module:function", or that function.
        parameters: values by "NAME", for every method that has it, or by "METHOD.NAME".
        coarse: the maps for `refine`, as a folder, a store or STORE/METHOD.
        report: a folder for the HTML report and its tables.
        workers: processes of the local cluster. Or give an existing one as `scheduler` or `client`.
        mask_level: a grey mask is object above this.
        timeout, memory_limit: seconds and gigabytes that a user's own method may take on one image.
        progress: called with the images done and their total.

    Returns:
        The object that `--json` prints. Images that fail are listed there and raise nothing.

    Raises:
        SaljobError: the run cannot start, or cannot go on.
    """
    choices = choose([method] if isinstance(method, str) or callable(method) else method, parameters or {})
    if any(choice.needs_coarse for choice in choices) != (coarse is not None):
        raise SaljobError("--method refine and --coarse MAPS go together: give both or neither")
    if not timeout > 0 or not (memory_limit is None or memory_limit > 0):
        raise SaljobError("the time and memory limits must be above 0")
    kernels = {"methods": built_in(choices), "scores": masks is not None}
    with cluster_for(workers, scheduler, client, kernels) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.collection import Collection
        from saljob.pipeline import Pipeline
        from saljob.report.destination import report_folder
        from saljob.store.root import writing

        store, destination = folder_at(out), report_folder(report)
        collection = Collection(images, masks, mask_level, coarse, store)
        with writing(store) as (root, lock):
            collection.claim(root)
            pipeline = Pipeline(collection, choices, root, lock)
            pipeline.compute(cluster, progress, timeout, memory_limit, for_report=destination is not None)
            summary = pipeline.record()
    if destination:
        from saljob.report.page import write_report

        write_report(destination, pipeline.findings(summary))
    return summary
