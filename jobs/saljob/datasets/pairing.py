"""Which mask or map belongs to which picture."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.dataset import Dataset
from saljob.datasets.scan import extension
from saljob.errors import SaljobError

Names = Sequence[str] | NDArray[np.object_]
Key = Callable[[str], str]

_MASK_SUFFIX = re.compile(r"[_\-. ](gt|masks?|labels?|seg|segmentation|annotation|ground_?truth)$")
_ANY_SUFFIXES = [re.compile(rf"([_\-. ][a-z][a-z0-9]*){{{words}}}$") for words in (1, 2, 3)]
_COMMON_SUFFIX_SHARE = 0.2


@dataclass
class Pairing:
    partner: NDArray[np.int64]  # for each name, the position of its partner, or -1
    unpaired: list[str] = field(default_factory=list)  # names for which there is no candidate at all
    unused: list[str] = field(default_factory=list)  # partners that belong to no name
    ambiguous: dict[str, str] = field(default_factory=dict)  # name: why

    def reversed(self, partners: int) -> "Pairing":
        """For each partner, its name."""
        names = np.full(partners + 1, -1)
        names[self.partner] = np.arange(len(self.partner))
        return Pairing(names[:-1], self.unused, self.unpaired, self.ambiguous)

    def pick(self, column: NDArray, missing: object = None) -> NDArray:
        """For each name, its partner's entry in `column`."""
        return np.append(column, np.array([missing], column.dtype))[self.partner]


def stem(name: str) -> str:
    return name.rpartition(".")[0]


def pair(
    names: Names,
    partners: Names,
    called: str,
    where: object,
    *,
    owner: str = "an image",
    same_names: bool = False,
) -> Pairing:
    """Pair by path without extension; what is left, by ever looser rules. Something must pair.

    With `same_names`, as between a store and its images, only equal names pair.
    """
    pairing = Pairing(np.full(len(names), -1))
    open_names, open_partners = set(range(len(names))), set(range(len(partners)))
    for name_key, partner_key in [(str, str)] if same_names else _rules(partners):
        candidates, claimants = defaultdict(list), defaultdict(list)
        for j in open_partners:
            candidates[partner_key(partners[j])].append(j)
        for i in open_names:
            if (key := name_key(names[i])) in candidates:
                claimants[key].append(i)
        for key, rivals in claimants.items():
            found = candidates[key]
            if len(rivals) == len(found) == 1:
                pairing.partner[rivals[0]] = found[0]
            else:
                why = _ambiguity([names[i] for i in rivals], [partners[j] for j in found], called)
                pairing.ambiguous.update({names[i]: why for i in rivals})
            open_names.difference_update(rivals)
            open_partners.difference_update(found)
        if not open_names or not open_partners:
            break
    if not (pairing.partner >= 0).any():
        why = min(
            pairing.ambiguous.values(), default=f"for example {partners[0]} and {names[0]} differ in name"
        )
        raise SaljobError(f"no {called} in {where} pairs with {owner}: {why}")
    pairing.unpaired = [names[i] for i in sorted(open_names)]
    pairing.unused = [partners[j] for j in sorted(open_partners)]
    return pairing


def split_photos_and_masks(listing: Dataset[bytes]) -> tuple[Dataset[bytes], Dataset[bytes]]:
    """In a folder that holds both, a PNG beside a JPEG of the same stem is a mask, as in MSRA."""
    jpegs = {_folded(name) for name in listing.names if extension(name) in ("jpg", "jpeg")}
    is_mask = np.array(
        [extension(name) == "png" and bool({_folded(name), _bare(name)} & jpegs) for name in listing.names]
    )
    if not is_mask.any():
        raise SaljobError(f"{listing.folder} has no masks: none of its PNGs is beside a JPEG of the same name")
    return listing.only(~is_mask), listing.only(is_mask)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", stem(name)).casefold()


def _bare(name: str) -> str:
    return _MASK_SUFFIX.sub("", _folded(name))


def _rules(partners: Names) -> Iterator[tuple[Key, Key]]:
    yield str, stem  # 01.jpg and 01.jpg.png
    yield stem, str
    yield stem, stem
    yield _folded, _folded
    yield _bare, _bare
    # A suffix that many files share names their maker, as in 0001_RC.png, and not another picture.
    for suffix in _ANY_SUFFIXES:
        counts = Counter(match[0] for name in partners if (match := suffix.search(_folded(name))))
        common = {text for text, count in counts.items() if count >= _COMMON_SUFFIX_SHARE * len(partners)}
        yield _bare, _without(suffix, common)


def _without(suffix: re.Pattern[str], common: set[str]) -> Key:
    return lambda name: suffix.sub(lambda match: "" if match[0] in common else match[0], _folded(name))


def _ambiguity(names: list[str], partners: list[str], called: str) -> str:
    if len(partners) > 1:
        return f"ambiguous {called}: it could be {' or '.join(sorted(partners))}; keep one"
    advice = f"name each like {min(names)}.png"
    return f"ambiguous {called}: {partners[0]} could belong to {' or '.join(sorted(names))}; {advice}"
