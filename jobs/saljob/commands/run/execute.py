"""Carries out a run's plan: copy maps, make the missing ones, and write the indexes."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from saljob.commands.run.copy_maps import Copy, CopyMaps
from saljob.commands.run.hash_files import with_contents
from saljob.commands.run.make_maps import Outcome
from saljob.commands.run.plan import MethodPlan, Plan
from saljob.commands.run.situation import Situation
from saljob.commands.run.watch import Watch
from saljob.commands.run.work import Options, work_of
from saljob.datasets.given import FRAME
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, ProgressHook, if_many
from saljob.engine.tuning import release_freed_memory
from saljob.hashing import digest
from saljob.store import index
from saljob.store.index import Rows
from saljob.store.lock import Lock
from saljob.store.method import DECODING
from saljob.store.reconcile import reconcile


@dataclass(frozen=True)
class Executor:
    situation: Situation
    lock: Lock
    cluster: Engine
    progress: ProgressHook | None

    def carry_out(self, plan: Plan, options: Options) -> tuple[Outcome, dict[str, Rows]]:
        """Give what the workers did, and each method's new index. The plan is used up."""
        situation = self.situation
        situation.root.record(situation.coverage.source, situation.roster, situation.collection.archives.listed)
        if (frame := situation.collection.frame) is not None and situation.coverage.source.list == FRAME:
            from saljob.store.tables import keep_frame

            keep_frame(situation.root.folder, frame)
        for label, method in plan.methods.items():
            plan.methods[label] = method._replace(rows=self._prepared(label, method), copies=[])
        release_freed_memory()
        outcome = self._make_maps(plan, options)
        survey, indexes = with_contents(plan.survey, outcome.contents), {}
        release_freed_memory()
        for label in list(plan.methods):
            indexes[label] = outcome.applied_to(plan.methods.pop(label).rows, label)
        outcome.rows, outcome.contents = [], []  # writing an index is when the driver's memory peaks
        release_freed_memory()
        for label in indexes:
            indexes[label] = reconcile(indexes[label], survey)
            self._commit(label, indexes[label])
        release_freed_memory()
        return outcome, indexes

    def _prepared(self, label: str, plan: MethodPlan) -> Rows:
        """Make the copies, and save at once what must not be lost to a kill."""
        stored, rows = self.situation.stored[label], plan.rows
        if is_migrated := label in self.situation.misread:
            stored.attributes["decoding"] = DECODING
            stored.mark_misread(self.situation.misread[label])
        for holder, names, copies in plan.copies:
            stored.begin()
            if holder != label:
                stored.note_files_of(self.situation.stored[holder])
            items = Items(Copy, [names, copies, np.zeros(len(names))])[index.stored_order(copies)]
            task = CopyMaps(self.situation.stored[holder].folder, stored, self.lock)
            made = self.cluster.run(task, items, if_many(self.progress, items))
            rows = index.merge(rows[~np.isin(rows["key"], copies["key"])], *made)
        if plan.copies or (is_migrated and self.situation.indexed[label] != digest(index.empty())):
            self._commit(label, rows, always=True)
        return rows

    def _make_maps(self, plan: Plan, options: Options) -> Outcome:
        situation = self.situation
        task, items = work_of(situation, plan, options)
        for label in situation.methods if len(items) else ():
            situation.stored[label].begin()
        task = replace(task, lock=self.lock, writers=[situation.stored[label] for label in situation.methods])
        journal = situation.root.failures_so_far()
        watch = Watch(
            len(plan.stamps), (each for each in plan.stamps if not len(plan.methods[each].rows)), journal
        )
        try:
            self.cluster.run(task, items, self.progress, situation.collection.probes, into=watch)
            return watch.outcome
        finally:
            with suppress(OSError):
                journal.save()
            if watch.outcome.validators:
                from saljob.store.tables import keep_validators

                keep_validators(situation.root.folder, watch.outcome.validators)

    def _commit(self, label: str, rows: Rows, *, always: bool = False) -> None:
        stored, indexed = self.situation.stored[label], self.situation.indexed
        is_unsettled = (label in self.situation.methods and not stored.is_settled) or stored.lost_its_index
        if always or is_unsettled or digest(rows) != indexed[label]:
            release_freed_memory()
            self.lock.confirm()
            stored.commit(rows)
            indexed[label] = digest(rows)
