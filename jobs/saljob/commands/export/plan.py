"""What an export keeps, writes and deletes. Nothing here reads or writes."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

from saljob.commands.export.names import is_readable_key, stems_of
from saljob.datasets.addresses import Address
from saljob.datasets.manifest import UNKNOWN, Drawn, Exported
from saljob.datasets.names import stem
from saljob.store.loader import Place

_SHARD_MAPS, _SHARD_PIXELS_IN, _SHARD_PIXELS_OUT = 1000, 500_000_000, 100_000_000

type Slot = tuple[str, str]  # a subfolder, and an image


class Wanted(NamedTuple):
    """A picture that the destination should hold."""

    drawn: Drawn
    subfolder: str  # with its slash, or ""
    ending: str  # of its file, with the dot
    source: int  # which of the task's maps it is made from
    address: Address | Place
    photo: Address
    pixels: int
    extras: Any = None  # its other columns and sidecars, where the export holds those


class FileItem(NamedTuple):
    file: str
    wanted: list[Wanted]
    carried: list[Drawn]  # of a shard's samples, those that stay unless they are made again
    replaces: Exported | None  # the file that is there
    size: int


@dataclass(frozen=True)
class Layout:
    subfolders: Mapping[str, str]  # by method, if there are several
    shard_ending: str | None = None
    longer_side: int | None = None
    needs_objects: bool = False

    def slot_of(self, drawn: Drawn) -> Slot:
        part = drawn.part and f"{drawn.part}/"
        return (
            self.subfolders.get(drawn.label, f"{drawn.label}/") if self.subfolders else ""
        ) + part, drawn.image


@dataclass
class Plan:
    files: dict[str, Exported]  # the manifest before anything is written
    gone: Container[str]  # images
    writes: list[FileItem] = field(default_factory=list)
    # Each of these files is deleted once its slots, if it has any that are still wanted, are filled elsewhere.
    deletions: list[tuple[Exported, list[Slot]]] = field(default_factory=list)
    reused: list[Drawn] = field(default_factory=list)
    outdated: int = 0  # samples of images that have gone
    conflicts: list[str] = field(default_factory=list)  # files in the way, which are not ours


def plan_export(
    files: Mapping[str, Exported],
    sizes: Mapping[str, int],
    wanted: Sequence[Wanted],
    gone: Container[str],
    layout: Layout,
    prune: bool,
) -> Plan:
    """Plan from the manifest's `files`, the `sizes` of all that are there, and the images known to be `gone`.

    An image that is neither wanted nor gone keeps its file and its name: it merely has no current map.
    """
    plan = Plan({file: entry for file, entry in files.items() if file in sizes}, gone)
    named = _named(wanted, files, gone, layout)
    there = [entry for entry in plan.files.values() if entry.maps]
    if layout.shard_ending:
        shards = [
            entry for entry in there if entry.file.endswith(layout.shard_ending) and _is_whole(entry, sizes)
        ]
        _plan_shards(plan, shards, named, gone, layout, prune, sizes)
        settled = {entry.file for entry in shards}
    else:
        _plan_loose(plan, named, layout, sizes)
        settled = {name + each.ending for name, each in named.values()}
    settled |= {item.file for item in plan.writes}
    for entry in (entry for entry in there if entry.file not in settled):
        lost = sum(drawn.image in gone for drawn in entry.maps)
        elsewhere = [slot for slot in map(layout.slot_of, entry.maps) if slot in named]
        plan.outdated += lost
        if len(elsewhere) + lost * prune == len(entry.maps):
            plan.deletions.append((entry, elsewhere))
    for item in plan.writes:
        claimed = (0, item.replaces.size) if item.replaces else ()
        if item.file in sizes and sizes[item.file] not in claimed and UNKNOWN not in claimed:
            plan.conflicts.append(item.file)
    return plan


def _named(
    wanted: Sequence[Wanted], files: Mapping[str, Exported], gone: Container[str], layout: Layout
) -> dict[Slot, tuple[str, Wanted]]:
    """Give each slot its file's name without the ending, or its key in a shard."""
    published: dict[str, dict[str, str]] = defaultdict(dict)
    for entry in files.values():
        for drawn in entry.maps:
            subfolder, name = layout.slot_of(drawn)[0], drawn.key or stem(entry.file)
            is_usable = is_readable_key(name) and drawn.key if layout.shard_ending else not drawn.key
            if is_usable and drawn.image not in gone:
                published[subfolder].setdefault(drawn.image, name.removeprefix(subfolder))
    groups: dict[str, list[Wanted]] = defaultdict(list)
    for each in wanted:
        groups[each.subfolder].append(each)
    stems: dict[Slot, str] = {}
    for subfolder, group in groups.items():
        # YOLO finds a picture's labels by its name, so they take the names that pictures have.
        leader = subfolder.replace("labels/", "images/") if group[0].drawn.part else subfolder
        images, known = [each.drawn.image for each in group], published[subfolder] | published[leader]
        found = stems_of(images, groups[leader][0].ending, known, as_keys=bool(layout.shard_ending))
        stems |= {(subfolder, image): subfolder + name for image, name in zip(images, found)}
    return {(slot := (each.subfolder, each.drawn.image)): (stems[slot], each) for each in wanted}


