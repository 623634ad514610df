"""What every kind of method offers the job."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Container
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from saliency_lib.catalogue import EDGE_WEIGHTS
from saljob.datasets.detail import Detail
from saljob.engine.task import USUAL_MEMORY
from saljob.errors import SaljobError
from saljob.hashing import digest, digest_json

if TYPE_CHECKING:
    from saliency_lib.arrays import Bytes
    from saljob.datasets.image import Image

# Given an `Image` and a map for each of the method's `inputs`, the uint8 map, of any size.
type MapMaker = Callable[..., Bytes]
# Takes the hashes, by path, of data files that a map turned out to depend on, before that map is returned.
type FileNoter = Callable[[dict[str, int]], None]


def spelled(value: object) -> str:
    """Spell a value as `--set` takes it."""
    return value if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A method with its parameters. It is small, and travels to the workers, which `load` it."""

    gives_probabilities: ClassVar[bool] = False
    least_detail: ClassVar[Detail] = Detail.WHOLE  # that it needs unless it is sharp

    name: str
    version: int  # changes whenever its code or weights change the maps
    defaults: dict[str, Any]
    changes: dict[str, Any] = field(default_factory=dict)
    alias: str | None = None  # the user's name for it
    inputs: tuple[str, ...] = ()  # the maps that it needs beside the photo, by their option's name

    @property
    def is_sharp(self) -> bool:
        return bool((self.defaults | self.changes)["sharp"])

    @property
    def detail(self) -> Detail:
        """How much of a large photo's detail it needs."""
        return Detail.WHOLE if self.is_sharp else self.least_detail

    @property
    def memory(self) -> float:
        """The bytes that a worker needs for this method."""
        return USUAL_MEMORY

    @property
    def remark(self) -> str | None:
        """What the user should be told of how this method is run."""
        return None

    @property
    def label(self) -> str:
        """The method's name in the store and in tables, such as `dsp[sinks=false]`."""
        changes = ",".join(f"{name}={spelled(value)}" for name, value in sorted(self.changes.items()))
        return self.alias or (f"{self.name}[{changes}]" if changes else self.name)

    def description(self, restarts: int, recorded: Container[str] | None = None) -> dict[str, Any]:
        """Describe the method as the store records it.

        Maps are reused only under the same fingerprint, `recipe`.
        `restarts` counts the times that a data file of the method has changed. A parameter that is not
        among those that the store has `recorded` was added since, and its default makes the same maps.
        """
        parameters = self.defaults | self.changes
        facts = {"method": self.name, "version": self.version, "parameters": parameters}
        deciding = {
            n: value
            for n, value in parameters.items()
            if recorded is None or n in recorded or n in self.changes
        }
        edges = [digest(file.read_bytes()) for file in EDGE_WEIGHTS] if self.is_sharp else []
        recipe = digest_json([facts | {"parameters": deciding}, 1 + restarts, *edges])
        facts = json.loads(json.dumps(facts), parse_constant=str)  # JSON has no infinity
        facts |= {"probability": self.gives_probabilities or self.is_sharp, "sharp": self.is_sharp}
        return {**facts, "label": self.label, "restarts": restarts, "recipe": recipe}

    def with_parameters(self, values: dict[str, Any]) -> Self:
        try:
            values = self.checked(values)
            if isinstance(self.defaults["sharp"], bool) and values.get("sharp", False) not in (True, False):
                raise ValueError(f"sharp must be true or false, not {values['sharp']!r}")
        except (ValueError, TypeError) as error:
            raise SaljobError(f"{self.name}: {error}") from None
        return replace(
            self, changes={name: value for name, value in values.items() if value != self.defaults[name]}
        )

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        """Give the parameters as plain JSON values, or raise ValueError or TypeError for a wrong one."""
        return values

    def files_differ(self, noted: Collection[tuple[str, int]]) -> bool:
        """Tell whether it would now read other data than the files, with their hashes, that were `noted`."""
        return False

    def require_here(self) -> None:
        """Fetch what local workers need, before any work, or raise SaljobError."""

    def preload(self) -> None:
        """Do the part of `load` that survives a fork, so that local workers can share it."""

    def load(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        """Get ready, once in each process that runs the method. Several threads may call the result."""
        from saliency_lib.apply import sharp_map

        def make_sharp_map(image: Image, *inputs: Bytes) -> Bytes:
            return sharp_map(image.picture(Detail.WHOLE), make_map(image, *inputs), self.gives_probabilities)

        make_map = self.map_maker(cleanup, note_files)
        return make_sharp_map if self.is_sharp else make_map

    @abstractmethod
    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        """Load what makes the maps, before any sharpening."""
