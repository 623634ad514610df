"""What an export's files look like: its options, checked."""

import re
from dataclasses import dataclass

from saliency_lib.catalogue import EDGE_WEIGHTS
from saliency_lib.pictures.pillow import ImageColor
from saljob.errors import SaljobError, check_whole
from saljob.hashing import digest, digest_json

PICTURES, TRAINING_SETS = ("map", "mask", "overlay", "cutout", "crop"), ("coco", "yolo", "parquet")
KINDS, FORMATS = (*PICTURES, *TRAINING_SETS), ("png", "jpg", "webp")
_LARGEST_SIDE = 16_000
_USUAL_FILL = 0.9
# Raise a kind's with any change to how it is drawn, so that exports write it again.
_VERSIONS = {"overlay": 2, "cutout": 2, "crop": 2}
_FOR_KINDS = {
    "background": ("cutout",),
    "fill": ("cutout",),
    "aspect": ("crop", "cutout"),
    "trim": ("map", "mask", "overlay", "cutout"),
    "boxes": PICTURES,
    "shards": PICTURES,
    "with_photos": ("map", "mask"),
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
    fill: float | None = None
    largest: bool = False
    quality: int | None = None
    boxes: bool = False
    shards: bool = False
    with_photos: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SaljobError(f"cannot export as {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.format not in FORMATS:
            raise SaljobError(f"cannot write the format {self.format!r}; choose from {', '.join(FORMATS)}")
        for option, allowed in {
            "threshold": range(255),
            "size": range(1, _LARGEST_SIDE + 1),
            "quality": range(1, 101),
        }.items():
            check_whole(option, getattr(self, option), allowed)
        if self.fill is not None and not 0.01 <= self.fill <= 1:
            raise SaljobError(f"the fill must be a share from 0.01 to 1, as in 0.85, not {self.fill}")
        for option, kinds in _FOR_KINDS.items():
            if getattr(self, option) and self.kind not in kinds:
                raise SaljobError(
                    f"--{option.replace('_', '-')} is for --as {' or '.join(kinds)}, not for {self.kind}"
                )
        self._refuse_idle_options()
        _ = self.colour, self.ratio

    @property
    def is_training_set(self) -> bool:
        return self.kind in TRAINING_SETS

    @property
    def needs_photos(self) -> bool:
        return self.kind not in ("map", "mask") or self.with_photos

    @property
    def shard_ending(self) -> str | None:
        return ".parquet" if self.kind == "parquet" else ".tar" if self.shards else None

    @property
    def canvas_fill(self) -> float | None:
        """The share of a canvas that the object takes, if a cut-out is put on one."""
        return self.fill or (_USUAL_FILL if self.aspect and self.kind == "cutout" else None)

    @property
    def colour(self) -> tuple[int, int, int] | None:
        """The colour behind transparent pixels. JPEG must have one."""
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
        """The width of a crop or a canvas over its height."""
        found = re.fullmatch(r"(\d+\.?\d*)(?:[:x/](\d+\.?\d*))?", str(self.aspect or 1))
        if not found or not float(found[2] or 1) or not 0.01 <= float(found[1]) / float(found[2] or 1) <= 100:
            raise SaljobError(f"the aspect must be a width and a height, as in 16:9, not {self.aspect!r}")
        return float(found[1]) / float(found[2] or 1)

    @property
    def fingerprint(self) -> int:
        """A hash of all that decides the files' content. An option at its default leaves it as it was."""
        first = [
            self.kind,
            self.threshold,
            self.matte,
            self.background,
            self.trim,
            self.aspect,
            self.size,
            self.format,
        ]
        later = {
            name: value
            for name in ("fill", "largest", "quality", "with_photos")
            if (value := getattr(self, name))
        }
        if self.sharp and self.kind == "cutout":
            later["edges"] = [digest(file.read_bytes()) for file in EDGE_WEIGHTS]
        return digest_json([_VERSIONS.get(self.kind, 1), *first, *later.items()]) + self.shards

    def _refuse_idle_options(self) -> None:
        finds_objects = self.kind not in ("map", "overlay") or self.trim or self.largest or self.boxes
        is_lossless = self.format == "png" or (self.format == "webp" and self.kind in ("map", "mask"))
        idle = {
            "--no-sharp is for --as cutout": not self.sharp and self.kind != "cutout",
            f"--quality does nothing for a {self.kind} as {self.format}, which is lossless": self.quality
            and is_lossless,
            "--trim does nothing beside --aspect or --fill, which frame the object": self.trim
            and self.canvas_fill,
            "--trim would part a mask from its photo; leave out --with-photos": self.trim and self.with_photos,
            "--with-photos is for --shards": self.with_photos and not self.shards,
            "--matte does nothing beside --threshold": self.matte and self.threshold is not None,
            f"--threshold and --matte do nothing for --as {self.kind} without --trim, --largest or --boxes": (
                not finds_objects and (self.matte or self.threshold is not None)
            ),
        }
        if problem := next((problem for problem, applies in idle.items() if applies), None):
            raise SaljobError(problem)
