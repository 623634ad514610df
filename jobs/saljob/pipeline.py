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
from saljob.summary import MethodSummary, Summary, summarise


class Pipeline:
    def __init__(self, collection: Collection, choices: list[Choice], root: Root, lock: Lock) -> None:
        self._collection, self._choices, self._lock = collection, choices, lock
        self._labels = [choice.label for choice in choices]
        self._shelves = [root.shelf(label) for label in self._labels]
        for shelf, choice in zip(self._shelves, choices):
            shelf.describe(choice.description)
        self._rows = [shelf.sound_rows() for shelf in self._shelves]
        self._ledger = Ledger()

    def run(
        self,
        cluster: Cluster,
        progress: ProgressHook | None,
        seconds: float,
        gigabytes: float | None,
        for_report: bool,
    ) -> Summary:
        collection = self._collection
        items, fresh = self._survey()
        if len(items):
            for shelf in self._shelves:
                shelf.begin()
            plan = ComputePlan(
                labels=self._labels,
                scoring=Scoring(collection.masks.folder, collection.mask_level, for_report)
                if collection.masks
                else None,
                probes=collection.probes(),
                images=collection.images.folder,
                coarse=collection.coarse.folder if collection.coarse else None,
                choices=self._choices,
                shelves=self._shelves,
                lock=self._lock,
                seconds=seconds,
                memory=gigabytes and gigabytes * 1e9,
            )
            self._ledger = cluster.carry_out(plan, items, progress)
        del items
        for name, reason in collection.images.refused.items():
            self._ledger.fail(name, self._labels, reason)
        for i, reason in collection.mask_pairing.ambiguous.items():
            self._ledger.fail(collection.names[i], self._labels, reason)
        self._lock.confirm()
        changed = [self._update_index(m, fresh[:, m]) for m in range(len(self._shelves))]
        return self._record_summary(changed)

    def findings(self, summary: Summary) -> Findings:
        collection = self._collection
        rows = [index.look_up(rows[rows["present"]], collection.keys) for rows in self._rows]
        return Findings(
            summary=summary,
            ledger=self._ledger,
            names=collection.names,
            photos=(collection.images.folder, collection.names),
            masks=(collection.masks.folder, collection.mask_names()) if collection.masks else None,
            mask_level=collection.mask_level,
            maps={
                label: (shelf.folder, addresses_of(found))
                for label, shelf, found in zip(self._labels, self._shelves, rows)
            },
            rows=dict(zip(self._labels, rows)),
        )

    def _survey(self) -> tuple[ImageItems, np.ndarray]:
        """The images that need a worker, and (images, methods) which maps are known to be up to date."""
        collection = self._collection
        known = np.stack([index.look_up(rows, collection.keys) for rows in self._rows], axis=1)
        known["present"] = False
        stamps = np.stack([collection.stamps(choice.needs_coarse) for choice in self._choices], axis=1)
        fresh = ~index.is_stale(known, stamps)
        items = ImageItems(
            number=np.arange(len(known)),
            name=collection.names,
            size=collection.images.sizes,
            mask=collection.mask_names(),
            coarse=collection.coarse_addresses(),
            stamp=stamps,
            known=known,
        )
        needed = ~fresh.all(axis=1) | (collection.mask_pairing.partner >= 0)
        return items if needed.all() else items[needed], fresh

    def _update_index(self, m: int, fresh: np.ndarray) -> bool:
        """Write the method's index if it has to be; say whether any map came, went or changed."""
        shelf, before = self._shelves[m], self._rows[m]
        kept = before.copy()
        kept["present"] = np.isin(kept["key"], self._collection.keys[fresh])
        rows: Rows = index.merge(kept, *(rows for label, rows in self._ledger.rows if label == self._labels[m]))
        rows = self._rows[m] = rows[rows["segment"] != 0]
        if shelf.is_settled and not np.array_equal(rows, before):
            shelf.begin()
        if not shelf.is_settled:
            shelf.finish(rows)
        identity = ["key", "content", "coarse", "present"]
        return bool(self._ledger.computed[self._labels[m]]) or not np.array_equal(
            rows[identity], before[identity]
        )

    def _record_summary(self, changed: list[bool]) -> Summary:
        collection = self._collection
        methods = {label: self._method_summary(label, rows) for label, rows in zip(self._labels, self._rows)}
        summary = summarise(methods, self._ledger.failures)
        summary["passed_over"] = collection.images.passed_over
        if collection.masks:
            summary["empty_masks"] = sorted(self._ledger.empty_masks)
        for label, shelf, maps_changed in zip(self._labels, self._shelves, changed):
            record = {**methods[label], "failures": [f for f in summary["failures"] if f["method"] == label]}
            if collection.masks:
                record["curves"] = self._ledger.curves(label)
            elif not maps_changed:  # earlier scores still hold
                record = {**shelf.read_summary(), **record}
            shelf.write_summary(record)
        return summary

    def _method_summary(self, label: str, rows: Rows) -> MethodSummary:
        collection, computed = self._collection, self._ledger.computed[label]
        images = len(collection.names) + len(collection.images.refused)
        summary = MethodSummary(
            images=images, computed=computed, reused=int(rows["present"].sum()) - computed, failed=0
        )
        if collection.masks:
            summary.update(self._ledger.scored(label))
            summary["without_mask"] = collection.mask_pairing.unpaired(collection.names)
            summary["without_map"] = collection.mask_pairing.unused
        return summary
