"""`saljob run`."""

import logging
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from saljob.datasets.sets import SET, Places, place_of, sets_of
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import USUAL_MEMORY, ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.methods.choose import Given, Runtime, choose
from saljob.methods.method import Method
from saljob.report.notebook import Result
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.summary import of_all_sets

if TYPE_CHECKING:
    from saljob.datasets import chosen, given

# Aliases are evaluated only on demand, so the command line can inspect `run` without importing NumPy.
type Images = given.Images
type Chosen = chosen.Chosen

_DEFAULT_STORE, _DEFAULT_METHOD = "saliency.zarr", "w2ms"

log = logging.getLogger(__name__)


@system_errors_explained()
def run(
    images: Images,
    method: Given | Sequence[Given] | Mapping[str, Given] | None = None,
    out: Location = _DEFAULT_STORE,
    masks: Places | None = None,
    *,
    column: str | None = None,
    id: str | None = None,
    only: Chosen | None = None,
    parameters: Mapping[str, Any] | None = None,
    coarse: Location | None = None,
    report: Location | None = None,
    scores: str | Sequence[str] | None = None,
    show: str | Sequence[str] | None = None,
    group_by: str | None = None,
    ours: str | None = None,
    pooled: bool = False,
    digits: int | None = None,
    latex_names: bool = False,
    figure_width: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    mask_level: int | None = None,
    object_labels: str | Sequence[int] | None = None,
    masks_on: str | None = None,
    logits: bool | None = None,
    force: bool = False,
    limit: int | None = None,
    dry_run: bool = False,
    archives: bool = False,
    timeout: float = 120,
    memory_limit: float | None = None,
    device: str = "cpu",
    backbone: Location | None = None,
    progress: ProgressHook | None = None,
) -> Result:
    """Make the maps that the store `out` lacks, and score all against `masks`.

    `{set}` in the paths, or a dictionary of `masks`, makes it several data sets.

    Args:
        images: a folder, a zip or tar archive, a text file that lists images, or a CSV, TSV or Parquet table,
            each of which may be in a bucket; or a list of paths, or a data frame.
        column, id: a table's columns with the pictures and their names. `masks` may be a column too.
        only: the images to take, as names, a text file of names, or a table with an `image` column.
        method: one or several of: a built-in name, "all", an ONNX file, "module:function", or a function.
            By default it is "w2ms".
            A name may have parameters, as in "dsp[area=200]". A dictionary gives the methods names of your own.
        parameters: values by "NAME", for every method that has it, or by "METHOD.NAME". A list is a sweep.
        coarse: the maps for `refine`, as a folder, a store or STORE/METHOD.
        report: a folder for the HTML report and its tables.
        scores, show: the scores that tables give, and the images that the qualitative figure shows.
            The dear scores, such as "hce", are computed only if they are named.
        group_by, pooled: also score each group, by "size", "folder" or "FILE.csv:COLUMN"; or all sets as one.
        ours, figure_width: the method that figures draw boldly; and their width, "column" or "page".
        digits, latex_names: the decimals in tables; and that the methods' names are raw LaTeX.
        workers: processes of the local cluster. Or give an existing one as `scheduler` or `client`.
        mask_level, object_labels: a mask is object above this grey level, or where it has these values.
            By default that is decided from the masks.
        masks_on: "upright" or "stored", if masks are drawn on photos that EXIF turns.
        logits: whether `coarse` maps with values outside [0, 1] are logits.
        force: make the maps again, even those that are up to date.
        limit: take only this many images, the first by name.
        dry_run: change nothing; give the plan, and estimate its time and space.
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
    given = [_DEFAULT_METHOD] if given is None else given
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
    for remark in filter(None, (each.remark for each in methods)):
        log.info("%s", remark)
    memory = USUAL_MEMORY + sum(each.memory - USUAL_MEMORY for each in methods)
    with cluster_for(workers, scheduler, client, preload, memory) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.run.collection import Collection
        from saljob.commands.run.one_set import plan_set, run_set
        from saljob.commands.run.work import Options
        from saljob.datasets.archives import Archives
        from saljob.datasets.given import Given as GivenImages
        from saljob.datasets.masks import given_meaning
        from saljob.report.conclusion import concluded
        from saljob.report.request import Request
        from saljob.store.root import Root

        request = Request.of(
            report, sets, scores, show, group_by, ours, pooled, digits, latex_names, figure_width
        )
        request.label_of_ours(labels := [each.label for each in methods])
        meaning = given_meaning(mask_level, object_labels, masks_on)
        collections = {}
        for name, its_masks in sets.items():
            its_inputs = {option: place_of(place, name) for option, place in inputs.items()}
            store = folder_at(place_of(out, name))
            if method is None and (others := Root(store).methods()) and _DEFAULT_METHOD not in others:
                log.warning(
                    "%s has %s; adding %s, since no --method is given.",
                    store,
                    ", ".join(others),
                    _DEFAULT_METHOD,
                )
            its_images = place_of(images, name) if isinstance(images, str | os.PathLike) else images
            opener = Archives(cluster, Root(store).archive_table, archives)
            collections[name] = Collection(
                name, GivenImages(its_images, column, id, its_masks), meaning, its_inputs, store, opener, logits
            )
            if only is not None:
                collections[name].choose(only)
            collections[name].limit(limit or len(collections[name].images))
        request.check_shown({name: collection.images.names for name, collection in collections.items()})
        for each in methods if cluster.is_local else ():
            each.require_here()
        options = methods, Options(force, timeout, request.scoring), cluster, progress
        if dry_run:
            return Result(of_all_sets({name: plan_set(each, *options) for name, each in collections.items()}))
        findings = {name: run_set(collection, *options) for name, collection in collections.items()}
    return concluded(request, list(sets), findings, labels)


def _sets(images: Images, masks: Places | None) -> Mapping[str | None, str | None]:
    """Give the masks of each data set, by its name."""
    has_sets = isinstance(images, str | os.PathLike) and SET in os.fspath(images)
    if masks is None:
        return dict.fromkeys(sets_of(str(images), "IMAGES") if has_sets else [None])
    sets = sets_of(masks, "--masks")
    if len(sets) > 1 and not has_sets:
        raise SaljobError(f"with several data sets, IMAGES needs {SET} in its path")
    return sets


def _preload(methods: list[Method], scores: bool) -> None:
    from saljob.commands.run.make_maps import Scorer

    for method in methods:
        method.preload()
    if scores:
        Scorer.preload()
