"""Several data sets in one command: `{set}` in a path, or `NAME=PATH`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from saljob.errors import SaljobError
from saljob.storage.folder import Folder, Location
from saljob.storage.location import archive_of, file_at, folder_at, text_of

if TYPE_CHECKING:
    from saljob.datasets.archives import Archives

SET, METHOD = "{set}", "{method}"
type Places = Location | Sequence[Location] | Mapping[str, Location]


def split_name(given: str) -> tuple[str | None, str]:
    """Give NAME and PATH of `NAME=PATH`. A name may hold a slash, unless it starts with a path that exists."""
    found = re.fullmatch(r"([^/\[=][^\[=]*)=(.+)", given, re.DOTALL)
    if (
        not found
        or os.path.lexists(given.partition("/")[0])
        or re.search(r"://|^~/|\{(set|method)\}", found[1])
    ):
        return None, given
    return found[1], found[2]


def named(places: Places) -> list[tuple[str | None, str]]:
    if isinstance(places, Mapping):
        return [(name, text_of(place)) for name, place in places.items()]
    several = places if isinstance(places, Sequence) and not isinstance(places, str) else [places]
    return [split_name(place) if isinstance(place, str) else (None, text_of(place)) for place in several]


def sets_of(places: Places, option: str) -> dict[str | None, str]:
    """Find each data set's place. A plain path gives the one set None."""
    sets: dict[str | None, str] = {}
    for name, place in (given := named(places)):
        if SET in place and name is None:
            found: dict[str | None, str] = {
                each: place.replace(SET, each) for each in names_matching(place, SET)
            }
        elif name is None and len(given) > 1:
            raise SaljobError(
                f"{option} is given more than once; name each data set, as in {option} NAME={place}"
            )
        else:
            found = {name: place_of(place, name)}
        if twice := found.keys() & sets.keys():
            raise SaljobError(f"{option} is given more than once for {twice.pop()}")
        sets |= found
    for name in sets:
        if name is not None and (not name or name[0] == "." or "/" in name):
            raise SaljobError(f"a data set cannot be called {name!r}")
    return sets


def place_of(template: Location, name: str | None) -> str:
    if name is None and SET in text_of(template):
        raise SaljobError(f"{text_of(template)} has {SET} in it, so --masks must have it too, or name its sets")
    return text_of(template).replace(SET, name or "")


def exists(location: Location) -> bool:
    """Tell whether a location is a file, a folder that is not empty, or a path into an archive."""
    path = folder_at(location)
    if (archive := archive_of(path)) and archive != path:
        return any(_archives().within(archive, path))
    return bool(file_at(path) or next(path.walk(), None))


def _children(folder: Folder) -> Iterable[str]:
    if archive := archive_of(folder):
        return {member.name.partition("/")[0] for member in _archives().within(archive, folder)}
    return folder.children()


def _archives() -> Archives:
    from saljob.datasets.archives import Archives  # here, so that the command line starts without NumPy

    return Archives()


def names_matching(template: str, wanted: str) -> list[str]:
    """Give what the placeholder `wanted` stands for in the paths that exist, whatever the other stands for."""
    fillings = _matches(template)
    if wanted == METHOD:  # a README beside the folders is no method
        fillings = (found for found in fillings if not _is_plain_file(template, found))
    if not (names := sorted({found[wanted] for found in fillings})):
        raise SaljobError(f"{template} matches nothing")
    return names


def _is_plain_file(template: str, filling: dict[str, str]) -> bool:
    path = folder_at(template.replace(METHOD, filling[METHOD]).replace(SET, filling.get(SET, "")))
    return bool(file_at(path)) and not archive_of(path)


def _matches(template: str) -> Iterator[dict[str, str]]:
    """Give each way to fill in the placeholders, from the left."""
    if not (first := re.search(r"\{(set|method)\}", template)):
        yield from [{}] if exists(template) else []
        return
    parent, slash, start = template[: first.start()].rpartition("/")
    rest = (
        re.escape(template[first.end() :].partition("/")[0])
        .replace(re.escape(SET), ".+")
        .replace(re.escape(METHOD), ".+")
    )
    pattern = re.compile(f"{re.escape(start)}([^.].*){rest}")
    for name in {
        found[1] for found in map(pattern.fullmatch, _children(folder_at(parent + slash or "."))) if found
    }:
        yield from ({first[0]: name} | others for others in _matches(template.replace(first[0], name)))
