"""`saljob eval`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from saliency_lib.metrics import SCORES
from saljob.commands.evaluate.sources import by_set, holds_arrays, sources_of
from saljob.datasets.sets import SET, Places, sets_of
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.report.notebook import Result
from saljob.storage.folder import Location

if TYPE_CHECKING:
    from saljob.datasets import chosen

type Chosen = chosen.Chosen  # evaluated only on demand, so that the command line need not import NumPy
type Arrays = Mapping[str, Any]  # by image


@system_errors_explained()
def evaluate(
    sources: Places | Arrays,
    masks: Places | Arrays,
    *,
    images: Places | None = None,
    only: Chosen | None = None,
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
    progress: ProgressHook | None = None,
) -> Result:
    """Score existing maps on the images that all of them have, and change none of them.

    Each source is a store, STORE/METHOD, a folder of any tool's maps, `saljob.open(STORE)[METHOD]`, or a
    mapping from images' names to arrays, as `masks` may be too. `NAME=` in front, or a dictionary, names it,
    and `{method}` in a path stands for each of several folders. `images` has the photos, if they are not where
    a store says. The rest is as for `saljob.run`.
    """
    sets: dict[str | None, Any] = {None: masks} if holds_arrays(masks) else sets_of(masks, "--masks")
    given = by_set(sources_of(sources), sets)
    with cluster_for(workers, scheduler, client, partial(_preload, str(scores))) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.evaluate.comparison import Comparison
        from saljob.datasets.archives import Archives
        from saljob.datasets.masks import given_meaning
        from saljob.report.conclusion import concluded
        from saljob.report.request import Request

        request = Request.of(
            report, sets, scores, show, group_by, ours, pooled, digits, latex_names, figure_width
        )
        meaning = given_meaning(mask_level, object_labels, masks_on)
        photos, archives = _photos_by_set(images, sets), Archives(cluster)
        comparisons = {
            name: Comparison(dict(places), sets[name], meaning, photos.get(name), archives, logits, only)
            for name, places in given.items()
            if places
        }
        numbers = {label: number for each in comparisons.values() for label, number in each.numbers.items()}
        labels = sorted(numbers, key=numbers.__getitem__)
        request.label_of_ours(labels)
        request.check_shown({name: comparison.names for name, comparison in comparisons.items()})
        findings = {
            name: each.score(cluster, progress, request.scoring, name) for name, each in comparisons.items()
        }
    return concluded(request, list(sets), findings, labels)


def _photos_by_set(images: Places | None, sets: dict[str | None, str]) -> dict[str | None, str]:
    photos = sets_of(images, "--images") if images else {}
    if photos and not photos.keys() & sets.keys():
        raise SaljobError(f"--images and --masks must name the same data sets, with {SET} or NAME=DIR")
    return photos


def _preload(scores: str) -> None:
    from saljob.commands.evaluate.task import Scorer

    Scorer.preload(tuple(name for name, score in SCORES.items() if score.is_named_only and name in scores))
