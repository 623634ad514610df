"""`saljob table`."""

import io
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from saliency_lib.objects import Facts
from saljob.commands.table.measure import MapItem, Measure, Measured
from saljob.datasets.names import extension
from saljob.engine.choose import cluster_for
from saljob.engine.cluster import DaskClient, Engine
from saljob.engine.task import Items, ProgressHook
from saljob.errors import SaljobError, check_whole, system_errors_explained
from saljob.report.spreadsheet import csv_of, distinct
from saljob.storage.folder import Folder, Location
from saljob.storage.location import folder_at
from saljob.store.journal import Journal
from saljob.store.maps import StoredMaps, stored_maps
from saljob.store.root import Root
from saljob.summary import MethodSummary, Summary, summarise

if TYPE_CHECKING:
    import pyarrow as pa

type Row = tuple[Any, ...]

_COLUMNS = ("image", "method", *Facts._fields)
_FLOATS = ("centre_x", "centre_y", "area_share", "confidence")

log = logging.getLogger(__name__)


@system_errors_explained()
def table(
    store: Location,
    file: Location | None = None,
    method: str | None = None,
    *,
    max_confidence: float | None = None,
    threshold: int | None = None,
    matte: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: DaskClient | None = None,
    progress: ProgressHook | None = None,
) -> Summary | list[dict[str, Any]]:
    """Write a row of facts per image and method to `file`, a path or URL that ends in .csv or .parquet.

    Without a file, return the rows as dictionaries, ready for `pandas.DataFrame`. `max_confidence` keeps only
    the rows up to that. The other options are as for `saljob.export`.
    """
    root, target = Root.existing(store), None if file is None else folder_at(file)
    _check(root, target, max_confidence, threshold)
    sources = stored_maps(root, [method] if method else [])
    journal = target and Journal(target.parent / f".{target.name}.journal")
    measured, rows = Measured(journal or []), []
    found = dict(journal.earlier()) if journal else {}
    with cluster_for(workers, scheduler, client, preload=None) as cluster:
        for maps in sources:
            task = Measure(maps.label, maps.reader, maps.is_probability or matte, threshold)
            rows += _rows_of(maps, task, found, measured, cluster, progress)
    rows = sorted(
        (row for row in rows if max_confidence is None or row[-1] <= max_confidence), key=lambda row: row[:2]
    )
    others = _other_columns(root, rows)
    header = [*_COLUMNS, *distinct(others.column_names if others is not None else [], _COLUMNS)]
    if target is None or extension(target.name) == "csv":
        whole = (
            rows if others is None else [(*row, *more.values()) for row, more in zip(rows, others.to_pylist())]
        )
        if target is None or journal is None:
            for failure in measured.failures:
                log.warning("%s has no row: %s", failure["image"], failure["reason"])
            return [dict(zip(header, row)) for row in whole]
        target.parent.write(target.name, csv_of([header, *whole]))
    else:
        target.parent.write(target.name, _parquet_of(rows, header, others))
    assert journal
    journal.clear()
    labels = [row[1] for row in rows]
    methods = {
        maps.label: MethodSummary(images=len(maps), exported=labels.count(maps.label)) for maps in sources
    }
    return summarise(methods, measured.failures)


def _check(root: Root, target: Folder | None, max_confidence: float | None, threshold: int | None) -> None:
    check_whole("threshold", threshold, range(255))
    if max_confidence is not None and not 0 <= max_confidence <= 1:
        raise SaljobError(f"--max-confidence must be from 0 to 1, not {max_confidence}")
    if target and extension(target.name) not in ("csv", "parquet"):
        raise SaljobError(f"the table's name must end in .csv or .parquet, not {target.name}")
    if target and root.folder.holds(target):
        raise SaljobError(f"{target} is inside the store; choose another place")
    if target and root.source and root.source.list == target.location:
        raise SaljobError(f"{target} is the table that names the images; choose another name")


def _rows_of(
    maps: StoredMaps,
    task: Measure,
    found: dict[str, Any],
    measured: Measured,
    cluster: Engine,
    progress: ProgressHook | None,
) -> list[Row]:
    """Measure the maps that are not among those `found` by a call that was stopped."""
    options = f"{task.is_probability} {task.threshold}"
    keys = np.array(
        [f"{stamp} {place.content} {options}" for stamp, place in zip(maps.stamps, maps.addresses)], object
    )
    missing = [i for i in maps.reading_order() if keys[i] not in found]
    items = Items(MapItem, [keys, maps.names, maps.addresses, maps.sizes])[missing]
    cluster.run(task, items, progress, lambda: [maps.probe("maps")], into=measured)
    found.update(getattr(measured.records, "records", measured.records))
    return [(name, maps.label, *found[key]) for name, key in zip(maps.names, keys) if key in found]


def _other_columns(root: Root, rows: Sequence[Row]) -> pa.Table | None:
    try:
        return root.source and root.source.other_columns(np.array([row[0] for row in rows], object))
    except SaljobError as error:
        log.warning("The source's other columns are left out, since %s.", error)
        return None


def _parquet_of(rows: Sequence[Row], header: list[str], others: pa.Table | None) -> bytes:
    import pyarrow
    from pyarrow import parquet

    kinds = ["string", "string", *("float64" if name in _FLOATS else "int64" for name in _COLUMNS[2:])]
    columns = [pyarrow.array([row[i] for row in rows], kind) for i, kind in enumerate(kinds)]
    columns += [] if others is None else others.columns
    parquet.write_table(pyarrow.table(columns, names=header), file := io.BytesIO())
    return file.getvalue()
