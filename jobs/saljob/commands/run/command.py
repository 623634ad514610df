"""`saljob run`."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from saljob.datasets.sets import SET, Places, place_of, sets_of
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.methods.choose import Given, Runtime, choose
from saljob.methods.method import Method
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.summary import of_all_sets

_DEFAULT_STORE = "saliency.zarr"


@system_errors_explained()
def run(
    images: Location,
    method: Given | Sequence[Given] | Mapping[str, Given] = "w2ms",
    out: Location = _DEFAULT_STORE,
    masks: Places | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    coarse: Location | None = None,
    report: Location | None = None,
    scores: str | Sequence[str] | None = None,
    show: str | Sequence[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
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
) -> Any:
    """Make the maps that the store `out` lacks, and score all against `masks`.

    `{set}` in the paths, or a dictionary of `masks`, makes it several data sets.

    Args:
        images: a folder, a zip or tar archive, or a text file that lists images; each may be a URL.
        method: one or several of: a built-in name, "all", an ONNX file, "module:function", or that function.
            A name may have parameters, as in "dsp[area=200]". A dictionary gives the methods names of your own.
        parameters: values by "NAME", for every method that has it, or by "METHOD.NAME". A list is a sweep.
        coarse: the maps for `refine`, as a folder, a store or STORE/METHOD.
        report: a folder for the HTML report and its tables.
        scores, show: the scores that its tables give, and the images that its qualitative figure shows.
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
    sets = _sets(images, masks)
    if None not in sets and SET not in os.fspath(out):
        if out != _DEFAULT_STORE and len(sets) > 1:
            raise SaljobError(f"each data set needs a store of its own, so put {SET} in --out")
        out = f"saliency-{SET}.zarr" if out == _DEFAULT_STORE else out
    preload = partial(_preload, methods, scores=masks is not None)
    with cluster_for(workers, scheduler, client, preload) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.run.collection import Collection
        from saljob.commands.run.job import carry_out, rehearse
        from saljob.datasets.masks import given_meaning
        from saljob.report.request import Request

        request = Request.of(report, sets, scores, show)
        meaning = given_meaning(mask_level, object_labels)
        collections = {}
        for name, its_masks in sets.items():
            its_inputs = {option: place_of(place, name) for option, place in inputs.items()}
            store = folder_at(place_of(out, name))
            collections[name] = Collection(
                place_of(images, name), its_masks, meaning, its_inputs, store, cluster, archives
            )
            collections[name].limit(limit or len(collections[name].images))
        if request:
            request.check_shown({name: collection.images.names for name, collection in collections.items()})
        for each in methods if cluster.is_local else ():
            each.require_here()
        options = methods, cluster, progress, force, timeout
        if dry_run:
            return of_all_sets(
                {name: rehearse(collection, *options) for name, collection in collections.items()}
            )
        results = {
            name: carry_out(collection, *options, bool(request)) for name, collection in collections.items()
        }
    summaries = {name: summary for name, (summary, _) in results.items()}
    if request:
        from saljob.report.page import write_report

        write_report(
            request, {name: findings for name, (_, findings) in results.items() if findings}, summaries
        )
    return of_all_sets(summaries)


def _sets(images: Location, masks: Places | None) -> Mapping[str | None, str | None]:
    """Each one's masks."""
    if masks is None:
        return dict.fromkeys(sets_of(images, "IMAGES") if SET in str(images) else [None])
    sets = sets_of(masks, "--masks")
    if len(sets) > 1 and SET not in str(images):
        raise SaljobError(f"with several data sets, IMAGES needs {SET} in its path")
    return sets


def _preload(methods: list[Method], scores: bool) -> None:
    from saljob.commands.run.task import Scorer

    for method in methods:
        method.preload()
    if scores:
        Scorer.preload()
