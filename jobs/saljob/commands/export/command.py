"""`saljob export`."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module

import numpy as np

from saliency_lib.objects import Box
from saljob.commands.export import plan
from saljob.commands.export.destination import Destination, check_place
from saljob.commands.export.look import Look
from saljob.commands.export.task import WriteFiles, Written
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset
from saljob.datasets.manifest import PENDING, Exported
from saljob.datasets.maps import Maps
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import Items, ProgressHook
from saljob.errors import SaljobError, system_errors_explained
from saljob.hashing import digest
from saljob.report.spreadsheet import csv_of
from saljob.storage.folder import Location
from saljob.storage.location import archive_of, existing_folder, folder_at
from saljob.store.lock import locked
from saljob.store.maps import stored_maps
from saljob.store.root import Root
from saljob.summary import MethodSummary, Summary, summarise

OBJECTS_FILE, _LOCK = "objects.csv", ".saljob-lock"


@system_errors_explained()
def export(
    store: Location,
    directory: Location,
    method: str | None = None,
    kind: str = "map",
    *,
    images: Location | None = None,
    threshold: int | None = None,
    matte: bool = False,
    background: str | None = None,
    trim: bool = False,
    aspect: str | None = None,
    size: int | None = None,
    format: str = "png",
    sharp: bool = True,
    boxes: bool = False,
    shards: bool = False,
    prune: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Write the files that `directory`, a path or URL, lacks: one per map, in the images' own folder tree.

    Args:
        method: which to export. If the store has several and none is named, each gets a subfolder.
        kind: a grey "map", a binary "mask", a heat "overlay" on the photo, a "cutout" or a "crop" of it.
        images: the photos, if they are no longer where the store says.
        threshold: object is above this grey level; by default above a half for a network, else Otsu's.
        matte: take any method's map for a probability, which is its own alpha.
        background: a colour to put behind a cut-out, such as "white" or "#f5f0e6".
        trim: keep only the object and a margin.
        aspect: a crop's, such as "16:9"; by default it is square.
        size: the longer side, in pixels.
        format: "png", "jpg" or "webp".
        sharp: redraw a cut-out's edge with the edge network, unless its map is sharp already.
        boxes: also write objects.csv, with each object's bounding box, centre and area.
        shards: pack the files into WebDataset's tar shards.
        prune: delete exported files whose images have gone.

    The rest is as for `saljob.run`.
    """
    look = Look(kind, threshold, matte, background, trim, aspect, size, format, sharp)
    root, target = Root.existing(store), folder_at(directory)
    # Maps alone need only libraries that let go of the interpreter's lock, and no decoder that could crash.
    with cluster_for(workers, scheduler, client, _preload if look.needs_photos else None) as cluster:
        sources = stored_maps(root, [method] if method else [])
        photos = (
            _photos_of(sources, images or root.images, Archives(cluster, root.archive_table))
            if look.needs_photos
            else None
        )
        check_place(target, sources, homes=[folder_at(place) for place in (images, root.images) if place])
        wanted = plan.wanted_of(sources, photos, look, shards)
        with locked(target, _LOCK) as lock:
            whose = sources[0].label if len(sources) == 1 else "several methods"
            destination = Destination(target, f"the {kind}s of {whose}")
            there = filter(destination.has, destination.files.values())
            gone = sum(drawn[:2] not in wanted for entry in there for drawn in entry.maps)
            kept = plan.kept_files(destination, wanted, shards=shards, boxes=boxes, prune=prune)
            reused = {drawn[:2] for file in kept for drawn in destination.files[file].maps} & wanted.keys()
            missing = [each for key, each in wanted.items() if key not in reused]
            files = list(plan.shard_files(missing, kept, size)) if shards else plan.loose_files(missing)
            planned = [Exported(item.file, PENDING, 0, [each.drawn for each in item.maps]) for item in files]
            destination.begin([*planned, Exported(OBJECTS_FILE, PENDING, 0, [])] if boxes else planned)

            readers = {maps.label: maps.reader for maps in sources}
            probabilities = {maps.label for maps in sources if maps.is_probability}
            sharp_maps = {maps.label for maps in sources if maps.is_sharp}
            written = cluster.run(
                WriteFiles(
                    look,
                    readers,
                    probabilities,
                    sharp_maps,
                    photos.reader if photos else None,
                    lock,
                    shards,
                    boxes,
                ),
                _as_items(files),
                progress and (lambda done, total: progress(done * len(missing) // total, len(missing))),
                lambda: [
                    *(maps.probe("maps") for maps in sources),
                    *([photos.probe("photos")] if photos else []),
                ],
                into=Written(destination.journal),
            )
            new: list[Exported] = destination.journal.records
            destination.files |= {entry.file: entry for entry in new}
            done = reused | {drawn[:2] for entry in new for drawn in entry.maps}
            _tidy(destination, kept | {entry.file for entry in planned}, wanted, done, prune)
            _write_boxes(destination, done, boxes)
            destination.finish()

    exported = Counter(label for label, _ in done - reused)
    old = Counter(label for label, _ in reused)
    methods = {
        maps.label: MethodSummary(images=len(maps), exported=exported[maps.label], reused=old[maps.label])
        for maps in sources
    }
    summary = summarise(methods, written.failures)
    summary["outdated"], summary["pruned"] = (0, gone) if prune else (gone, 0)
    return summary


def _preload() -> None:
    import_module("saljob.commands.export.task")


def _photos_of(sources: Sequence[Maps], location: Location | None, archives: Archives) -> Dataset[bytes]:
    try:
        home = folder_at(location or "")
        names = np.array(sorted({name for maps in sources for name in maps.names}), object)
        return archives.photos(home if archive_of(home) else existing_folder(location or ""), names)
    except SaljobError as error:
        raise SaljobError(f"overlays, cut-outs and crops need the photos, but {error}; give --images") from None


def _as_items(files: list[plan.FileItem]) -> Items[plan.FileItem]:
    names, maps = ([item[column] for item in files] for column in (0, 1))
    return Items(plan.FileItem, [names, maps, np.array([item.size for item in files])])


def _tidy(
    destination: Destination,
    current: set[str],
    wanted: dict[tuple[str, str], plan.Wanted],
    done: set[tuple[str, str]],
    prune: bool,
) -> None:
    """Delete files that others have replaced, and perhaps those whose images have gone."""
    for entry in [entry for entry in destination.files.values() if entry.file not in current and entry.maps]:
        still_wanted = {drawn[:2] for drawn in entry.maps if drawn[:2] in wanted}
        if (prune or still_wanted) and still_wanted <= done:
            destination.remove(entry.file)


def _write_boxes(destination: Destination, done: set[tuple[str, str]], wanted: bool) -> None:
    if wanted:
        maps = (drawn for entry in destination.files.values() for drawn in entry.maps if drawn[:2] in done)
        rows = {(m.image, m.label, number, *box) for m in maps for number, box in enumerate(m.boxes or [], 1)}
        destination.folder.write(
            OBJECTS_FILE, data := csv_of([("image", "method", "object", *Box._fields), *sorted(rows)])
        )
        destination.files[OBJECTS_FILE] = Exported(OBJECTS_FILE, len(data), digest(data), [])
    elif OBJECTS_FILE in destination.files:  # it would pass for that of the new files
        destination.remove(OBJECTS_FILE)
