"""`saljob status` and `saljob reclaim`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from saljob.errors import DamagedStore, SaljobError, system_errors_explained
from saljob.files.folder import Location
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.root import Root, writing
from saljob.store.segments import FULL, Origin, Segment
from saljob.store.shelf import Shelf
from saljob.summary import Failure, MethodSummary, Summary, summarise

_MAPS_PER_SEGMENT = 512
_REPAIR = "the next run repairs it"


@system_errors_explained()
def status(store: Location, *, verify: bool = False) -> Summary:
    """What the store holds, and how its last run went.

    With `verify`, every map is read and checked. Damaged ones are listed as failures, and marked for the
    next run to make again.
    """
    root = Root.existing(store)
    methods, failures = {}, []
    for label, shelf in root.shelves().items():
        finished, record = shelf.is_settled, shelf.read_summary()
        failures += record.pop("failures", [])
        record.pop("curves", None)
        rows = shelf.rows()
        present = rows[rows["present"]]
        if not finished:  # the record is of the run before
            record = {}
        method = methods[label] = cast(MethodSummary, {"images": len(present), **record})
        method.update(MethodSummary(maps=len(present), removed=len(rows) - len(present), finished=finished))
        method.update(
            MethodSummary(parameters=shelf.attributes["parameters"], version=shelf.attributes["version"])
        )
        if verify:
            problems = list(_damage(shelf, present))
            if finished and not shelf.is_settled:
                problems.append(("(index)", f"the index is damaged or missing; {_REPAIR}"))
            if finished and not record:
                problems.append(("(summary)", f"the summary is damaged or missing; {_REPAIR}"))
            failures += [Failure(image=image, method=label, reason=reason) for image, reason in problems]
    for label in root.unreadable_methods() if verify else ():
        methods[label] = MethodSummary(images=0)
        failures.append(
            Failure(image="(metadata)", method=label, reason=f"it is damaged or missing; {_REPAIR}")
        )
    return summarise(methods, failures)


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
            rows = _repacked(shelf, rows[rows["present"]])
            lock.confirm()
            shelf.finish(rows)
            shelf.sweep(rows)
            methods[label] = MethodSummary(maps=len(rows))
        freed = before - sum(file.size for file in folder.walk())
    return Summary(methods=methods, failures=[], freed_bytes=max(freed, 0))


def _damage(shelf: Shelf, rows: Rows) -> Iterator[tuple[str, str]]:
    for number, members in index.by_segment(rows).items():
        problems = []
        try:
            segment = Segment(shelf.folder, number)
            for position in rows["position"][members].tolist():
                try:
                    segment.read(position)
                except DamagedStore:
                    problems.append(
                        (segment.entries[position]["name"], f"the stored map is damaged; {_REPAIR}")
                    )
        except DamagedStore as error:
            problems.append((f"({len(members)} maps)", f"{error}; {_REPAIR}"))
        if problems:
            with suppress(SaljobError):  # a read-only copy can still be checked
                shelf.mark_damaged(number)
        yield from problems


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
    return index.merge(rows, writer.rows)
