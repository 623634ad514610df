"""Which mask or map belongs to which picture."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from saljob.datasets.dataset import Dataset
from saljob.datasets.members import Member
from saljob.datasets.names import extension, folded, stem
from saljob.errors import SaljobError
from saljob.summary import MethodSummary

type Names = Sequence[str] | NDArray[np.object_]

_MASK_SUFFIX = re.compile(r"[_\-. ](gt|masks?|labels?|seg|segmentation|annotation|ground_?truth)$")
_ANY_SUFFIXES = [re.compile(rf"([_\-. ][a-z][a-z0-9]*){{{words}}}$") for words in (1, 2, 3)]
_COMMON_SUFFIX_SHARE = 0.2


@dataclass
class Pairing:
    partner: NDArray[np.int64]  # for each name, the position of its partner, or -1
    unpaired: list[str] = field(default_factory=list)  # names for which there is no candidate at all
    unused: list[str] = field(default_factory=list)  # partners that belong to no name
    ambiguous: dict[str, str] = field(default_factory=dict)  # name: why
    loosely: dict[str, list[str]] = field(default_factory=dict)  # by rule, the partners whose stem differs

    def reversed(self, partners: int) -> Pairing:
        """Turn the pairing round, so that it gives each partner its name."""
        names = np.full(partners + 1, -1)
        names[self.partner] = np.arange(len(self.partner))
        return Pairing(names[:-1], self.unused, self.unpaired, self.ambiguous, self.loosely)

    def only(self, kept: NDArray[np.bool_], names: Container[str]) -> Pairing:
        """Keep the positions that are marked, which have these names."""
        ambiguous = {name: why for name, why in self.ambiguous.items() if name in names}
        unpaired = [name for name in self.unpaired if name in names]
        return replace(self, partner=self.partner[kept], unpaired=unpaired, ambiguous=ambiguous)

    def summary(self) -> MethodSummary:
        """Summarise a pairing of images with masks."""
        rules = {f"{rule}, as in {min(found)}": len(found) for rule, found in sorted(self.loosely.items())}
        return MethodSummary(without_mask=self.unpaired, without_map=self.unused, paired_by=rules)

    def pick(self, column: NDArray, missing: object = None) -> NDArray:
        """Give each name its partner's entry in `column`."""
        return np.append(column, np.array([missing], column.dtype))[self.partner]


def pair(
    names: Names,
    partners: Names,
    called: str,
    where: object,
    *,
    owner: str = "an image",
    same_names: bool = False,
) -> Pairing:
    """Pair names with partners. An equal stem wins; the rest pair by looser rules, where those agree.

    Something must pair. With `same_names`, as between a store and its images, only equal names pair.
    """
    match = _Matching(names, partners, called)
    if same_names:
        match.settle(match.links(str, str))
    else:
        # 01.jpg and 01.jpg.png go first, which settles equal stems.
        match.settle(match.links(str, stem, "the whole name"))
        match.settle(match.links(stem, str, "the whole name"))
        match.settle(match.links(stem, stem))
        match.settle(_loose_links(match))
    pairing = match.pairing
    if not (pairing.partner >= 0).any():
        why = min(
            pairing.ambiguous.values(), default=f"for example {partners[0]} and {names[0]} differ in name"
        )
        raise SaljobError(f"no {called} in {where} pairs with {owner}: {why}")
    pairing.unpaired = [names[i] for i in sorted(match.open_names)]
    pairing.unused = [partners[j] for j in sorted(match.open_partners)]
    return pairing


class _Link(NamedTuple):
    name: int
    partner: int
    rule: str | None  # "" for an equal stem; None if it is too doubtful to be more than a rival


class _Matching:
    def __init__(self, names: Names, partners: Names, called: str) -> None:
        self.names, self.partners, self._called = names, partners, called
        self.open_names = set(range(len(names)))
        self.open_partners = set(range(len(partners)))
        self.pairing = Pairing(np.full(len(names), -1))

    def links(
        self, name_key: Callable[[str], str], partner_key: Callable[[str], str], rule: str = ""
    ) -> list[_Link]:
        """Link the names and partners that are still unpaired, and have equal keys."""
        candidates = defaultdict(list)
        for j in self.open_partners if self.open_names else ():
            candidates[partner_key(self.partners[j])].append(j)
        claimants = self.open_names if candidates else ()
        return [_Link(i, j, rule) for i in claimants for j in candidates.get(name_key(self.names[i]), ())]

    def settle(self, links: list[_Link]) -> None:
        per_name = Counter(link.name for link in links)
        per_partner = Counter(link.partner for link in links)
        partners_of, names_of = defaultdict(list), defaultdict(list)
        for i, j, rule in links:
            if per_name[i] > 1 or per_partner[j] > 1:
                partners_of[i].append(j)
                names_of[j].append(self.names[i])
            elif rule is None:
                continue
            else:
                self.pairing.partner[i] = j
                if rule:
                    self.pairing.loosely.setdefault(rule, []).append(self.partners[j])
            self.open_names.discard(i)
            self.open_partners.discard(j)
        for i, found in partners_of.items():
            why = _ambiguity(names_of[found[0]], [self.partners[j] for j in found], self._called)
            self.pairing.ambiguous[self.names[i]] = why


