"""`saljob export`. It runs on threads of this process: the encoders let go of the interpreter's lock."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import cv2

from saljob.cluster.base import ProgressHook, check_workers
from saljob.errors import SaljobError, system_errors_explained
from saljob.exporting.destination import claim, file_names
from saljob.exporting.render import Box
from saljob.exporting.writer import Batch, Writer
from saljob.files.folder import Folder, LocalFolder, Location, existing_folder, folder_at
from saljob.report.spreadsheet import csv_writer
from saljob.sources import stored_sources
from saljob.store.root import Root
from saljob.summary import Failure, MethodSummary, Summary, summarise

KINDS = ("map", "mask", "overlay", "cutout")
OBJECTS_FILE = "objects.csv"


@system_errors_explained()
def export(
    store: Location,
    directory: Location,
    method: str | None = None,
    kind: str = "map",
    *,
    images: Location | None = None,
    threshold: int | None = None,
    boxes: bool = False,
    workers: int | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Write a PNG per map below `directory`, in the images' own folder tree.

    Args:
        method: which to export. If the store has several and none is named, each gets a subfolder.
        kind: a grey "map", a binary "mask", a heat "overlay" on the photo, or an RGBA "cutout" of it.
        images: the photos, if they are no longer where the store says.
        threshold: object is above this grey level; by default, above each map's Otsu threshold.
        boxes: also write objects.csv, with each object's bounding box, centre and area.
    """
    if kind not in KINDS:
        raise SaljobError(f"cannot export as {kind!r}; choose from {', '.join(KINDS)}")
    if (threshold or 0) not in range(255):
        raise SaljobError(f"the threshold must be a whole number from 0 to 254, not {threshold}")
    check_workers(workers)
    root, target = Root.existing(store), folder_at(directory)
    if not isinstance(target, LocalFolder):
        raise SaljobError("export writes to a local folder, not to a URL")
    sources = stored_sources(root, [method] if method else [])
    photos = _photo_folder(images or root.images) if kind in ("overlay", "cutout") else None

    batches, planned = [], [OBJECTS_FILE] if boxes else []
    for source in sources:
        subfolder = f"{source.folder.name}/" if len(sources) > 1 else ""
        planned += (files := [subfolder + name for name in file_names(source.names)])
        batches += [Batch(source, files, numbers) for numbers in source.by_segment()]
    claim(target, planned, sources, homes=[folder_at(place) for place in (images, root.images) if place])

    failures, objects = _write_all(Writer(target, kind, photos, threshold, boxes), batches, workers, progress)
    if boxes:
        with csv_writer(target, OBJECTS_FILE) as write_row:
            for row in [("image", "method", "object", *Box._fields), *sorted(objects)]:
                write_row(row)
    summary = summarise({source.label: MethodSummary(images=len(source.names)) for source in sources}, failures)
    for counts in summary["methods"].values():
        counts["exported"] = counts["images"] - counts["failed"]
    return summary


def _write_all(
    writer: Writer, batches: list[Batch], workers: int | None, progress: ProgressHook | None
) -> tuple[list[Failure], list[tuple[object, ...]]]:
    failures, objects, done, total = [], [], 0, sum(len(batch.numbers) for batch in batches)
    threads = ThreadPoolExecutor(workers or cv2.getNumberOfCPUs())
    try:
        for batch, (failed, found) in zip(batches, threads.map(writer.write, batches)):
            failures += failed
            objects += found
            done += len(batch.numbers)
            if progress:
                progress(done, total)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    return failures, objects


def _photo_folder(location: Location | None) -> Folder:
    try:
        return existing_folder(location or "")
    except SaljobError as error:
        raise SaljobError(f"overlays and cut-outs need the photos, but {error}; give --images") from None
