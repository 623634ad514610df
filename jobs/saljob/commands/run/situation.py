"""Reads what a run's plan needs to know of the store and the images. Nothing here writes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from saliency_lib.arrays import evenly_spread
from saljob.commands.run.collection import Collection
from saljob.commands.run.coverage import Coverage, Relation, coverage_of
from saljob.commands.run.hash_files import with_unknown_files
from saljob.commands.run.plan import Holdings, Plan, plan_run
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Objects
from saljob.engine.cluster import Engine
from saljob.engine.task import ProgressHook
from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.methods.method import Method
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.method import DECODING, StoredMethod
from saljob.store.migration import reviewed, suspects_among
from saljob.store.reconcile import Hashes, Survey
from saljob.store.root import Root
from saljob.store.roster import Roster

_LOOKED_FOR = 20  # of the images that a collection in another place lacks


@dataclass(frozen=True)
class Situation:
    collection: Collection
    methods: dict[str, Method]  # those that are run, by label
    root: Root
    stored: dict[str, StoredMethod]  # those, and then the store's others
    coverage: Coverage
    names: Objects  # of the collection's images, as the store has them
    indexed: dict[str, int]  # a hash of each index as it was found
    misread: dict[str, Hashes]  # for each method of an earlier release, the segments with wrong maps
    roster: Roster | None  # as it is from now on


def planned(
    collection: Collection,
    chosen: list[Method],
    root: Root,
    force: bool,
    cluster: Engine,
    progress: ProgressHook | None,
) -> tuple[Situation, Plan]:
    methods = {method.label: method for method in chosen}
    stored = {label: root.method(label) for label in methods}
    stored |= {label: each for label, each in root.methods().items() if label not in methods}
    rows = {label: each.rows() for label, each in stored.items()}
    indexed = {label: digest(each) for label, each in rows.items()}
    coverage = _coverage(collection, root, stored, rows)
    twins = {label: _twins_of(method, stored) for label, method in methods.items()}
    for label, method in methods.items():
        if stored[label].describe(_description(method, stored[label])):
            rows[label] = stored[label].rows()
    rows = {label: _usable(stored[label], each, label in methods) for label, each in rows.items()}
    right = _without_misread(stored, rows, coverage, collection.archives, progress)
    misread = {label: _segments_that_lost(rows[label], each) for label, each in right.items()}
    rows |= right

    names = coverage.names(collection.images.names)
    maps = {label: _renamed(stored[label], each, coverage.widened_by) for label, each in rows.items()}
    survey = _survey(collection, coverage, names, stored, maps)
    stamps = {label: collection.stamps(method.inputs) for label, method in methods.items()}
    for label, each in maps.items():
        survey = survey.learning_from(each.rows, stamps.get(label, survey.stamps))
    survey = with_unknown_files(survey, collection.images, max(map(len, rows.values())), cluster, progress)
    for label, found in twins.items():
        maps[label] = replace(maps[label], twins=found)
    roster = _roster(root, collection, coverage, survey)
    situation = Situation(collection, methods, root, stored, coverage, names, indexed, misread, roster)
    return situation, plan_run(maps, names, survey, stamps, force)


def _coverage(
    collection: Collection, root: Root, stored: dict[str, StoredMethod], indexes: dict[str, Rows]
) -> Coverage:
    def is_left_behind(lacking: Rows) -> bool:
        if not root.source or root.source.table:  # a newer table has the last word
            return False
        keys = lacking["key"][evenly_spread(_LOOKED_FOR, len(lacking))]
        names = {n for label, r in indexes.items() for n in stored[label].names_of(r[np.isin(r["key"], keys)])}
        return root.source.has_any(np.array(sorted(names), object), collection.archives)

    rows = index.merge(*indexes.values())
    if (coverage := coverage_of(root.source, rows, collection.images, is_left_behind)) is None:
        place = root.source and (root.source.list or root.source.images)
        raise SaljobError(
            f"{root.folder} holds the maps of another collection, in {place}; choose another --out"
        )
    if not collection.is_part:
        return coverage
    has_not_moved = collection.frame is not None and coverage.relation is Relation.MOVED and root.source
    return replace(coverage, relation=Relation.PART, source=has_not_moved or coverage.source)


def _description(method: Method, stored: StoredMethod) -> dict[str, Any]:
    """Describe the method as the store does if its maps are still right, and else with a new recipe."""
    restarts, was = stored.attributes.get("restarts", 0), stored.attributes
    described = partial(
        method.description, recorded=was["parameters"] if was.get("version") == method.version else None
    )
    while method.files_differ(stored.noted_files(described(restarts)["recipe"])):
        restarts += 1
    return (
        described(restarts)
        if described(restarts)["recipe"] == was.get("recipe")
        else method.description(restarts)
    )


def _twins_of(method: Method, stored: dict[str, StoredMethod]) -> list[str]:
    """Find the other labels under which the store has this very method."""
    return [
        label
        for label, other in stored.items()
        if label != method.label
        and other.attributes.get("method") == method.name
        and _description(method, other)["recipe"] == other.attributes["recipe"]
    ]


def _usable(stored: StoredMethod, rows: Rows, is_run: bool) -> Rows:
    rows = stored.without_damaged(rows) if is_run else rows
    if stored.lost_its_index:  # its segments also hold the maps of images that have since changed or gone
        rows["state"] = index.UNCONFIRMED
    return rows


def _without_misread(
    stored: dict[str, StoredMethod],
    rows: dict[str, Rows],
    coverage: Coverage,
    archives: Archives,
    progress: ProgressHook | None,
) -> dict[str, Rows]:
    old, names = {}, set[str]()
    for label, each in stored.items():
        if (decoding := each.attributes.get("decoding")) != DECODING:
            own = each.names_of(rows[label])
            suspects = suspects_among(own, decoding)
            old[label] = rows[label], suspects, decoding
            names.update(own[suspects])
    if not names:
        return {label: rows[label] for label in old}
    photos = coverage.source.photos(
        np.array([coverage.widened_by + name for name in sorted(names)], object), archives
    )
    return reviewed(old, photos, archives.engine, progress)


def _segments_that_lost(before: Rows, after: Rows) -> Hashes:
    return np.unique(before["segment"][~np.isin(before["key"], after["key"])])


def _renamed(stored: StoredMethod, rows: Rows, widened_by: str) -> Holdings:
    if not widened_by:
        return Holdings(rows)
    names, rows = widened_by + stored.names_of(rows), rows.copy()
    rows["key"] = index.keys_of(names)
    order = np.unique(rows["key"], return_index=True)[1]
    return Holdings(rows[order], names[order])


def _survey(
    collection: Collection,
    coverage: Coverage,
    names: Objects,
    stored: dict[str, StoredMethod],
    maps: dict[str, Holdings],
) -> Survey:
    """Sort the stored images that this run would have listed into the gone and those out of reach."""
    images, keys = collection.images, index.keys_of(names)
    out_of_reach, unopened = (tuple(coverage.names(each)) for each in (images.out_of_reach, images.unopened))
    gone, hidden = [keys[:0]], [index.keys_of(coverage.names(images.refused))]
    for label, each in maps.items() if coverage.relation is not Relation.PART else ():
        rows = each.rows[~np.isin(each.rows["key"], keys) & (each.rows["state"] != index.REMOVED)]
        if not coverage.is_whole or out_of_reach or unopened:
            unlisted = coverage.widened_by + stored[label].names_of(rows)
            is_hidden = np.array([name.startswith(out_of_reach) for name in unlisted], bool)
            is_covered = np.array([coverage.includes(n) and not n.startswith(unopened) for n in unlisted], bool)
            hidden.append(rows["key"][is_hidden])
            rows = rows[~is_hidden & is_covered]
        gone.append(rows["key"])
    return Survey(keys, images.stamps, np.zeros_like(keys), np.concatenate(gone), np.concatenate(hidden))


def _roster(root: Root, collection: Collection, coverage: Coverage, survey: Survey) -> Roster | None:
    images = collection.images
    present = np.concatenate([survey.keys, index.keys_of(coverage.names(images.refused))])
    unseen = tuple(sorted(coverage.names((*images.out_of_reach, *images.unopened))))
    if coverage.is_whole:
        return Roster(np.sort(present), unseen)
    if coverage.widened_by or (before := root.roster()) is None:
        return None
    keys = np.union1d(before.keys[~np.isin(before.keys, survey.gone)], present)
    return Roster(keys, tuple(sorted({*before.unseen, *unseen})))
