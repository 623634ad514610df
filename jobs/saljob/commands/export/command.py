"""`saljob export`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from saljob.commands.export.destination import Destination, check_place
from saljob.commands.export.execute import carry_out
from saljob.commands.export.look import TRAINING_SETS, Look
from saljob.commands.export.plan import Plan
from saljob.commands.export.samples import Sampler
from saljob.commands.export.selection import CORRECTED, Selection
from saljob.commands.export.situation import Situation
from saljob.commands.export.write_files import WriteFiles
from saljob.datasets.archives import Archives
from saljob.datasets.chosen import Chosen, chosen_among
from saljob.datasets.manifest import Drawn
from saljob.datasets.masks import corrected_masks
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import Check, ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.store.lock import locked
from saljob.store.maps import stored_maps
from saljob.store.root import Root
from saljob.summary import Failure, Summary, failures_of, summarise

_LOCK = ".saljob-lock"


@system_errors_explained()
def export(
    store: Location,
    directory: Location,
    method: str | None = None,
    kind: str = "map",
    *,
    fallback: str | None = None,
    corrected: Location | None = None,
    only: Chosen | None = None,
    images: Any = None,
    threshold: int | None = None,
    matte: bool = False,
    largest: bool = False,
    background: str | None = None,
    trim: bool = False,
    aspect: str | None = None,
    fill: float | None = None,
    size: int | None = None,
    format: str | None = None,
    quality: int | None = None,
    sharp: bool = True,
    boxes: bool = False,
    shards: bool = False,
    with_photos: bool = False,
    prune: bool = False,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Write the files that `directory`, a path or URL, lacks: one per map, in the images' own folder tree.

    Args:
        method: which to export. If the store has several and none is named, each gets a subfolder.
        kind: a grey "map", a binary "mask", a heat "overlay" on the photo, a "cutout" or a "crop" of it;
            or a training set as "coco", "yolo" or "parquet".
        fallback: the method for images that `method` has no map of.
        corrected: a folder of masks that take the place of their images' maps.
        only: the images to export, as names, a text file of names, or a table with an `image` column.
        images: the photos or their table, if they are no longer where the store says.
        threshold: object is above this grey level; by default above a half for a network, else Otsu's.
        matte: take any method's map for a probability, which is its own alpha.
        largest: keep only the largest object.
        background: a colour to put behind a cut-out, such as "white" or "#f5f0e6".
        trim: keep only the object and a margin.
        aspect: of a crop, or of a cut-out's canvas, such as "16:9"; by default it is square.
        fill: the share of that canvas which the object's box takes, along the side that limits it.
        size: the longer side, in pixels.
        format, quality: "png", "jpg" or "webp", by default "png", or "jpg" in a training set; and 1 to 100.
        sharp: redraw a cut-out's edge with the edge networks, unless its map is sharp already.
        boxes: also write objects.csv, with each object's bounding box, centre and area.
        shards, with_photos: pack the files into WebDataset's tar shards; add each photo and its sidecars.
        prune: delete exported files whose images have gone.
        dry_run: change nothing, and give the plan.

    The rest is as for `saljob.run`.
    """
    format = format or ("jpg" if kind in TRAINING_SETS else "png")
    look = Look(
        kind, threshold, matte, background, trim, aspect, size, format,
        sharp, fill, largest, quality, boxes, shards, with_photos,
    )  # fmt: skip
    root, target = Root.existing(store), folder_at(directory)
    # Maps alone need only libraries that let go of the interpreter's lock, and no decoder that could crash.
    with cluster_for(
        workers, scheduler, client, _preload if look.needs_photos and not dry_run else None
    ) as cluster:
        archives = Archives(cluster, root.archive_table)
        selection, names = _selection(root, look, method, fallback, corrected, only, archives)
        assert root.source
        source = root.source.at(images)
        photos_there = check_place(
            target, root.folder, {root.source.folder, source.folder}, () if source.table else names
        )
        situation = Situation.of(root, source, selection, look, archives)
        with nullcontext() if dry_run else locked(target, _LOCK) as lock:
            destination = Destination(target, photos_there)
            plan = situation.plan(destination, prune)
            if lock is None:
                return _summary_of_plan(situation, plan, prune)

            def checks() -> list[Check]:
                others = {"photos": situation.photos, "corrected masks": selection.corrected}
                probes = [each.probe(role) for role, each in others.items() if each]
                return [*(maps.probe("maps") for maps in selection.stored), *probes]

            sampler = Sampler(look, selection.sources, situation.photos.reader if situation.photos else None)
            task, layout = WriteFiles(sampler, lock, situation.schema), selection.layout(look)
            written = carry_out(
                plan,
                task,
                layout,
                destination,
                situation.manifest,
                situation.columns,
                cluster,
                progress,
                checks,
            )
    wanted = {each.drawn[:3] for each in situation.wanted}
    exported = [drawn for entry in written.files for drawn in entry.maps if drawn[:3] in wanted]
    return _summary(situation, plan, prune, "exported", exported, written.failures)


def _preload() -> None:
    import_module("saljob.commands.export.write_files")


def _selection(
    root: Root,
    look: Look,
    method: str | None,
    fallback: str | None,
    corrected: Location | None,
    only: Chosen | None,
    archives: Archives,
) -> tuple[Selection, Sequence[str]]:
    """Choose each image's map. Also gives the names of all images that have one."""
    if fallback and (not method or method == fallback):
        raise SaljobError("--fallback stands in for another method; name that with --method")
    stored = stored_maps(root, [label for label in (method, fallback) if label])
    if len(stored) > 1 and not method and (corrected or look.is_training_set):
        labels = ", ".join(maps.label for maps in stored)
        raise SaljobError(f"{root.folder} holds several methods ({labels}); choose one with --method")
    names = sorted({name for maps in stored for name in maps.names})
    chosen, unknown = (None, []) if only is None else chosen_among(names, only)
    selection = Selection.of(stored, are_alternatives=bool(fallback), only=chosen)
    for name in unknown:
        selection.failures += failures_of(name, [stored[0].label], "--only names it, but it has no map")
    if corrected:
        selection.correct(corrected_masks(corrected, archives), np.array(names, object))
    return selection, names


def _summary_of_plan(situation: Situation, plan: Plan, prune: bool) -> Summary:
    to_export = [each.drawn for item in plan.writes for each in item.wanted]
    summary = _summary(situation, plan, prune, "to_export", to_export, [])
    summary["plan"] = {
        "write": [item.file for item in plan.writes if not item.replaces],
        "replace": [item.file for item in plan.writes if item.replaces],
        "delete": [entry.file for entry, _ in plan.deletions],
    }
    return summary


def _summary(
    situation: Situation, plan: Plan, prune: bool, called: Any, new: Iterable[Drawn], failures: list[Failure]
) -> Summary:
    def by_label(maps: Iterable[Drawn]) -> Counter[str]:
        return Counter(drawn.label for drawn in maps if drawn.part != "labels")

    selection = situation.selection
    counts = {"images": by_label(each.drawn for each in situation.wanted), called: by_label(new)}
    counts["reused"] = by_label(plan.reused)
    labels = [maps.label for maps in selection.stored] + [CORRECTED] * bool(selection.corrected)
    labels += sorted({failure["method"] for failure in failures} - set(labels))
    methods: dict[str, Any] = {label: {name: each[label] for name, each in counts.items()} for label in labels}
    summary = summarise(methods, selection.failures + failures)
    summary["outdated"], summary["pruned"] = (0, plan.outdated) if prune else (plan.outdated, 0)
    return summary
