"""`saljob reclaim`."""

from contextlib import suppress

from saljob.errors import DamagedStore, system_errors_explained
from saljob.files.folder import Location
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.root import Root, writing
from saljob.store.segments import FULL, Origin, Segment
from saljob.store.shelf import Shelf
from saljob.summary import MethodSummary, Summary

_MAPS_PER_SEGMENT = 512


@system_errors_explained()
def reclaim(store: Location) -> Summary:
    """Free the space of superseded maps, of maps of removed images, and of killed writes."""
    folder = Root.existing(store).folder
    methods = {}
    with writing(folder) as (root, lock):
        before = sum(file.size for file in folder.walk())
        for label, shelf in root.shelves().items():
            rows = shelf.rows()
            shelf.begin()
            kept = _repacked(shelf, rows[rows["state"] != index.REMOVED])
            lock.confirm()
            shelf.commit(kept)
            shelf.sweep(kept)
            methods[label] = MethodSummary(maps=len(kept), deleted=len(rows) - len(kept))
        freed = before - sum(file.size for file in folder.walk())
    return Summary(methods=methods, failures=[], freed_bytes=max(freed, 0))


def _repacked(shelf: Shelf, rows: Rows) -> Rows:
    """Copy the live maps out of segments that also hold dead ones. Damaged segments wait for a run's repair."""
    writer = shelf.writer()
    for number, live in index.by_segment(rows).items():
        with suppress(DamagedStore):
            segment = Segment(shelf.folder, number)
            for row in rows[live] if len(live) < len(segment.entries) else ():
                position = int(row["position"])
                origin = Origin(*(int(row[name]) for name in Origin._fields))
                writer.add(segment.entries[position]["name"], segment.read(position), origin)
                if writer.held_bytes > FULL or writer.held_maps >= _MAPS_PER_SEGMENT:
                    writer.commit()
    writer.commit()
    repacked = index.merge(rows, writer.rows)
    repacked["state"] = rows["state"]
    return repacked
