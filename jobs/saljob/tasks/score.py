"""The work of `saljob eval`: existing maps in, scores out."""

from collections.abc import Iterator

from saljob.errors import BadImage, DamagedStore, explain
from saljob.files.folder import Folder
from saljob.plans import MapItems, ScorePlan
from saljob.tasks.kernels import warm_up
from saljob.tasks.maps import MapReader
from saljob.tasks.task import Task


class Score(Task[ScorePlan, MapItems]):
    def __init__(self, plan: ScorePlan, items: MapItems) -> None:
        super().__init__(plan, items)
        self._readers = [MapReader(folder, self.read) for folder in plan.folders]

    @staticmethod
    def prepare(plan: ScorePlan) -> None:
        warm_up({}, scores=True)

    def files(self, i: int) -> Iterator[tuple[Folder, str]]:
        return (
            (folder, name)
            for folder, name in zip(self.plan.folders, self.items.address[i])
            if isinstance(name, str)
        )

    def work(self, i: int) -> None:
        name = self.items.name[i]
        self.scorer.open(name, self.items.mask[i])
        for label, maps, address in zip(self.plan.labels, self._readers, self.items.address[i]):
            try:
                self.scorer.add(label, maps[address], from_file=isinstance(address, str))
            except (BadImage, DamagedStore, MemoryError) as error:
                self.ledger.fail(name, [label], explain(error))
        self.scorer.close(self.items.number[i])