def _plan_loose(
    plan: Plan, named: dict[Slot, tuple[str, Wanted]], layout: Layout, sizes: Mapping[str, int]
) -> None:
    for name, each in named.values():
        entry = plan.files.get(file := name + each.ending)
        if (
            entry
            and entry.maps
            and _is_whole(entry, sizes)
            and (kept := _kept(entry.maps[0], each.drawn, layout))
        ):
            plan.files[file] = entry._replace(maps=[kept])
            plan.reused.append(kept)
        else:
            plan.writes.append(FileItem(file, [each], [], entry, each.pixels))


def _plan_shards(
    plan: Plan,
    shards: list[Exported],
    named: dict[Slot, tuple[str, Wanted]],
    gone: Container[str],
    layout: Layout,
    prune: bool,
    sizes: Mapping[str, int],
) -> None:
    """Bring each shard up to date in place, so that no key is ever in two. New samples go into new shards."""
    by_key = {key: each._replace(drawn=each.drawn._replace(key=key)) for key, each in named.values()}
    homeless = dict(by_key)
    for entry in shards:
        carried, again = [], []
        for drawn in entry.maps:
            if each := homeless.pop(drawn.key or "", None):
                kept = _kept(drawn, each.drawn, layout)
                carried.append(kept or drawn)
                again += [] if kept else [each]
            elif drawn.key not in by_key and layout.slot_of(drawn) not in named:
                plan.outdated += drawn.image in gone
                carried += [] if prune and drawn.image in gone else [drawn]
        again, *overflow = list(_batches(again, layout)) or [[]]
        moved = {each.drawn.key or "": each for batch in overflow for each in batch}
        carried, homeless = [drawn for drawn in carried if drawn.key not in moved], homeless | moved
        if not carried:
            plan.deletions.append((entry, []))
        elif again or len(carried) < len(entry.maps):
            plan.writes.append(FileItem(entry.file, again, carried, entry, sum(each.pixels for each in again)))
        else:
            plan.files[entry.file] = entry._replace(maps=carried)
            plan.reused += [drawn for drawn in carried if drawn.key in by_key]
    # A shard that a power cut or a kill left unfinished gives up its name.
    taken = {file for file in sizes if file not in plan.files or _is_whole(plan.files[file], sizes)}
    files = (file for number in count() if (file := f"{number:06}{layout.shard_ending}") not in taken)
    for batch, file in zip(_batches(list(homeless.values()), layout), files):
        plan.writes.append(FileItem(file, batch, [], plan.files.get(file), sum(each.pixels for each in batch)))


def _batches(wanted: list[Wanted], layout: Layout) -> Iterator[list[Wanted]]:
    batch, read, drawn = [], 0, 0
    for each in wanted:
        batch.append(each)
        read, drawn = read + each.pixels, drawn + (layout.longer_side**2 if layout.longer_side else each.pixels)
        if (
            len(batch) == _SHARD_MAPS
            or read > _SHARD_PIXELS_IN
            or drawn > _SHARD_PIXELS_OUT
            or each is wanted[-1]
        ):
            yield batch
            batch, read, drawn = [], 0, 0


def _kept(old: Drawn, new: Drawn, layout: Layout) -> Drawn | None:
    """Give the record of a sample that is up to date."""
    is_same = (old.image, old.fingerprint) == (new.image, new.fingerprint)
    is_enough = old.objects is not None or not layout.needs_objects
    return new._replace(objects=old.objects) if is_same and is_enough else None


def _is_whole(entry: Exported, sizes: Mapping[str, int]) -> bool:
    """Tell whether it was written, and is not left empty by a power cut. Its user may have retouched it."""
    return entry.size != UNKNOWN and bool(sizes[entry.file] or not entry.size)
