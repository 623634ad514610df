"""`saljob reclaim`."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from saljob.errors import DamagedStore, system_errors_explained
from saljob.storage.folder import Location
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.method import StoredMethod
from saljob.store.root import Root, writing
from saljob.store.segments import Segment
from saljob.summary import MethodSummary, Summary


@system_errors_explained()
def reclaim(store: Location) -> Summary:
    """Free the space of superseded maps, removed images' maps, killed writes and old archives' tables."""
    folder = Root.existing(store).folder
    methods = {}
    with writing(folder) as (root, lock):
        before = sum(file.size for file in folder.walk())
        for label, method in root.methods().items():
            rows = method.rows()
            method.begin()
            kept = rows[rows["state"] != index.REMOVED]
            kept = index.merge(kept, method.copy(_among_dead_maps(method, kept)))
            lock.confirm()
            method.commit(kept)
            method.sweep(kept)
            methods[label] = MethodSummary(maps=len(kept), deleted=len(rows) - len(kept))
        root.sweep_archive_tables()
        freed = before - sum(file.size for file in folder.walk())
    return Summary(methods=methods, failures=[], freed_bytes=max(freed, 0))


def _among_dead_maps(method: StoredMethod, rows: Rows) -> Iterator[tuple[str, np.void]]:
    """List the names and rows in segments that also hold dead maps.

    Damaged segments wait for a run's repair.
    """
    for number, live in index.by_segment(rows).items():
        with suppress(DamagedStore):
            entries = Segment(method.folder, number).entries
            if len(live) < len(entries):
                yield from ((entries[row["position"]]["name"], row) for row in rows[live])
