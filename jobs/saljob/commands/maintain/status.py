"""`saljob status`."""

from contextlib import suppress
from typing import cast

from saljob.errors import DamagedStore, SaljobError, system_errors_explained
from saljob.storage.folder import Location
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.method import StoredMethod
from saljob.store.root import Root
from saljob.store.segments import Segment
from saljob.summary import Failure, MethodSummary, Summary, summarise


@system_errors_explained()
def status(store: Location, *, verify: bool = False) -> Summary:
    """Report what the store holds, and how its last run went.

    With `verify`, every map is read and checked. Damaged ones are listed as failures, and marked for the
    next run to make again.
    """
    root = Root.existing(store)
    methods, failures = {}, []
    for label, stored in root.methods().items():
        rows = stored.rows()
        record, is_current = stored.read_summary(rows)
        record = record if is_current else {}
        failures += record.pop("failures", [])
        record.pop("curves", None)
        if "scores" in record and "masks" not in record:  # they may be any, so they get a table of their own
            record["masks_stamp"] = label
        maps = index.count_current(rows)
        methods[label] = cast(MethodSummary, {"images": maps, **record}) | MethodSummary(
            maps=maps,
            removed=index.count_removed(rows),
            finished=stored.is_settled and bool(record),
            parameters=stored.attributes["parameters"],
            version=stored.attributes["version"],
        )
        if verify:
            failures += [_damage(label, *problem) for problem in _verify(stored, rows)]
    known = {(failure["image"], failure["method"]): failure for failure in root.failures_so_far().earlier()}
    failures = [failure for failure in failures if (failure["image"], failure["method"]) not in known]
    failures += [failure for failure in known.values() if failure["method"] in methods]
    for label in root.unreadable_methods() if verify else ():
        methods[label] = MethodSummary(images=0)
        failures.append(_damage(label, "(metadata)", "it is damaged or missing"))
    return summarise(methods, failures)


def _damage(label: str, what: str, problem: str) -> Failure:
    return Failure(image=what, method=label, reason=f"{problem}; the next run repairs it")


def _verify(stored: StoredMethod, rows: Rows) -> list[tuple[str, str]]:
    """Read every map, and list what is damaged and how."""
    rows = index.current(rows)
    found = {
        number: _check(stored, number, rows[members]) for number, members in index.by_segment(rows).items()
    }
    damaged = [number for number, problems in found.items() if problems]
    if damaged and stored.refresh():  # those segments may just have been reclaimed
        return _verify(stored, stored.rows())
    for number in damaged:
        with suppress(SaljobError):  # a read-only copy can still be checked
            stored.mark_damaged(number)
    lost = [("(index)", "it is damaged or missing")] if stored.lost_its_index else []
    return lost + [problem for number in damaged for problem in found[number]]


def _check(stored: StoredMethod, number: int, rows: Rows) -> list[tuple[str, str]]:
    try:
        segment = Segment(stored.folder, number)
    except DamagedStore as error:
        return [(f"({len(rows)} maps)", str(error))]
    problems = []
    for position in rows["position"].tolist():
        try:
            segment.read(position)
        except DamagedStore:
            problems.append((segment.entries[position]["name"], "the stored map is damaged"))
    return problems
