"""`saljob table`."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from saliency_lib import objects
from saljob.commands.export.look import check_threshold
from saljob.commands.export.task import Written
from saljob.datasets.maps import MapReader
from saljob.datasets.names import extension
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient
from saljob.engine.task import Items, ProgressHook, Task, TimeBox
from saljob.errors import DamagedStore, SaljobError, explain, system_errors_explained
from saljob.report.spreadsheet import csv_of
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.store.journal import Journal
from saljob.store.maps import stored_maps
from saljob.store.root import Root
from saljob.summary import MethodSummary, Summary, failures_of, summarise

_COLUMNS = ("image", "method", *objects.Facts._fields)


class MapItem(NamedTuple):
    key: str  # of the map and the options, which decide its row
    name: str
    address: Any
    size: int


@dataclass(frozen=True)
class Measure(Task[MapItem, Written]):
    result = Written
    label: str
    maps: MapReader
    is_probability: bool
    threshold: int | None

    def process(self, items: TimeBox[MapItem], prepared: None) -> Written:
        measured = Written()
        for item in items:
            try:
                saliency = self.maps.read(item.address)
                level = objects.level_of(saliency, self.is_probability, self.threshold)
                measured.records.append((item.key, objects.facts(saliency, level)))
            except (DamagedStore, OSError, MemoryError) as error:
                measured += self.give_up(item, explain(error))
        return measured

    def give_up(self, item: MapItem, reason: str) -> Written:
        return Written(failures=failures_of(item.name, [self.label], reason))


@system_errors_explained()
def table(
    store: Location,
    file: Location,
    method: str | None = None,
    *,
    threshold: int | None = None,
    matte: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    progress: ProgressHook | None = None,
) -> Summary:
    """Write a row of facts per image and method to `file`, a path or URL that ends in .csv or .parquet.

    The options are as for `saljob.export`.
    """
    root, target = Root.existing(store), folder_at(file)
    if (kind := extension(target.name)) not in ("csv", "parquet"):
        raise SaljobError(f"the table's name must end in .csv or .parquet, not {target.name}")
    if kind == "parquet" and not find_spec("pyarrow"):
        raise SaljobError("Parquet needs the parquet extra: install saljob with `pip install '.[parquet]'`")
    if root.folder.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another place")
    check_threshold(threshold)
    sources = stored_maps(root, [method] if method else [])
    journal = Journal(target.parent / f".{target.name}.journal")
    found, measured, rows = dict(journal.earlier()), Written(journal), []
    with cluster_for(workers, scheduler, client, preload=None) as cluster:
        for maps in sources:
            task = Measure(maps.label, maps.reader, maps.is_probability or matte, threshold)
            options = f"{task.is_probability} {threshold}"
            keys = np.array(
                [f"{stamp} {place.content} {options}" for stamp, place in zip(maps.stamps, maps.addresses)],
                object,
            )
            missing = [i for i in maps.reading_order() if keys[i] not in found]
            items = Items(MapItem, [keys, maps.names, maps.addresses, maps.sizes])[missing]
            cluster.run(task, items, progress, lambda maps=maps: [maps.probe("maps")], into=measured)  # type: ignore[misc]
            found.update(journal.records)
            rows += [(name, maps.label, *found[key]) for name, key in zip(maps.names, keys) if key in found]
    rows.sort(key=lambda row: row[:2])
    target.parent.write(target.name, csv_of([_COLUMNS, *rows]) if kind == "csv" else _parquet_of(rows))
    journal.clear()
    summary = summarise({maps.label: MethodSummary(images=len(maps)) for maps in sources}, measured.failures)
    for counts in summary["methods"].values():
        counts["exported"] = counts["images"] - counts["failed"]
    return summary


def _parquet_of(rows: Sequence[tuple[Any, ...]]) -> bytes:
    import pyarrow
    from pyarrow import parquet

    floats = ("centre_x", "centre_y", "area_share", "confidence")
    kinds = ["string", "string", *("float64" if name in floats else "int64" for name in _COLUMNS[2:])]
    columns = [pyarrow.array([row[i] for row in rows], kind) for i, kind in enumerate(kinds)]
    parquet.write_table(pyarrow.table(columns, names=_COLUMNS), file := io.BytesIO())
    return file.getvalue()
