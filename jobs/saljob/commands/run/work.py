"""Turns a run's plan into items for the workers."""

from typing import NamedTuple

import numpy as np

from saljob.commands.run.make_maps import ImageItem, MakeMaps
from saljob.commands.run.plan import Plan
from saljob.commands.run.situation import Situation
from saljob.datasets.addresses import Url
from saljob.datasets.dataset import Dataset, Objects
from saljob.engine.task import Items
from saljob.scoring.scorer import Scoring
from saljob.store import index
from saljob.store.index import Rows


class Options(NamedTuple):
    force: bool
    timeout: float  # seconds for a method on one image
    scoring: Scoring


def work_of(situation: Situation, plan: Plan, options: Options) -> tuple[MakeMaps, Items[ImageItem]]:
    """Give the images that need a map or a score, and their task. That has nowhere to write yet."""
    collection = situation.collection
    images, masks = collection.images, collection.masks
    known, stamps = plan.known(), np.stack([*plan.stamps.values()], axis=1)
    items = Items.of(
        ImageItem,
        number=np.arange(len(images)),
        name=situation.names,
        address=_addresses(images, known),
        size=images.sizes,
        mask=collection.mask_addresses(),
        groups=options.scoring.groups_of(situation.names, collection.name),
        inputs=Items(tuple, map(collection.input_addresses, collection.inputs)),
        stamps=stamps,
        known=known,
    )
    task = MakeMaps(
        methods=list(situation.methods.values()),
        folders=[situation.stored[label].folder for label in situation.methods],
        photos=images.reader,
        inputs={name: maps.reader for name, (maps, _) in collection.inputs.items()},
        scorer=options.scoring.scorer(masks.reader, len(situation.methods)) if masks else None,
        seconds=options.timeout,
        measures_confidence=options.scoring.for_report and not masks,
        downloads=images.folder.is_remote or any(isinstance(each, Url) for each in images.addresses[:1]),
    )
    needed = np.asarray(
        index.is_stale(known, stamps).any(axis=1)
        | (masks.pairing.partner >= 0 if masks else task.measures_confidence)
    )
    order = images.reading_order()
    is_as_it_is = needed.all() and (np.diff(order) > 0).all()  # a copy of millions of items is worth saving
    return task, items if is_as_it_is else items[order[needed[order]]]


def _addresses(images: Dataset[bytes], known: Rows) -> Objects:
    """Ask a server only whether its picture has changed, unless a missing map needs it anyway."""
    for i, address in enumerate(images.addresses) if images.columns else ():
        if (
            isinstance(address, Url)
            and address.validator
            and (known["content"][i] != address.validator.content).any()
        ):
            images.addresses[i] = address._replace(validator=None)
    return images.addresses
