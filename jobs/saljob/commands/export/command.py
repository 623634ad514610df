"""`saljob export`. It runs on threads of this process: the encoders let go of the interpreter's lock."""

import cv2
import numpy as np

from saljob.commands.export.destination import claim, file_names
from saljob.commands.export.render import Box
from saljob.commands.export.task import MapItem, WriteFiles
from saljob.datasets.files import PhotoFiles
from saljob.engine.choose import check_workers
from saljob.engine.task import Items, ProgressHook
from saljob.engine.threads import run_on_threads
from saljob.errors import SaljobError, system_errors_explained
from saljob.report.spreadsheet import csv_writer
from saljob.storage.folder import Folder, Location
from saljob.storage.local import LocalFolder
from saljob.storage.location import existing_folder, folder_at
from saljob.store.maps import stored_maps
from saljob.store.root import Root
from saljob.summary import MethodSummary, Summary, summarise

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
    sources = stored_maps(root, [method] if method else [])
    photos = PhotoFiles(_photo_folder(images or root.images)) if kind in ("overlay", "cutout") else None

    parts = []
    for maps in sources:
        files = np.array(file_names(maps.names), object)
        files = f"{maps.folder.name}/" + files if len(sources) > 1 else files
        columns = np.full(len(maps), maps.label, object), maps.names, maps.addresses, files, maps.sizes
        parts.append([column[maps.reading_order()] for column in columns])
    items = Items(MapItem, map(np.concatenate, zip(*parts)))
    planned = [*([OBJECTS_FILE] if boxes else []), *(item.file for item in items)]
    claim(target, planned, sources, homes=[folder_at(place) for place in (images, root.images) if place])

    task = WriteFiles({maps.label: maps.reader for maps in sources}, target, kind, photos, threshold, boxes)
    written = run_on_threads(workers or cv2.getNumberOfCPUs(), task, items, progress)
    if boxes:
        with csv_writer(target, OBJECTS_FILE) as write_row:
            for row in [("image", "method", "object", *Box._fields), *sorted(written.objects)]:
                write_row(row)
    summary = summarise(
        {source.label: MethodSummary(images=len(source.names)) for source in sources}, written.failures
    )
    for counts in summary["methods"].values():
        counts["exported"] = counts["images"] - counts["failed"]
    return summary


def _photo_folder(location: Location | None) -> Folder:
    try:
        return existing_folder(location or "")
    except SaljobError as error:
        raise SaljobError(f"overlays and cut-outs need the photos, but {error}; give --images") from None