def _loose_links(match: _Matching) -> list[_Link]:
    """Link names under all looser rules at once, so that none of them hides a rival."""
    spelling = match.links(_folded_stem, _folded_stem, "another letter case or Unicode form")
    alike = {link.partner for link in spelling}
    known = [
        *spelling,
        *(link for link in match.links(_bare, _bare, "a mask's suffix") if link.partner not in alike),
    ]
    taken, by_suffix = {link.partner for link in known}, defaultdict(list)
    for pattern in _ANY_SUFFIXES:
        for link in match.links(_bare, lambda name, pattern=pattern: pattern.sub("", _folded_stem(name))):  # type: ignore[misc]
            if link.partner not in taken and (
                suffix := pattern.search(_folded_stem(match.partners[link.partner]))
            ):
                taken.add(link.partner)
                by_suffix[suffix[0]].append(link)
    # A suffix that many files share names their maker, as in 0001_RC.png, and not another picture.
    least = max(2, _COMMON_SUFFIX_SHARE * len(match.partners), int((match.pairing.partner >= 0).sum()))
    for text, links in by_suffix.items():
        known += [link._replace(rule=f"the suffix {text}" if len(links) >= least else None) for link in links]
    return known


def split_photos_and_masks(
    listing: Dataset[bytes], *, is_expected: bool = False
) -> tuple[Dataset[bytes], Dataset[bytes]]:
    """Split a folder that holds both: a PNG beside a JPEG of the same stem is a mask, as in MSRA.

    Unless that `is_expected`, most JPEGs must have one. Otherwise there are no photos, and all are masks.
    """
    is_jpeg = np.array([extension(name) in ("jpg", "jpeg") for name in listing.names])
    jpegs = set(map(_folded_stem, listing.names[is_jpeg]))
    is_mask = np.array(
        [
            bool(jpegs and extension(name) in ("png", "npy") and {_folded_stem(name), _bare(name)} & jpegs)
            for name in listing.names
        ]
    )
    if (is_packed_mask := _packed_masks(listing)).any():
        is_mask = is_packed_mask
    elif not is_expected:
        is_mask = ~is_jpeg | (2 * is_mask.sum() <= len(jpegs))
    elif not is_mask.any():
        raise SaljobError(f"{listing.folder} has no masks: none of its PNGs is beside a JPEG of the same name")
    return listing.only(~is_mask), listing.only(is_mask)


def without_packed_masks(listing: Dataset[bytes]) -> Dataset[bytes]:
    if not (is_mask := _packed_masks(listing)).any():
        return listing
    return replace(listing.only(~is_mask), passed_over=listing.passed_over + Counter(masks=int(is_mask.sum())))


def _packed_masks(listing: Dataset[bytes]) -> NDArray[np.bool_]:
    """Mark WebDataset's masks, such as 0000.mask.png beside 0000.jpg in an archive."""
    if listing.addresses is listing.names or listing.columns:
        return np.zeros(len(listing), bool)
    marked = [
        isinstance(a, Member) and "." in stem(name).rpartition("/")[2] and _bare(name) != _folded_stem(name)
        for name, a in zip(listing.names, listing.addresses)
    ]
    photos = set(map(_folded_stem, listing.names)) if any(marked) else set()
    return np.array(
        [is_marked and _bare(name) in photos for name, is_marked in zip(listing.names, marked)], bool
    )


def _folded_stem(name: str) -> str:
    return folded(stem(name))


def _bare(name: str) -> str:
    return _MASK_SUFFIX.sub("", _folded_stem(name))


def _ambiguity(names: list[str], partners: list[str], called: str) -> str:
    if len(partners) > 1:
        return f"ambiguous {called}: it could be {' or '.join(sorted(partners))}; keep one"
    advice = f"name each like {min(names)}.png"
    return f"ambiguous {called}: {partners[0]} could belong to {' or '.join(sorted(names))}; {advice}"
