"""From a path or URL to its folder."""

import os
import re
from contextlib import suppress

from saljob.errors import SaljobError
from saljob.storage.folder import File, Folder, Location
from saljob.storage.local import LocalFolder
from saljob.storage.urls import bare, is_web

_ARCHIVE = re.compile(r"\.(zip|tar)(?=/|$)", re.IGNORECASE)


def text_of(location: Location) -> str:
    if not isinstance(location, str | os.PathLike):
        raise SaljobError(f"expected a path or URL, not a {type(location).__name__}")
    return os.fspath(location)


def folder_at(location: Location) -> Folder:
    location = text_of(location)
    if "://" not in location:
        return LocalFolder.at(location)
    if is_web(location):
        raise SaljobError(
            f"{bare(location)} is on the web, where only single pictures of a list or table can be"
        )
    try:
        from saljob.storage.bucket import BucketFolder
    except ImportError:
        raise SaljobError("URLs need the cloud extra: install saljob with `pip install '.[cloud]'`") from None
    return BucketFolder.at(location)


def file_at(path: Folder) -> File | None:
    """Find the file that this path names, if any. Credentials for a prefix may forbid the question."""
    with suppress(PermissionError):
        return path.parent.find(path.name) if path.parent != path else None
    return None


def is_archive(name: str) -> bool:
    return name[-4:].lower() in (".zip", ".tar")


def archives_on(path: str) -> list[str]:
    """List the beginnings of a path that are named like an archive."""
    return [path[: found.end()] for found in _ARCHIVE.finditer(path)]


def archive_of(path: Folder) -> Folder | None:
    """Find the archive that this path is, or leads into."""
    return next(filter(file_at, map(type(path), archives_on(path.location))), None)


def existing_folder(location: Location) -> Folder:
    folder = folder_at(location)
    if not folder.is_remote and not os.path.isdir(folder.location):
        problem = "is not a folder" if os.path.exists(folder.location) else "does not exist"
        raise SaljobError(f"{os.fspath(location)} {problem}")
    return folder
