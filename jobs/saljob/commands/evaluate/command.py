"""`saljob eval`."""

from collections.abc import Sequence
from typing import Any

from saljob.datasets.sets import SET, Places, exists, named, place_of, sets_of
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.storage.folder import Location
from saljob.summary import Summary, of_all_sets


@system_errors_explained()
def evaluate(
    sources: Places,
    masks: Places,
    *,
    images: Places | None = None,
    report: Location | None = None,
    scores: str | Sequence[str] | None = None,
    show: str | Sequence[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    mask_level: int | None = None,
    object_labels: str | Sequence[int] | None = None,
    masks_on: str | None = None,
    logits: bool | None = None,
    progress: ProgressHook | None = None,
) -> Any:
    """Score existing maps on the images that all of them have, and change none of them.

    Each source is a store, STORE/METHOD, or a folder of any tool's maps; `NAME=` in front, or a dictionary,
    names it. `images` has the photos for the report's gallery, if they are not where a store says.
    The rest is as for `saljob.run`.
    """
    sets, given = sets_of(masks, "--masks"), named(sources)
    if not given:
        raise SaljobError("give at least one store or folder of maps")
    with cluster_for(workers, scheduler, client, _preload) as cluster:
        # Imported only now, while the workers load on other cores.
        from saljob.commands.evaluate.comparison import Comparison
        from saljob.datasets.archives import Archives
        from saljob.datasets.masks import given_meaning
        from saljob.report.request import Request

        request = Request.of(report, sets, scores, show)
        meaning = given_meaning(mask_level, object_labels, masks_on)
        photos, archives = _photos_by_set(images, sets), Archives(cluster)
        comparisons = {
            name: Comparison(places, sets[name], meaning, photos.get(name), archives, logits)
            for name, places in _sources_by_set(given, sets).items()
            if places
        }
        if request:
            request.check_shown({name: comparison.names for name, comparison in comparisons.items()})
        findings = {
            name: each.score(cluster, progress, for_report=bool(request)) for name, each in comparisons.items()
        }
    summaries = {
        name: findings[name].summary if name in findings else Summary(methods={}, failures=[]) for name in sets
    }
    if request:
        from saljob.report.page import write_report

        write_report(request, findings, summaries)
    return of_all_sets(summaries)


def _sources_by_set(
    given: list[tuple[str | None, str]], sets: dict[str | None, str]
) -> dict[str | None, list[tuple[str | None, str]]]:
    """A source may lack some of several sets, but not all."""
    if None in sets:
        return {None: [(alias, place_of(place, None)) for alias, place in given]}
    found: dict[str | None, list[tuple[str | None, str]]] = {name: [] for name in sets}
    for alias, template in given:
        if SET not in template and len(sets) > 1:
            raise SaljobError(
                f"with several data sets, each source needs {SET} in its path, and {template} has none"
            )
        places = {name: place for name in sets if exists(place := place_of(template, name))}
        if not places:
            raise SaljobError(f"{template} matches none of the data sets {', '.join(map(str, sets))}")
        for name, place in places.items():
            found[name].append((alias or _name_of_folders(template, place), place))
    return found


def _name_of_folders(template: str, place: str) -> str | None:
    """A folder of maps that is called after its set is named after the one above. A store has its own names."""
    *parents, last = template.rstrip("/").split("/")
    if SET not in last or exists(f"{place}/zarr.json"):
        return None
    return last.replace(SET, "").strip("_-. ") or next((p for p in reversed(parents) if SET not in p), "maps")


def _photos_by_set(images: Places | None, sets: dict[str | None, str]) -> dict[str | None, str]:
    photos = sets_of(images, "--images") if images else {}
    if photos and not photos.keys() & sets.keys():
        raise SaljobError(f"--images and --masks must name the same data sets, with {SET} or NAME=DIR")
    return photos


def _preload() -> None:
    from saljob.commands.evaluate.task import Scorer

    Scorer.preload()
