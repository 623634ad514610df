"""Whether a folder's earlier export is of the same thing as this one. Nothing here reads or writes."""

from collections import Counter
from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from saljob.commands.export.plan import Wanted
from saljob.datasets.manifest import Drawn, Manifest


class Knowledge(NamedTuple):
    """What the store knows of an earlier export's images."""

    photos: Container[int]  # the hashes of those that it has maps of
    names: Container[str]
    is_remade: bool  # a method's maps have all been made anew at some time


def objection(
    earlier: Manifest, now: Manifest, alike: Collection[str], wanted: Sequence[Wanted], store: Knowledge
) -> str | None:
    """Say what the folder holds, if this export must not go on there. It may hold any of `alike`."""
    drawn = [each for entry in earlier.files.values() for each in entry.maps]
    if not drawn:
        return None
    if earlier.holds not in alike:
        return f"{earlier.holds}, not {now.holds}"
    if earlier.store is None:
        is_ours = _is_ours_by_its_maps(drawn, wanted, store)
    else:  # a store that was made again has another identity, but the same photos
        known = sum(each.photo in store.photos for each in drawn)
        is_rebuilt = known == len(drawn) or (earlier.images == now.images and 2 * known > len(drawn))
        is_ours = earlier.store == now.store or is_rebuilt
    return None if is_ours else f"{earlier.holds} of another collection"


def _is_ours_by_its_maps(drawn: list[Drawn], wanted: Sequence[Wanted], store: Knowledge) -> bool:
    """Judge the export of an earlier release, which names neither its store nor its photos.

    A fingerprint is a sum, so those of unchanged maps all differ by the same amount: that of the options.
    """
    now = {each.drawn[:2]: each.drawn.fingerprint for each in wanted}
    differences = Counter((each.fingerprint - now[each[:2]]) % 2**63 for each in drawn if each[:2] in now)
    if differences[0] or max(differences.values(), default=0) > 1:
        return True
    return store.is_remade and 2 * sum(each.image in store.names for each in drawn) > len(drawn)
