"""An evaluation from the driver's side: several methods' maps, lined up by mask."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from saliency_lib.arrays import Bools
from saljob.commands.evaluate.sources import Source
from saljob.commands.evaluate.task import MaskItem, ScoreMaps
from saljob.datasets.archives import Archives
from saljob.datasets.arrays import dataset_of
from saljob.datasets.chosen import Chosen, chosen_among
from saljob.datasets.dataset import Objects
from saljob.datasets.given import Given
from saljob.datasets.labels import Meaning
from saljob.datasets.maps import Maps
from saljob.datasets.masks import MaskFiles, as_masks
from saljob.datasets.names import stem
from saljob.datasets.pairing import Pairing, pair, split_photos_and_masks, without_packed_masks
from saljob.datasets.scan import scan
from saljob.engine.cluster import Engine
from saljob.engine.task import Items, ProgressHook
from saljob.errors import SaljobError
from saljob.report.findings import Column, Findings
from saljob.scoring.scorer import Scoring
from saljob.storage.folder import Location
from saljob.storage.location import folder_at
from saljob.store.maps import find_maps
from saljob.store.root import Root
from saljob.summary import MethodSummary, failures_of, summarise

_DEEPEST = 100  # folders


class Comparison:
    def __init__(
        self,
        sources: Mapping[int, Source],
        masks: Any,
        meaning: Meaning,
        images: Location | None,
        archives: Archives,
        logits: bool | None,
        only: Chosen | None,
    ) -> None:
        """Pair each source's maps with the masks.

        `sources` are by their numbers among all that the user gave. `masks` is a place, or holds arrays.
        """
        places = (*(place for _, place in sources.values()), masks, images)
        inputs = [folder_at(place) for place in places if place and not isinstance(place, Mapping)]
        found, numbers = {}, {}
        for number, (name, place) in sources.items():
            is_held = isinstance(place, Mapping)
            several = (
                [Maps.of_files(dataset_of(place, name or "maps"), logits)]
                if is_held
                else find_maps(place, inputs, archives, logits)
            )
            for maps in several:
                label = maps.label if not name else name if len(several) == 1 else f"{name}/{maps.label}"
                found[maps.folder, name], numbers[maps.folder, name] = replace(maps, label=label), number
        self._sources = _uniquely_labelled(list(found.values()))
        self.numbers = {maps.label: number for maps, number in zip(self._sources, numbers.values())}
        # Images are named, and their photos found, through maps that know their photos, if any do.
        self._naming = next((m for m, maps in enumerate(self._sources) if maps.home), 0)
        source, self._archives = self._sources[self._naming].home, archives
        home = images or (source and source.images)
        self._photos = without_packed_masks(Given(images).photos(inputs, archives)) if images else None
        is_expected = bool(home and not isinstance(masks, Mapping) and folder_at(home) == folder_at(masks))
        if isinstance(masks, Mapping):
            beside, files = None, dataset_of(masks, "masks")
        else:
            listing = scan(masks, inputs, archives, arrays=True)
            beside, files = split_photos_and_masks(listing, is_expected=is_expected)
        self._photos = beside if beside and (is_expected or not home) else self._photos
        self._masks = as_masks(files, meaning)
        self._pairings = [maps.pair_with_masks(self._masks) for maps in self._sources]
        self._chosen: Bools
        self._chosen, self._unknown = (np.ones(len(files), bool), []) if only is None else self._picked(only)
        self._common = np.logical_and.reduce([self._chosen, *(each.partner >= 0 for each in self._pairings)])
        if not self._common.any():
            raise SaljobError("no image has a mask and a map in every source, so there is nothing to compare")

    @property
    def names(self) -> Objects:
        """The names of the images that are compared."""
        return self._sources[self._naming].names[self._pairings[self._naming].partner[self._common]]

    def score(
        self, cluster: Engine, progress: ProgressHook | None, scoring: Scoring, data_set: str | None
    ) -> Findings:
        masks = self._masks.only(self._common)
        chosen = [
            maps.only(pairing.partner[self._common]) for maps, pairing in zip(self._sources, self._pairings)
        ]
        names = chosen[self._naming].names
        addresses = Items(tuple, [maps.addresses for maps in chosen])
        order = (masks if masks.addresses.tolist() != masks.names.tolist() else chosen[0]).reading_order()
        assert isinstance(masks.reader, MaskFiles)
        needs_photos = scoring.for_report or masks.reader.meaning.drawn_on != "upright"
        photos = self._photo_column(chosen[self._naming]) if needs_photos else None
        places = photos[1] if photos else np.full(len(names), None)
        scorer, groups = scoring.scorer(masks.reader, len(chosen)), scoring.groups_of(names, data_set)
        scores = cluster.run(
            ScoreMaps({maps.label: maps.reader for maps in chosen}, scorer, photos[0] if photos else None),
            Items(
                MaskItem,
                [np.arange(len(names)), names, masks.sizes, masks.addresses, places, groups, addresses],
            )[order],
            progress,
            lambda: [masks.probe("masks"), *(maps.probe("maps") for maps in chosen)],
        )
        methods, failures = {}, scores.failures
        for maps, pairing in zip(self._sources, self._pairings):
            paired = pairing.reversed(len(maps)).summary()
            methods[maps.label] = MethodSummary(images=len(maps)) | scores.summary(maps.label) | paired
            for name, reason in (pairing.ambiguous | self._lacking(pairing)).items():
                failures += failures_of(name, [maps.label], reason)
        for name in self._unknown if data_set is None else ():  # of several sets, another may have it
            failures += failures_of(name, list(methods), "--only names it, but it has no mask")
        summary = summarise(methods, failures)
        summary["empty_masks"] = sorted(scores.empty_masks)
        summary["mask_rule"] = masks.reader.meaning.rule
        return Findings(summary, scores, names, photos, (masks.reader, masks.addresses), chosen)

    def _picked(self, only: Chosen) -> tuple[Bools, list[str]]:
        """Mark the masks that `--only` names, by their own stems or their maps'. Also gives the other names."""
        columns = [pairing.pick(maps.names, "") for maps, pairing in zip(self._sources, self._pairings)]
        stems = [set(map(stem, filter(None, names))) for names in zip(self._masks.names, *columns)]
        chosen, unknown = chosen_among(set().union(*stems), only, by_stem=True)
        return np.array([not each.isdisjoint(chosen) for each in stems]), unknown

    def _lacking(self, pairing: Pairing) -> dict[str, str]:
        """Find the images that this source keeps out of everyone's scores, by having no map for them."""
        lacking = np.zeros(len(self._masks), bool)
        if pairing.unpaired:
            unpaired = set(pairing.unpaired)
            lacking = np.array([name in unpaired for name in self._masks.names]) & self._chosen
        found: dict[str, str] = {}
        for maps, other in zip(self._sources, self._pairings):
            theirs = lacking & (other.partner >= 0)
            reason = f"it has no map, while {maps.label} has one; so no method is scored on it"
            names = maps.names[other.partner[theirs]] if maps.home else self._masks.names[theirs]
            found |= dict.fromkeys(names, reason)
            lacking &= ~theirs
        return found

    def _photo_column(self, naming: Maps) -> Column | None:
        if photos := self._photos:
            pairing = pair(photos.names, self._masks.names, "mask", self._masks.folder).reversed(
                len(self._masks)
            )
            return photos.reader, pairing.pick(photos.addresses)[self._common]
        if naming.home:
            archives = replace(self._archives, recall=Root(naming.folder.parent).archive_table)
            with suppress(SaljobError, OSError):  # scores need no photos
                photos = naming.home.photos(naming.names, archives)
                return photos.reader, photos.addresses
        return None


def _uniquely_labelled(sources: list[Maps]) -> list[Maps]:
    """Where two sources have one name, put their parent folders in front until they differ."""
    depth = 1
    while max((counts := Counter(maps.label for maps in sources)).values()) > 1:
        depth += 1
        if depth > _DEEPEST:
            raise SaljobError(f"two sources are both called {counts.most_common(1)[0][0]}")
        sources = [
            replace(maps, label="/".join(maps.folder.location.split("/")[-depth:]))
            if counts[maps.label] > 1
            else maps
            for maps in sources
        ]
    return sources
