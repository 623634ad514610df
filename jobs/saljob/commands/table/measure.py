"""What a worker does in `saljob table`: stored maps in, facts out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from saliency_lib import objects
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import read_ahead
from saljob.datasets.maps import MapReader
from saljob.engine.task import Sum, Task, TimeBox
from saljob.errors import DamagedStore, explain
from saljob.store.loader import Place
from saljob.summary import Failure, failures_of


class MapItem(NamedTuple):
    key: str  # of the map and the options, which decide its row
    name: str
    address: Address | Place
    size: int


@dataclass
class Measured(Sum):
    records: Any = field(default_factory=list)  # of keys and facts; on the driver, it may be a Journal
    failures: list[Failure] = field(default_factory=list)


@dataclass(frozen=True)
class Measure(Task[MapItem, Measured]):
    result = Measured
    label: str
    maps: MapReader
    is_probability: bool
    threshold: int | None

    def process(self, items: TimeBox[MapItem], prepared: None) -> Measured:
        measured = Measured()
        for item in read_ahead(items, lambda item: [(self.maps, item.address)]):
            try:
                saliency = self.maps.read(item.address)
                level = objects.level_of(saliency, self.is_probability, self.threshold)
                measured.records.append((item.key, objects.facts(saliency, level)))
            except (DamagedStore, OSError, MemoryError) as error:
                measured += self.give_up(item, explain(error))
        return measured

    def give_up(self, item: MapItem, reason: str) -> Measured:
        return Measured(failures=failures_of(item.name, [self.label], reason))
