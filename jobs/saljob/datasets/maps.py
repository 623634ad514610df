"""Maps that already exist: in a folder made by any tool or, by a subclass, in a store."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from saliency_lib.arrays import Bytes
from saljob.datasets.addresses import Address
from saljob.datasets.dataset import Dataset, Reader
from saljob.datasets.files import FileReader
from saljob.datasets.grey import decode_map
from saljob.datasets.pairing import Pairing, pair
from saljob.datasets.source import Source
from saljob.errors import BadImage, SaljobError, explain

_PROPORTION_TOLERANCE = 0.03


class MapReader[At = Any](Reader[Bytes, At]):
    any_square: ClassVar[bool] = False  # networks give square maps of every picture

    def made_from(self, address: At) -> int:
        """Give the content hash of the map's image, or 0 if that is unknown."""
        return 0

    def check_proportions(self, saliency: Bytes, shape: tuple[int, ...], called: str) -> None:
        if not (self.any_square and saliency.shape[0] == saliency.shape[1]):
            check_proportions(saliency.shape, shape, ("map", called))


def check_proportions(one: tuple[int, ...], other: tuple[int, ...], called: tuple[str, str]) -> None:
    """Refuse two shapes that cannot be of one picture, resized."""
    (rows, columns), (height, width) = one[:2], other[:2]

    def fits(a: int, b: int) -> bool:  # allowing for rounding at the smaller size
        return bool(
            abs(np.log(a * width / (b * height))) <= _PROPORTION_TOLERANCE + 1 / min(a, b, height, width)
        )

    if (rows, columns) != (height, width) and ((columns, rows) == (height, width) or not fits(rows, columns)):
        cause = "one of them is rotated" if fits(columns, rows) else "they are of different pictures"
        sizes = f"the {called[0]} is {columns}×{rows} and its {called[1]} {width}×{height}"
        raise BadImage(f"{sizes}: by their proportions, {cause}")


@dataclass(frozen=True)
class MapFiles(FileReader[Bytes], MapReader[Address]):
    any_square = True

    logits: bool | None = None  # whether floats outside [0, 1] are, if the user has said

    def read(self, address: Address) -> Bytes:
        try:
            return decode_map(self.bytes_of(address), self.logits)
        except (BadImage, OSError) as error:
            raise BadImage(f"map {address}: {explain(error)}") from None
        except SaljobError as error:
            raise SaljobError(f"the map {address} in {self.folder} {error}") from None


@dataclass(frozen=True, kw_only=True)
class Maps(Dataset[Bytes]):
    """One method's maps, by their images' names."""

    reader: MapReader
    label: str
    is_derived: bool = False  # made from other maps
    is_probability: bool = False  # and not stretched to fill the range
    is_sharp: bool = False
    milliseconds: float | None = None  # the mean time that one took
    method: str = ""  # that made them, and its parameters, if known
    parameters: dict[str, Any] = field(default_factory=dict)
    home: Source | None = None  # where the photos were, if the maps are named as those

    @classmethod
    def of_files(cls, files: Dataset[object], logits: bool | None) -> Maps:
        return cls(**{**vars(files), "reader": MapFiles(files.folder, logits)}, label=files.folder.name)

    def pair_with_images(self, images: Dataset[object], called: str) -> Pairing:
        """Find each image's map."""
        return pair(images.names, self.names, called, self.folder)

    def pair_with_masks(self, masks: Dataset[object]) -> Pairing:
        """Find each mask's map."""
        return pair(masks.names, self.names, "map", self.folder, owner="a mask")
