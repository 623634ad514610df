"""A text file with one path or URL a line."""

import io
import os
import posixpath
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from saljob.errors import SaljobError
from saljob.storage.folder import File, Folder, Location
from saljob.storage.location import folder_at

_MOST_LOOKUPS = 10_000  # for a longer list, listing the bucket takes fewer requests


def read_list(location: Location) -> list[str]:
    target, lines = folder_at(location), None
    with suppress(UnicodeDecodeError), target.parent.open(target.name) as file:
        lines = [text for line in io.TextIOWrapper(file, "utf-8-sig") if (text := line.strip().strip('"'))]
    if lines is None or any("\0" in line for line in lines):
        raise SaljobError(f"{os.fspath(location)} is neither a folder nor a UTF-8 list of images")
    return lines


def home_of(location: Location) -> Folder:
    """Give the folder where a list's paths start: where it was given, even if it is a link."""
    target = folder_at(location)
    return target.parent if target.is_remote else folder_at(os.path.dirname(os.path.abspath(location)))


def within_one_folder(lines: Iterable[str], home: Folder | None) -> tuple[Folder, list[str]]:
    """Give `home` if it holds all the paths, else the deepest folder that does; and the names below it."""
    start = home or folder_at(".")
    paths = list(
        {_normal(line if "://" in line or line.startswith("/") else f"{start}/{line}") for line in lines}
    )
    root = start.location.rstrip("/")
    if home is None or not all(path.startswith(f"{root}/") for path in paths):
        root = os.path.commonprefix(paths).rpartition("/")[0]  # noqa: RUF071 (commonpath would mangle URLs)
        if any("://" in path for path in paths) and not root.partition("://")[2]:
            raise SaljobError("the images of a list must all be local, or all be in one bucket")
    return folder_at(root or "/"), [path[len(root) + 1 :] for path in paths]


def look_up(folder: Folder, names: list[str]) -> Iterable[File]:
    """Look up each named file in the folder. One that is not there gets no stamp."""
    if not folder.is_remote:
        found: Iterable[File | None] = map(folder.find, names)
    elif len(names) > _MOST_LOOKUPS:
        found = map({file.name: file for file in folder.walk()}.get, names)
    else:
        with ThreadPoolExecutor(32) as threads:
            found = list(threads.map(folder.find, names))
    return (file or File(name) for name, file in zip(names, found))


def _normal(path: str) -> str:
    scheme, separator, rest = path.rpartition("://")
    return scheme + separator + posixpath.normpath(rest)
