"""Which map each image is exported from: a corrected mask, the method's own, or the fallback's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from saliency_lib.arrays import Bytes
from saljob.commands.export.look import Look
from saljob.commands.export.plan import Layout, Wanted
from saljob.commands.export.samples import Extras, MapSource
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.manifest import Drawn
from saljob.datasets.pairing import pair
from saljob.hashing import digest
from saljob.store.maps import StoredMaps
from saljob.summary import Failure, failures_of

CORRECTED = "corrected"


@dataclass
class Selection:
    stored: list[StoredMaps]  # each with only the maps that are used
    subfolders: dict[str, str]  # by label, if methods are exported side by side
    corrected: Dataset[Bytes] | None = None
    corrections: dict[str, int] = field(default_factory=dict)  # by image, the position of its mask
    failures: list[Failure] = field(default_factory=list)

    @classmethod
    def of(cls, stored: Sequence[StoredMaps], *, are_alternatives: bool, only: set[str] | None) -> Selection:
        """Select the maps to export.

        If the methods `are_alternatives`, each image takes the first that has its map.
        """
        used, taken = [], set[str]()
        for maps in stored:
            if taken or only is not None:
                maps = maps.only(
                    np.array([n not in taken and (only is None or n in only) for n in maps.names], bool)
                )
            taken |= set(maps.names) if are_alternatives else set()
            used.append(maps)
        is_several = len(stored) > 1 and not are_alternatives
        return cls(used, {maps.label: f"{maps.folder.name}/" for maps in stored if is_several})

    @property
    def names(self) -> Objects:
        return np.array(sorted({name for maps in self.stored for name in maps.names}), object)

    @property
    def sources(self) -> list[MapSource]:
        own = [MapSource(maps.reader, maps.is_probability, maps.is_sharp) for maps in self.stored]
        return own + ([MapSource(self.corrected.reader, True, True, is_stored=False)] if self.corrected else [])

    def correct(self, masks: Dataset[Bytes], all_images: Objects) -> None:
        """Take these masks in place of their images' maps. One that belongs to no image is a failure."""
        pairing = pair(all_images, masks.names, "corrected mask", masks.folder)
        self.corrected = masks
        self.corrections = {
            all_images[i]: int(pairing.partner[i]) for i in np.flatnonzero(pairing.partner >= 0)
        }
        unused = dict.fromkeys(pairing.unused, "this corrected mask belongs to no image that has a map")
        for name, reason in (pairing.ambiguous | unused | masks.refused).items():
            self.failures += failures_of(name, [CORRECTED], reason)

    def layout(self, look: Look) -> Layout:
        return Layout(self.subfolders, look.shard_ending, look.size, look.boxes or look.kind == "coco")

    def wanted(self, look: Look, photos: Dataset[bytes] | None, extras: dict[str, Extras]) -> Iterator[Wanted]:
        """List the pictures in the order in which their maps are cheap to read."""
        photo_of = dict(zip(photos.names, photos.addresses)) if photos else {}
        options, picture = look.fingerprint, f".{look.format}"
        parts = {"yolo": {"images": picture, "labels": ".txt"}, "coco": {"images": picture}}.get(
            look.kind, {"": picture}
        )
        for number, maps in enumerate(self.stored):
            checksums, pixels = maps.stamps.tolist(), maps.sizes.tolist()
            for i in maps.reading_order().tolist():
                image, address = maps.names[i], maps.addresses[i]
                content, label, source, stamp = maps.reader.made_from(address), maps.label, number, checksums[i]
                if self.corrected and (at := self.corrections.get(image)) is not None:
                    label, source, address = CORRECTED, len(self.stored), self.corrected.addresses[at]
                    stamp = int(self.corrected.stamps[at])
                stamp += digest(repr(extras[image]).encode()) if image in extras else 0
                fingerprint = (options + stamp + content * look.needs_photos) % 2**63
                for part, ending in parts.items():
                    drawn = Drawn(label, image, fingerprint, photo=content, part=part)
                    subfolder = self.subfolders.get(label, "") + (part and f"{part}/")
                    photo = None if part == "labels" else photo_of.get(image)
                    yield Wanted(drawn, subfolder, ending, source, address, photo, pixels[i], extras.get(image))
