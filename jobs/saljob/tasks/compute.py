"""The work of `saljob run`: decode, method, store and score."""

import time
from collections.abc import Iterator
from contextlib import suppress

import cv2
import numpy as np

from saliency_lib import METHODS
from saliency_lib.arrays import Bytes, resize
from saljob.errors import BadImage, DamagedStore, SaljobError, explain
from saljob.files.folder import Folder
from saljob.hashing import digest
from saljob.methods.choice import Choice, built_in
from saljob.plans import ComputePlan, ImageItems
from saljob.store import index
from saljob.store.segments import FULL, Origin, SegmentReader
from saljob.tasks.kernels import warm_up
from saljob.tasks.maps import MapReader, check_proportions
from saljob.tasks.sandboxes import borrowed, limits_of
from saljob.tasks.subject import Subject
from saljob.tasks.task import Task

_COMMIT_SECONDS = 4  # the most work that a kill may lose, where partitions are long
_VISIBILITY_SECONDS = 3  # a network file system may take a moment to show a new file


class Compute(Task[ComputePlan, ImageItems]):
    def __init__(self, plan: ComputePlan, items: ImageItems) -> None:
        super().__init__(plan, items)
        self._writers = [shelf.writer() for shelf in plan.shelves]
        self._stored = [SegmentReader(shelf.folder) for shelf in plan.shelves]
        self._coarse_maps = MapReader(plan.coarse, self.read) if plan.coarse else None
        self._commit_by = time.monotonic() + _COMMIT_SECONDS
        self._limits = limits_of(plan)
        self._stale = index.is_stale(items.known, items.stamp)
        # What became of the known maps: found to be up to date, or to be damaged or of other content.
        self._confirmed, self._dropped = np.zeros((2, *self._stale.shape), bool)

    @staticmethod
    def prepare(plan: ComputePlan) -> None:
        deadline = time.monotonic() + _VISIBILITY_SECONDS
        while not plan.lock.is_held():
            if time.monotonic() > deadline:
                raise SaljobError(f"cannot see the driver's store at {plan.lock.folder}")
            time.sleep(0.1)
        warm_up(built_in(plan.choices), scores=plan.scoring is not None)
        for choice in plan.choices:
            if not choice.is_built_in:
                with borrowed(plan, choice):
                    pass

    def files(self, i: int) -> Iterator[tuple[Folder, str]]:
        if self._stale[i].any():
            yield self.plan.images, self.items.name[i]
            if self.plan.coarse and isinstance(self.items.coarse[i], str):
                yield self.plan.coarse, self.items.coarse[i]

    def work(self, i: int) -> None:
        name = self.items.name[i]
        subject = Subject(
            lambda: self.read(self.plan.images, name, self.items.size[i]), lambda: self._coarse(i)
        )
        self.scorer.open(name, self.items.mask[i])
        for m, label in enumerate(self.plan.labels):
            try:
                saliency = self._reuse_or_compute(i, m, subject)
            except Exception as error:
                if type(error) is SaljobError:
                    raise
                self.ledger.fail(name, [label], explain(error))
                continue
            if saliency is not None:
                self.scorer.add(label, saliency)
            if time.monotonic() > self._commit_by or sum(writer.held_bytes for writer in self._writers) > FULL:
                self._commit()
        self.scorer.close(self.items.number[i])
        subject.errors.clear()  # their tracebacks hold the pixels

    def finish(self) -> None:
        super().finish()
        self._commit()
        for m, (label, writer) in enumerate(zip(self.plan.labels, self._writers)):
            known = self.items.known[:, m]
            confirmed, dropped = known[self._confirmed[:, m]], known[self._dropped[:, m]]
            confirmed["stamp"], confirmed["state"] = self.items.stamp[self._confirmed[:, m], m], index.CURRENT
            dropped["segment"] = 0
            self.ledger.rows.append(
                (label, np.concatenate([confirmed, dropped[dropped["key"] != 0], writer.rows]))
            )

    def _commit(self) -> None:
        for writer in self._writers:
            writer.commit()
        self._commit_by = time.monotonic() + _COMMIT_SECONDS

    def _reuse_or_compute(self, i: int, m: int, subject: Subject) -> Bytes | None:
        """The map, unless it is reused and not needed for scoring."""
        row, stamp = self.items.known[i, m], self.items.stamp[i, m]
        if not self._stale[i, m] or self._inputs(m, subject) == (row["content"], row["coarse"]):
            with suppress(DamagedStore):
                stored = self._stored[m].read(row["segment"], row["position"]) if self.items.mask[i] else None
                self._confirmed[i, m] = True
                return stored
        self._dropped[i, m] = True
        saliency, seconds = self._compute(i, self.plan.choices[m], subject)
        origin = Origin(int(stamp), *self._inputs(m, subject), min(round(seconds * 1e6), 2**32 - 1))
        self._writers[m].add(self.items.name[i], saliency, origin)
        self.ledger.computed[self.plan.labels[m]] += 1
        return saliency

    def _inputs(self, m: int, subject: Subject) -> tuple[int, int]:
        return subject.content, digest(subject.coarse) if self.plan.choices[m].needs_coarse else 0

    def _compute(self, i: int, choice: Choice, subject: Subject) -> tuple[Bytes, float]:
        """The map, and the seconds that it took once the picture was decoded."""
        rgb, alpha, shape = subject.picture if choice.is_built_in else subject.whole_picture
        if choice.needs_coarse:
            if int(self.items.coarse_made_from[i]) not in (0, subject.content):
                raise BadImage("its coarse map was made from another picture, or an older version of this one")
            check_proportions(subject.coarse, shape, "image", any_square=isinstance(self.items.coarse[i], str))
        started = time.perf_counter()
        if choice.is_built_in:
            method, photo = METHODS[choice.name], subject.photo
            given = [photo.fit(subject.coarse)] if choice.needs_coarse else []
            saliency = photo.full_size_bytes(method.analyse(photo, method.parameters(**choice.changes), *given))
        else:
            with borrowed(self.plan, choice) as sandbox:
                saliency = sandbox(rgb, choice.changes, self._limits)
        # Transparent pixels are never salient.
        saliency = (
            resize(saliency, shape)
            if alpha is None
            else np.asarray(cv2.multiply(saliency, alpha, scale=1 / 255))
        )
        return saliency, time.perf_counter() - started

    def _coarse(self, i: int) -> Bytes:
        address = self.items.coarse[i]
        if self._coarse_maps is None or address is None:
            raise BadImage(f"there is no coarse map for it in {self.plan.coarse}")
        if isinstance(address, BadImage):
            raise address
        return self._coarse_maps[address]
