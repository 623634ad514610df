"""A run from the driver's side: survey the files, let maps follow them, make the missing ones, and index."""

import os
from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import Any

import numpy as np

from saljob.commands.run.collection import Collection
from saljob.commands.run.coverage import coverage_of
from saljob.commands.run.migration import reviewed
from saljob.commands.run.moves import CopyMaps, HashFiles, Move, Sightings, UnknownFile
from saljob.commands.run.task import ImageItem, MakeMaps, Outcome
from saljob.commands.run.watch import Watch
from saljob.datasets.dataset import Objects
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, ProgressHook
from saljob.engine.tuning import release_freed_memory
from saljob.hashing import digest_file
from saljob.methods.method import Method
from saljob.scoring.scorer import Scorer
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.method import DECODING, StoredMethod
from saljob.store.reconcile import Survey, find_moves, reconcile
from saljob.store.root import Root

_FEW = 1000  # files or maps, which take no time worth showing or saving
_FILES_PER_SPARE_MAP = 10  # hashing a file costs less than a tenth of making its map


class Driver:
    """It looks after every method in the store, also those that sit this run out."""

    def __init__(
        self,
        collection: Collection,
        methods: list[Method],
        root: Root,
        lock: Lock,
        cluster: Engine,
        progress: ProgressHook | None,
    ) -> None:
        self._collection = collection
        self._lock = lock
        self._cluster = cluster
        self._progress = progress
        self.methods = {method.label: method for method in methods}
        self.stored = {label: root.method(label) for label in self.methods}
        self.stored |= {label: stored for label, stored in root.methods().items() if label not in self.methods}
        self.rows = {label: stored.rows() for label, stored in self.stored.items()}
        self._indexed = dict(self.rows)
        self._root = root
        self.coverage = coverage_of(root, collection.images, list(self.rows.values()))
        if collection.is_limited:
            self.coverage = replace(self.coverage, below=None)
        self._record_collection()
        for label, method in self.methods.items():
            if self.stored[label].describe(_description(method, self.stored[label])):
                self.rows[label] = self.stored[label].rows()
            self.rows[label] = self.stored[label].without_damaged(self.rows[label])
        self.names = self.coverage.names(collection.images.names)
        self.keys = index.keys_of(self.names)

    def run(self, force: bool, for_report: bool, seconds: float) -> Outcome:
        self._review_old_maps()
        if self.coverage.widened_by:
            self._rename_all()
        survey = self._survey()
        for label, rows in self.rows.items():
            moved, sources = find_moves(rows, survey)
            self.rows[label] = reconcile(
                index.merge(rows, *self._copy(label, self.names[moved], sources)), survey
            )
        release_freed_memory()
        outcome = self._make_maps(force, for_report, seconds)
        survey = _having_seen(survey, outcome.sightings)
        release_freed_memory()
        merged = {
            label: index.merge(rows, *(found for whose, found in outcome.rows if whose == label))
            for label, rows in self.rows.items()
        }
        outcome.rows, outcome.sightings = [], []  # writing an index is when the driver's memory peaks
        release_freed_memory()
        for label in self.rows:
            self._commit(label, reconcile(merged.pop(label), survey))
        release_freed_memory()
        return outcome

    def _progress_of(self, items: int) -> ProgressHook | None:
        return self._progress if items > _FEW else None

    def _record_collection(self) -> None:
        self._root.record(self.coverage.home, self.coverage.listed_in)

    def _review_old_maps(self) -> None:
        old = {
            label: self.rows[label]
            for label, stored in self.stored.items()
            if stored.attributes.get("decoding") != DECODING or stored.lost_its_index
        }
        names = {name for label, rows in old.items() for name in self.stored[label].names_of(rows)}
        progress = self._progress_of(len(names))
        home = self.coverage.home / self.coverage.widened_by
        for label, rows in reviewed(old, names, home, self._cluster, progress).items():
            if len(old[label]):
                self._commit(label, rows, is_reviewed=True)
            self.stored[label].attributes["decoding"] = DECODING

    def _rename_all(self) -> None:
        """If this is cut short, the next run finds the remaining maps by their images' content."""
        for label, rows in self.rows.items():
            names = self.stored[label].names_of(rows)
            self._commit(
                label, index.merge(rows[:0], *self._copy(label, self.coverage.widened_by + names, rows))
            )

    def _survey(self) -> Survey:
        images = self._collection.images
        survey = Survey(self.keys, images.stamps, np.zeros(len(images), np.uint64), *self._unlisted())
        for label, rows in self.rows.items():
            inputs = self.methods[label].inputs if label in self.methods else ()
            survey = survey.learning_from(rows, self._collection.stamps(inputs))
        # Unknown files may be known images under new names, unless there are too few maps to go round.
        order = images.reading_order()
        unknown = order[((survey.contents == 0) & (images.stamps != 0))[order]]
        most_maps = max(map(len, self.rows.values()))
        if not most_maps or len(unknown) > max(
            _FEW, _FILES_PER_SPARE_MAP * (most_maps - len(images) + len(unknown))
        ):
            return survey
        files = Items(UnknownFile, [unknown, images.addresses[unknown], images.sizes[unknown]])
        progress = self._progress_of(len(files))
        return _having_seen(
            survey,
            self._cluster.run(HashFiles(images.reader), files, progress, lambda: [images.probe("images")]),
        )

    def _unlisted(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the stored images that this run would have listed: those that are gone, and those out of reach."""
        out_of_reach = tuple(self.coverage.names(self._collection.images.out_of_reach))
        unopened = tuple(self.coverage.names(self._collection.images.unopened))
        gone, hidden = [self.keys[:0]], [self.keys[:0]]
        for label, rows in self.rows.items() if self.coverage.below is not None else ():
            rows = rows[~np.isin(rows["key"], self.keys) & (rows["state"] != index.REMOVED)]
            if self.coverage.below or out_of_reach or unopened:
                names = self.stored[label].names_of(rows)
                is_hidden = np.array([name.startswith(out_of_reach) for name in names], bool)
                is_covered = np.array(
                    [self.coverage.includes(n) and not n.startswith(unopened) for n in names], bool
                )
                hidden.append(rows["key"][is_hidden])
                rows = rows[~is_hidden & is_covered]
            gone.append(rows["key"])
        return np.concatenate(gone), np.concatenate(hidden)

    def _copy(self, label: str, names: Objects, rows: Rows) -> list[Rows]:
        if len(rows):
            self.stored[label].begin()
        moves = Items(Move, [names, rows, np.zeros(len(rows))])[index.stored_order(rows)]
        progress = self._progress_of(len(moves))
        return self._cluster.run(CopyMaps(self.stored[label], self._lock), moves, progress)

    def _make_maps(self, force: bool, for_report: bool, seconds: float) -> Outcome:
        collection = self._collection
        images = self._collection.images
        masks = self._collection.masks
        stamps = np.stack([collection.stamps(method.inputs) for method in self.methods.values()], axis=1)
        known = np.stack([index.look_up(self.rows[label], self.keys) for label in self.methods], axis=1)
        if force:
            known["stamp"] = known["content"] = 0
        items = Items.of(
            ImageItem,
            number=np.arange(len(images)),
            name=self.names,
            address=images.addresses,
            size=images.sizes,
            mask=collection.mask_addresses(),
            inputs=Items(tuple, map(collection.input_addresses, collection.inputs)),
            stamps=stamps,
            known=known,
        )
        stale = index.is_stale(known, stamps)
        needed = np.asarray(stale.any(axis=1) | (masks.pairing.partner >= 0 if masks else False))
        stored = [self.stored[label] for label in self.methods]
        task = MakeMaps(
            methods=list(self.methods.values()),
            stored=stored,
            lock=self._lock,
            photos=images.reader,
            inputs={name: maps.reader for name, (maps, _) in collection.inputs.items()},
            scorer=Scorer(masks.files.reader, len(stored), for_report) if masks else None,
            seconds=seconds,
        )
        order = images.reading_order()
        is_as_it_is = needed.all() and (np.diff(order) > 0).all()  # a copy of millions of items is worth saving
        return self._carry_out(task, items if is_as_it_is else items[order[needed[order]]], stale)

    def _carry_out(self, task: MakeMaps, items: Items[ImageItem], stale: np.ndarray) -> Outcome:
        for stored in task.stored if len(items) else ():
            stored.begin()
        journal = self._root.failures_so_far()
        watch: Any = Watch(
            len(self.methods), (label for label in self.methods if not len(self.rows[label])), journal
        )
        try:
            self._cluster.run(task, items, self._progress, self._collection.probes, into=watch)
            return watch.outcome
        finally:
            with suppress(OSError):
                journal.save()

    def _commit(self, label: str, rows: Rows, *, is_reviewed: bool = False) -> None:
        stored = self.stored[label]
        is_unsettled = label in self.methods and not stored.is_settled
        if is_reviewed or is_unsettled or not np.array_equal(rows, self._indexed[label]):
            release_freed_memory()
            self._lock.confirm()
            stored.begin()
            stored.attributes["decoding"] = DECODING
            stored.commit(rows)
        self.rows[label] = self._indexed[label] = rows


def _description(method: Method, stored: StoredMethod) -> dict[str, Any]:
    """With a new recipe if a data file has changed since the maps were made."""

    def is_changed(path: str, content: int) -> bool:
        return not os.path.isfile(path) or digest_file(path) != content

    restarts, was = stored.attributes.get("restarts", 0), stored.attributes
    recorded = was["parameters"] if was.get("version") == method.version else None
    while any(starmap(is_changed, stored.noted_files(method.description(restarts, recorded)["recipe"]))):
        restarts += 1
    description = method.description(restarts, recorded)
    return description if description["recipe"] == was.get("recipe") else method.description(restarts)


def _having_seen(survey: Survey, sightings: Sightings) -> Survey:
    return survey.having_read(*np.concatenate(sightings).T) if sightings else survey
