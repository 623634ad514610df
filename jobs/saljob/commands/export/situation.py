"""Reads what an export's plan needs to know of the store and the destination. Nothing here writes."""

from dataclasses import dataclass

import numpy as np

from saljob.commands.export.destination import Destination
from saljob.commands.export.indexes import Columns, indexes_of
from saljob.commands.export.look import Look
from saljob.commands.export.ownership import Knowledge, objection
from saljob.commands.export.plan import Plan, Wanted, plan_export
from saljob.commands.export.samples import Extras
from saljob.commands.export.selection import Selection
from saljob.commands.export.write_files import NOT_OURS
from saljob.datasets.archives import Archives
from saljob.datasets.dataset import Dataset, Objects
from saljob.datasets.manifest import Manifest
from saljob.datasets.sidecars import sidecars_of
from saljob.datasets.source import Source
from saljob.errors import SaljobError
from saljob.store import index
from saljob.store.root import Root


@dataclass(frozen=True)
class Situation:
    root: Root
    look: Look
    selection: Selection
    photos: Dataset[bytes] | None
    columns: Columns
    schema: object
    wanted: list[Wanted]

    @classmethod
    def of(cls, root: Root, source: Source, selection: Selection, look: Look, archives: Archives) -> Situation:
        names, photos = selection.names, None
        if look.needs_photos:
            try:
                source.require_here()
                photos = source.photos(names, archives)
            except SaljobError as error:
                raise SaljobError(f"--as {look.kind} needs the photos, but {error}; give --images") from None
        table = source.other_columns(names) if look.boxes or look.shard_ending or look.kind == "coco" else None
        columns = {} if table is None else dict(zip(names, table.to_pylist()))
        sidecars = sidecars_of(photos, archives) if photos and look.with_photos else {}
        in_files = columns if look.shard_ending else {}
        extras = {
            name: Extras(in_files.get(name, {}), sidecars.get(name, {})) for name in {*in_files, *sidecars}
        }
        schema = None if table is None else table.schema
        return cls(root, look, selection, photos, columns, schema, list(selection.wanted(look, photos, extras)))

    @property
    def manifest(self) -> Manifest:
        """The manifest that says whose folder the destination is from now on."""
        images = self.root.source.list or self.root.source.images if self.root.source else None
        return Manifest(self._holdings[0], {}, self.root.identity, images)

    def plan(self, destination: Destination, prune: bool) -> Plan:
        """Plan the export, or raise SaljobError if it would replace what is not its own."""
        earlier, layout = destination.manifest, self.selection.layout(self.look)
        present = {name for maps in self.selection.stored for name in maps.names}
        others = {drawn.image for entry in earlier.files.values() for drawn in entry.maps} - present
        names, rows = np.array(sorted(others), object), index.empty()
        if len(names) or (earlier.files and earlier.store != self.root.identity):
            rows = index.merge(
                *(self.root.method(maps.label).rows() for maps in reversed(self.selection.stored))
            )
        known = index.look_up(rows, index.keys_of(names))
        is_remade = any("since" in self.root.method(maps.label).attributes for maps in self.selection.stored)
        store = Knowledge(set(rows["content"].tolist()), present | set(names[known["segment"] != 0]), is_remade)
        if held := objection(earlier, self.manifest, self._holdings, self.wanted, store):
            raise SaljobError(f"{destination.folder} holds {held}; choose another folder")
        gone = set(self._gone(names, known))
        plan = plan_export(earlier.files, destination.sizes, self.wanted, gone, layout, prune)
        plan.conflicts += [
            name for name in indexes_of(self.look) if name in destination.sizes and name not in plan.files
        ]
        if plan.conflicts:
            raise SaljobError(f"{destination.folder}/{min(plan.conflicts)} {NOT_OURS}")
        return plan

    @property
    def _holdings(self) -> list[str]:
        """List what a folder may say that it holds: this method's files, or those of its fallback."""
        whose = (
            ["several methods"] if self.selection.subfolders else [maps.label for maps in self.selection.stored]
        )
        what = f"{self.look.kind} set" if self.look.is_training_set else f"{self.look.kind}s"
        return [f"the {what} of {label}" for label in whose]

    def _gone(self, names: Objects, known: index.Rows) -> Objects:
        """Pick the images that a run has found gone. To have no current map is not enough."""
        if len(names) and (roster := self.root.roster()):
            return names[roster.lacks(names) & (known["state"] != index.CURRENT)]
        return names[(known["segment"] != 0) & (known["state"] == index.REMOVED)]
