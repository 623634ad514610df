"""What `saljob eval` is given to compare: folders and stores, by name or by pattern, and arrays in Python."""

import os
import re
from collections.abc import Mapping
from typing import Any

from saljob.datasets.sets import METHOD, SET, exists, named, names_matching, place_of
from saljob.errors import SaljobError

type Source = tuple[str | None, Any]  # the user's name for it, if any; and a path, or a mapping of arrays


def sources_of(given: Any) -> list[Source]:
    """List them in the order given. `{method}` in a path stands for each folder that is there."""
    if holds_arrays(given):
        given = {None: given}
    if isinstance(given, Mapping):
        pairs = [(name, getattr(each, "location", each)) for name, each in given.items()]
    else:
        several = given if isinstance(given, list | tuple) else [given]
        pairs = [
            pair
            for each in several
            for pair in (sources_of(each) if isinstance(each, Mapping) else named(each))
        ]
    sources: list[Source] = []
    for name, place in pairs:
        if not isinstance(place, Mapping | str | os.PathLike):
            raise SaljobError(f"expected a path or a mapping of arrays, not a {type(place).__name__}")
        place = place if isinstance(place, Mapping) else os.fspath(place)
        if isinstance(place, str) and METHOD in place:
            found = sorted(names_matching(place, METHOD), key=_natural)
            sources += [(f"{name}/{each}" if name else each, place.replace(METHOD, each)) for each in found]
        else:
            sources.append((name, place))
    if not sources:
        raise SaljobError("give at least one store or folder of maps")
    # A folder that is named on its own keeps that name and its place among the rows.
    own = {place for (_, place) in pairs if isinstance(place, str)}
    return [
        (name, place)
        for name, place in sources
        if not isinstance(place, str) or place not in own or (name, place) in pairs
    ]


def holds_arrays(given: Any) -> bool:
    """Tell a mapping from images' names to their maps or masks from one of methods or data sets."""
    if not isinstance(given, Mapping) or not given:
        return False
    return hasattr(given, "location") or not isinstance(next(iter(given.values())), Mapping | str | os.PathLike)


def by_set(given: list[Source], sets: Mapping[str | None, Any]) -> dict[str | None, list[tuple[int, Source]]]:
    """Give each set's sources, with their numbers. A source may lack some of several sets, but not all."""
    found: dict[str | None, list[tuple[int, Source]]] = {name: [] for name in sets}
    for number, (alias, template) in enumerate(given):
        if len(sets) > 1 and (not isinstance(template, str) or SET not in template):
            called = template if isinstance(template, str) else "a mapping of arrays"
            raise SaljobError(
                f"with several data sets, each source needs {SET} in its path, and {called} has none"
            )
        if not isinstance(template, str) or None in sets:
            place = place_of(template, None) if isinstance(template, str) else template
            found[next(iter(sets))].append((number, (alias, place)))
            continue
        places = {name: place for name in sets if exists(place := place_of(template, name))}
        if not places:
            raise SaljobError(f"{template} matches none of the data sets {', '.join(map(str, sets))}")
        for name, place in places.items():
            found[name].append((number, (alias or _name_of_folders(template, place), place)))
    return found


def _name_of_folders(template: str, place: str) -> str | None:
    """Name a folder that is called after its set after the one above. A store has its own names."""
    *parents, last = template.rstrip("/").split("/")
    if SET not in last or exists(f"{place}/zarr.json"):
        return None
    return last.replace(SET, "").strip("_-. ") or next((p for p in reversed(parents) if SET not in p), "maps")


def _natural(name: str) -> list[Any]:
    return [int(part) if part.isdecimal() else part.casefold() for part in re.split(r"(\d+)", name)]
