"""A run from the driver's side: find what is missing, have it computed, and record the result."""

import numpy as np

from saljob.cluster.base import Cluster, ProgressHook
from saljob.collection import Collection
from saljob.ledger import Ledger
from saljob.methods.choice import Choice
from saljob.plans import ComputePlan, ImageItems, Scoring
from saljob.report.findings import Findings
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.root import Root
from saljob.store.segments import addresses_of
from saljob.store.shelf import Shelf
from saljob.summary import MethodSummary, Summary, summarise


class Pipeline:
    """Call `compute`, then `record`."""

    def __init__(self, collection: Collection, choices: list[Choice], root: Root, lock: Lock) -> None:
        self._collection, self._choices, self._root, self._lock = collection, choices, root, lock
        self._labels = [choice.label for choice in choices]
        self._shelves = [root.shelf(label) for label in self._labels]
        for shelf, choice in zip(self._shelves, choices):
            shelf.describe(choice.description)
        self._rows = [shelf.sound_rows() for shelf in self._shelves]
        self._ledger = Ledger()

    def compute(
        self,
        cluster: Cluster,
        progress: ProgressHook | None,
        seconds: float,
        gigabytes: float | None,
        for_report: bool,
    ) -> None:
        collection, items = self._collection, self._survey()
        if not len(items):
            return
        for shelf in self._shelves:
            shelf.begin()
        masks = collection.masks
        plan = ComputePlan(
            labels=self._labels,
            scoring=Scoring(masks.folder, collection.mask_level, for_report) if masks else None,
            probes=[] if cluster.is_local else collection.probes(),
            images=collection.images.folder,
            coarse=collection.coarse.folder if collection.coarse else None,
            choices=self._choices,
            shelves=self._shelves,
            lock=self._lock,
            seconds=seconds,
            memory=gigabytes and gigabytes * 1e9,
        )
        self._ledger = cluster.carry_out(plan, items, progress)

    def record(self) -> Summary:
        """Write the indexes and the summaries."""
        collection = self._collection
        for name, reason in collection.images.refused.items():
            self._ledger.fail(name, self._labels, reason)
        for i, reason in collection.mask_pairing.ambiguous.items():
            self._ledger.fail(collection.names[i], self._labels, reason)
        self._lock.confirm()
        self._rows = [self._update_index(m) for m in range(len(self._shelves))]
        for label, shelf in self._root.shelves().items():
            if label not in self._labels:
                self._update_other_index(shelf)
        return self._record_summary()

    def findings(self, summary: Summary) -> Findings:
        collection = self._collection
        rows = [index.look_up(index.current(rows), collection.keys) for rows in self._rows]
        maps = [(shelf.folder, addresses_of(found)) for shelf, found in zip(self._shelves, rows)]
        return Findings(
            summary=summary,
            ledger=self._ledger,
            names=collection.names,
            photos=(collection.images.folder, collection.names),
            masks=(collection.masks.folder, collection.mask_names()) if collection.masks else None,
            mask_level=collection.mask_level,
            maps=dict(zip(self._labels, maps)),
            rows=dict(zip(self._labels, rows)),
        )

    def _survey(self) -> ImageItems:
        """The images that need a worker: to be read, or to be scored."""
        collection = self._collection
        items = ImageItems(
            number=np.arange(len(collection.names)),
            name=collection.names,
            size=collection.images.sizes,
            mask=collection.mask_names(),
            coarse=collection.coarse_addresses(),
            coarse_made_from=collection.coarse_origins(),
            stamp=np.stack([collection.stamps(choice.needs_coarse) for choice in self._choices], axis=1),
            known=np.stack([index.look_up(rows, collection.keys) for rows in self._rows], axis=1),
        )
        needed = index.is_stale(items.known, items.stamp).any(axis=1) | (collection.mask_pairing.partner >= 0)
        return items if needed.all() else items[needed]

    def _update_index(self, m: int) -> Rows:
        shelf, before, collection = self._shelves[m], self._rows[m], self._collection
        stamps = collection.stamps(self._choices[m].needs_coarse)
        fresh = collection.keys[~index.is_stale(index.look_up(before, collection.keys), stamps)]
        rows = before.copy()
        rows["state"] = np.where(collection.has_left(rows, shelf.folder), index.REMOVED, index.UNCONFIRMED)
        rows["state"][np.isin(rows["key"], fresh)] = index.CURRENT
        rows = index.merge(rows, *(found for label, found in self._ledger.rows if label == self._labels[m]))
        rows = rows[rows["segment"] != 0]
        if not shelf.is_settled or not np.array_equal(rows, before):
            shelf.commit(rows)
        return rows

    def _update_other_index(self, shelf: Shelf) -> None:
        """A method that sat this run out must not go on offering maps of edited or removed images."""
        before = shelf.rows()
        rows, content = before.copy(), index.look_up(index.current(self._rows[0]), before["key"])["content"]
        rows["state"][self._collection.has_left(rows, shelf.folder)] = index.REMOVED
        rows["state"][(rows["state"] == index.REMOVED) & (content != 0)] = index.CURRENT
        rows = rows[(content == 0) | (content == rows["content"])]
        if not np.array_equal(rows, before):
            shelf.commit(rows)

    def _record_summary(self) -> Summary:
        collection = self._collection
        methods = {label: self._method_summary(label, rows) for label, rows in zip(self._labels, self._rows)}
        summary = summarise(methods, self._ledger.failures)
        summary["passed_over"] = collection.images.passed_over
        if collection.masks:
            summary["empty_masks"] = sorted(self._ledger.empty_masks)
        for choice, shelf, rows in zip(self._choices, self._shelves, self._rows):
            failures = [failure for failure in summary["failures"] if failure["method"] == choice.label]
            # Without masks, earlier scores stay for as long as they are of the same maps.
            record = (
                {"curves": self._ledger.curves(choice.label)} if collection.masks else shelf.read_summary(rows)
            )
            source = (
                {"coarse": collection.coarse.folder.location}
                if collection.coarse and choice.needs_coarse
                else {}
            )
            shelf.write_summary(rows, {**record, **source, **methods[choice.label], "failures": failures})
        return summary

    def _method_summary(self, label: str, rows: Rows) -> MethodSummary:
        collection, computed = self._collection, self._ledger.computed[label]
        images, maps = len(collection.names) + len(collection.images.refused), len(index.current(rows))
        summary = MethodSummary(images=images, computed=computed, reused=maps - computed)
        if removed := index.count_removed(rows):
            summary["removed"] = removed
        if collection.masks:
            summary.update(self._ledger.scored(label))
            summary["without_mask"] = collection.mask_pairing.unpaired(collection.names)
            summary["without_map"] = collection.mask_pairing.unused
        return summary
