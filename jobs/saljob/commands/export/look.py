"""What an export's files look like: its options, checked."""

import re
from dataclasses import astuple, dataclass

from saliency_lib.catalogue import EDGE_WEIGHTS
from saliency_lib.pictures.pillow import ImageColor
from saljob.errors import SaljobError
from saljob.hashing import digest, digest_json

KINDS, FORMATS = ("map", "mask", "overlay", "cutout", "crop"), ("png", "jpg", "webp")
_LARGEST_SIDE = 16_000
_VERSIONS = {"cutout": 2}  # raise a kind's with any change to how it is drawn, so that exports write it again
_FOR_KINDS = {
    "background": ("cutout", "crop"),
    "trim": ("map", "mask", "overlay", "cutout"),
    "aspect": ("crop",),
}


@dataclass(frozen=True)
class Look:
    kind: str = "map"
    threshold: int | None = None
    matte: bool = False
    background: str | None = None
    trim: bool = False
    aspect: str | None = None
    size: int | None = None
    format: str = "png"
    sharp: bool = True

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SaljobError(f"cannot export as {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.format not in FORMATS:
            raise SaljobError(f"cannot write the format {self.format!r}; choose from {', '.join(FORMATS)}")
        check_threshold(self.threshold)
        if self.size is not None and self.size not in range(1, _LARGEST_SIDE + 1):
            raise SaljobError(f"the size must be a whole number from 1 to {_LARGEST_SIDE}, not {self.size}")
        for option, kinds in _FOR_KINDS.items():
            if getattr(self, option) and self.kind not in kinds:
                raise SaljobError(f"--{option} is for --as {' or '.join(kinds)}, not for {self.kind}")
        if not self.sharp and self.kind != "cutout":
            raise SaljobError(f"--no-sharp is for --as cutout, not for {self.kind}")
        _ = self.colour, self.ratio

    @property
    def needs_photos(self) -> bool:
        return self.kind not in ("map", "mask")

    @property
    def colour(self) -> tuple[int, int, int] | None:
        """Behind what is transparent. JPEG must have one."""
        if self.background is None:
            return (255, 255, 255) if self.format == "jpg" else None
        try:
            red, green, blue = ImageColor.getrgb(self.background)  # type: ignore[misc]
        except ValueError, TypeError, AttributeError:
            raise SaljobError(
                f"the background must be a colour such as white or '#f5f0e6', not {self.background!r}"
            ) from None
        return red, green, blue

    @property
    def ratio(self) -> float:
        """A crop's width over its height."""
        found = re.fullmatch(r"(\d+\.?\d*)(?:[:x/](\d+\.?\d*))?", str(self.aspect or 1))
        if not found or not float(found[1]) or not float(found[2] or 1):
            raise SaljobError(f"the aspect must be a width and a height, as in 16:9, not {self.aspect!r}")
        return float(found[1]) / float(found[2] or 1)

    @property
    def fingerprint(self) -> int:
        *options, sharp = astuple(self)
        edges = [digest(EDGE_WEIGHTS.read_bytes())] if sharp and self.kind == "cutout" else []
        return digest_json([_VERSIONS.get(self.kind, 1), *options, *edges])


def check_threshold(threshold: int | None) -> None:
    if (threshold or 0) not in range(255):
        raise SaljobError(f"the threshold must be a whole number from 0 to 254, not {threshold}")
