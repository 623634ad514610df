"""`saljob export`. It runs on threads of this process: the encoders let go of the interpreter's lock."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import cv2

from saljob import render
from saljob.cluster.base import ProgressHook
from saljob.errors import BadImage, DamagedStore, SaljobError, explain, system_errors_explained
from saljob.files.decode import Picture, decode
from saljob.files.folder import Folder, LocalFolder, Location, existing_folder, folder_at
from saljob.files.pairing import stem
from saljob.files.png import encode_png
from saljob.files.scan import EXPORT_MARKER
from saljob.hashing import digest
from saljob.report.spreadsheet import csv_writer
from saljob.sources import Source, stored_sources
from saljob.store import index
from saljob.store.root import Root
from saljob.store.segments import SegmentReader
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
    if not 0 <= (threshold or 0) <= 254 or (workers is not None and workers < 1):
        raise SaljobError("the threshold must be from 0 to 254, and there must be at least one worker")
    root, target = Root.existing(store), folder_at(directory)
    if not isinstance(target, LocalFolder):
        raise SaljobError("export writes to a local folder, not to a URL")
    sources = stored_sources(root, [method] if method else [])
    homes = [folder_at(place) for place in (images, root.images) if place]
    photos = _photo_folder(images or root.images) if kind in ("overlay", "cutout") else None
    subfolders = [f"{source.folder.name}/" if len(sources) > 1 else "" for source in sources]
    files = [
        [subfolder + name for name in file_names(source.names)]
        for source, subfolder in zip(sources, subfolders)
    ]
    _claim(
        target, root, homes, sources, [*(name for names in files for name in names), *[OBJECTS_FILE] * boxes]
    )

    exporter = _Exporter(target, kind, photos, threshold, boxes)
    batches = [(source, names, batch) for source, names in zip(sources, files) for batch in _batches(source)]
    failures, objects, done, total = [], [], 0, sum(map(len, files))
    threads = ThreadPoolExecutor(workers or cv2.getNumberOfCPUs())
    try:
        for (_, _, batch), (failed, found) in zip(
            batches, threads.map(lambda batch: exporter.write(*batch), batches)
        ):
            failures += failed
            objects += found
            done += len(batch)
            if progress:
                progress(done, total)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if boxes:
        with csv_writer(target, OBJECTS_FILE) as write_row:
            for row in [("image", "method", "object", *render.Box._fields), *objects]:
                write_row(row)
    summary = summarise({source.label: MethodSummary(images=len(source.names)) for source in sources}, failures)
    for counts in summary["methods"].values():
        counts["exported"] = counts["images"] - counts["failed"]
    return summary


def file_names(images: Sequence[str] | Any) -> list[str]:
    """01.png for 01.jpg; but 01.jpg.png wherever that would collide, also on a disk that ignores case."""
    names = [f"{stem(image)}.png" for image in images]
    while True:
        counts = Counter(name.casefold() for name in names)
        unique = [f"{image}.png" if counts[name.casefold()] > 1 else name for image, name in zip(images, names)]
        if unique == names:
            return names
        names = unique


def _batches(source: Source) -> list[list[int]]:
    """The maps' numbers by segment, so that each is decompressed once."""
    assert source.rows is not None
    return [part.tolist() for part in index.by_segment(source.rows).values()]


def _photo_folder(location: Location | None) -> Folder:
    try:
        return existing_folder(location or "")
    except SaljobError as error:
        raise SaljobError(f"overlays and cut-outs need the photos, but {error}; give --images") from None


def _claim(
    target: LocalFolder, root: Root, homes: list[Folder], sources: list[Source], files: list[str]
) -> None:
    """Only an earlier export's files may be replaced. Its marker also keeps them out of later scans."""
    if root.folder.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another folder")
    for home in homes:
        inside = f"{target.location[len(home.location) + 1 :]}/"
        if home == target or (
            home.holds(target) and any(name.startswith(inside) for s in sources for name in s.names)
        ):
            raise SaljobError(f"{target} holds source images; choose another folder")
    ours = target.find(EXPORT_MARKER) and not any(map(target.holds, homes))
    if not os.path.exists(target.location) or not os.listdir(target.location):
        target.write(EXPORT_MARKER, b"")
    elif not ours and (taken := next((name for name in files if os.path.lexists(f"{target}/{name}")), None)):
        raise SaljobError(f"{target}/{taken} exists and may not be from an export; choose an empty folder")


@dataclass(frozen=True)
class _Exporter:
    target: LocalFolder
    kind: str
    photos: Folder | None
    threshold: int | None
    boxes: bool

    def write(
        self, source: Source, files: list[str], batch: list[int]
    ) -> tuple[list[Failure], list[tuple[Any, ...]]]:
        failures, objects, segments = [], [], SegmentReader(source.folder)
        safe_folders = set()
        for i in batch:
            try:
                if (folder := os.path.dirname(files[i])) not in safe_folders:
                    if not self.target.holds(self.target / folder):
                        raise BadImage(f"{files[i]} would be written outside {self.target}")
                    safe_folders.add(folder)
                saliency = segments.read(*source.addresses[i])
                self.target.write(files[i], encode_png(self._drawn(saliency, source, i)), durable=False)
            except (BadImage, DamagedStore, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
                failures.append(Failure(image=source.names[i], method=source.label, reason=explain(error)))
                continue
            if self.boxes:
                found = render.boxes(render.mask(saliency, self.threshold))
                objects += [(source.names[i], source.label, n, *box) for n, box in enumerate(found, 1)]
        return failures, objects

    def _drawn(self, saliency: Any, source: Source, i: int) -> Any:
        if self.kind == "map":
            return saliency
        if self.kind == "mask":
            return render.mask(saliency, self.threshold)
        picture = self._photo(source, i)
        return (
            render.overlay(picture, saliency)
            if self.kind == "overlay"
            else render.cutout(picture, saliency, self.threshold)
        )

    def _photo(self, source: Source, i: int) -> Picture:
        assert self.photos and source.rows is not None
        try:
            data = self.photos.read(source.names[i])
        except OSError as error:
            raise BadImage(explain(error)) from None
        if digest(data) != source.rows["content"][i]:
            raise BadImage("the photo is not the one that the map was made from; run the job again")
        return decode(data)
