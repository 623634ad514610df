"""An evaluation from the driver's side: several methods' maps, lined up by mask."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from saljob.cluster.base import Cluster, ProgressHook
from saljob.errors import SaljobError
from saljob.files.folder import Location, folder_at
from saljob.files.pairing import pair, split_photos_and_masks
from saljob.files.scan import Listing, scan, scan_images
from saljob.plans import MapItems, ScorePlan, Scoring
from saljob.probes import Probe
from saljob.report.findings import Column, Findings
from saljob.sources import Source, find_sources
from saljob.summary import MethodSummary, summarise


@dataclass
class Lineup:
    """How one source's maps pair with the masks."""

    source: Source
    map_of_mask: np.ndarray  # a position, or -1
    without_mask: list[str]
    without_map: list[str]
    ambiguous: dict[str, str]

    @classmethod
    def of(cls, source: Source, masks: Listing) -> "Lineup":
        if source.rows is not None:  # named as the images, so paired just as in a run
            pairing = pair(source.names, masks.names, "mask", masks.folder)
            ambiguous = {source.names[i]: why for i, why in pairing.ambiguous.items()}
            return cls(
                source,
                pairing.inverse(len(masks.names)),
                pairing.unpaired(source.names),
                pairing.unused,
                ambiguous,
            )
        pairing = pair(masks.names, source.names, "map", source.folder, owner="a mask")
        ambiguous = {masks.names[i]: why for i, why in pairing.ambiguous.items()}
        return cls(source, pairing.partner, pairing.unused, pairing.unpaired(masks.names), ambiguous)


class Comparison:
    def __init__(self, locations: Sequence[Location], masks: Location, images: Location | None) -> None:
        if not locations:
            raise SaljobError("give at least one store or folder of maps")
        folders = {folder_at(location): location for location in locations}
        inputs = [*folders, *(folder_at(other) for other in (masks, images) if other is not None)]
        sources = [source for location in folders.values() for source in find_sources(location, inputs)]
        sources = list({source.folder: source for source in sources}.values())
        _make_labels_unique(sources)
        self._store = next((source for source in sources if source.rows is not None), None)
        self._images = images or (self._store and self._store.images)
        self._photos = scan_images(images, inputs) if images and not self._store else None
        self._masks = scan(masks, apart_from=inputs)
        if self._images and folder_at(self._images) == self._masks.folder:
            self._photos, self._masks = split_photos_and_masks(self._masks)

        self._lineups = [Lineup.of(source, self._masks) for source in sources]
        self._common = np.logical_and.reduce([lineup.map_of_mask >= 0 for lineup in self._lineups])
        if not self._common.any():
            raise SaljobError("no image has a mask and a map in every source, so there is nothing to compare")

    def score(
        self, cluster: Cluster, progress: ProgressHook | None, mask_level: int, for_report: bool
    ) -> Findings:
        masks = self._masks.only(self._common)
        chosen = {
            lineup.source.label: (lineup.source, lineup.map_of_mask[self._common]) for lineup in self._lineups
        }
        naming, positions = chosen[(self._store or self._lineups[0].source).label]
        names = naming.names[positions]
        maps = {
            label: (source.folder, source.addresses[positions]) for label, (source, positions) in chosen.items()
        }
        plan = ScorePlan(
            labels=list(chosen),
            scoring=Scoring(masks.folder, mask_level, for_report),
            probes=[] if cluster.is_local else self._probes(masks),
            folders=[folder for folder, _ in maps.values()],
        )
        addresses = np.stack([column for _, column in maps.values()], axis=1)
        items = MapItems(np.arange(len(names)), names, masks.sizes, masks.names, addresses)
        ledger = cluster.carry_out(plan, items, progress)

        methods = {}
        for lineup in self._lineups:
            label = lineup.source.label
            methods[label] = MethodSummary(images=len(lineup.source.names))
            methods[label].update(ledger.scored(label))
            methods[label].update(
                MethodSummary(without_mask=lineup.without_mask, without_map=lineup.without_map)
            )
            for name, reason in lineup.ambiguous.items():
                ledger.fail(name, [label], reason)
        summary = summarise(methods, ledger.failures)
        summary["empty_masks"] = sorted(ledger.empty_masks)
        return Findings(
            summary=summary,
            ledger=ledger,
            names=names,
            photos=self._photo_column(names) if for_report else None,
            masks=(masks.folder, masks.names),
            mask_level=mask_level,
            maps=maps,
            rows={label: source.rows[at] for label, (source, at) in chosen.items() if source.rows is not None},
        )

    def _probes(self, masks: Listing) -> list[Probe]:
        maps = [lineup.source.probe() for lineup in self._lineups]
        return [Probe.of("masks", masks.folder, masks.names, masks.sizes), *maps]

    def _photo_column(self, names: np.ndarray) -> Column | None:
        if self._store:
            return (folder_at(self._images), names) if self._images else None
        if not self._photos:
            return None
        pairing = pair(self._photos.names, self._masks.names, "mask", self._masks.folder)
        photo_of_mask = pairing.inverse(len(self._masks.names))[self._common]
        return self._photos.folder, np.append(self._photos.names, np.array([None]))[photo_of_mask]


def _make_labels_unique(sources: list[Source]) -> None:
    """Where two sources have one name, put their parent folders in front until they differ."""
    depth = 1
    while max((counts := Counter(source.label for source in sources)).values()) > 1:
        depth += 1
        for source in sources:
            if counts[source.label] > 1:
                source.label = "/".join(source.folder.location.split("/")[-depth:])
