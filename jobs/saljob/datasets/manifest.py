"""What exports have written into a folder. A file is theirs only while it has the content that they claim.

A claim goes into the journal before its file is written, and into the manifest when the export ends. So after a
kill, a file is either claimed or someone else's. Scans leave claimed files out.
"""

import json
import secrets
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from saljob.errors import SaljobError
from saljob.hashing import digest
from saljob.storage.folder import Folder
from saljob.storage.local import partial_name

MANIFEST, JOURNAL = ".saljob-export", ".saljob-journal"
UNKNOWN = -1  # the size of a file that a killed export of an earlier release had set out to write
_MANIFEST_TOKEN = "saljob-export"
_ALWAYS_COMPARED = 1 << 18  # bytes; a larger file hardly has the claimed size by chance


class Drawn(NamedTuple):
    """One map in an exported file."""

    label: str
    image: str
    fingerprint: int  # of the map, the photo and the options
    objects: Any = None  # their boxes, or COCO's annotations
    photo: int = 0  # the hash of its content
    key: str | None = None  # of its sample, in a file that holds several
    part: str = ""  # where an image has several files, as in YOLO's "images" and "labels"


class Exported(NamedTuple):
    file: str
    size: int
    content: int
    maps: list[Drawn]  # several in a shard, and none in a file that lists others

    @classmethod
    def parsed(cls, record: list[Any]) -> Exported:
        return cls(record[0], record[1], record[2], [Drawn(*each) for each in record[3]])

    def is_in(self, folder: Folder, size: int) -> bool:
        """Tell whether the folder's file of this name, which has that size, is the one that is claimed."""
        if self.size == size <= _ALWAYS_COMPARED:
            with suppress(OSError):
                return digest(folder.read(self.file)) == self.content
        return self.size in (size, UNKNOWN)


class Manifest(NamedTuple):
    holds: str  # the kind and the method, in words
    files: dict[str, Exported]
    store: str | None = None  # the identity of the one that they are from
    images: str | None = None  # and where its collection was


def read_manifest(folder: Folder) -> Manifest | None:
    """Give None if it is empty, as the marker of version 0.1 was."""
    try:
        header, *lines = folder.read(MANIFEST).splitlines() or [b""]
        entries = (Exported.parsed(json.loads(line)) for line in lines)
        return (
            Manifest(files={entry.file: entry for entry in entries}, **json.loads(header)) if header else None
        )
    except ValueError, LookupError, TypeError:
        raise SaljobError(f"{folder}/{MANIFEST} is damaged; delete the exported files and it") from None


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    header = {"holds": manifest.holds, "store": manifest.store, "images": manifest.images}
    lines = map(json.dumps, [header, *(manifest.files[file] for file in sorted(manifest.files))])
    folder.delete(partial_name(_MANIFEST_TOKEN))
    folder.write(MANIFEST, "\n".join(lines).encode(), token=_MANIFEST_TOKEN)


def claim(folder: Folder, entries: list[Exported]) -> str:
    """Record files before they are written. Gives the token with which to write them."""
    token = secrets.token_hex(8)
    folder.write(f"{JOURNAL}/{time.time_ns()}-{token}.json", json.dumps(entries).encode())
    return token


def journal_of(folder: Folder) -> tuple[dict[str, list[Exported]], set[str]]:
    """Give the claims of exports that did not finish, by file and newest first, and their tokens."""
    claims, tokens = defaultdict(list), set()
    for name in reversed((folder / JOURNAL).children()):
        if name.endswith(".json"):
            tokens.add(name.removesuffix(".json").partition("-")[2])
            with suppress(FileNotFoundError):  # its export has just finished
                for entry in map(Exported.parsed, json.loads(folder.read(f"{JOURNAL}/{name}"))):
                    claims[entry.file].append(entry)
    return claims, tokens


def clear_journal(folder: Folder) -> None:
    for name in (folder / JOURNAL).children():
        folder.delete(f"{JOURNAL}/{name}")


def exported_among(folder: Folder, files: Iterable[tuple[str, int]]) -> set[str] | None:
    """Pick those of the files, with their sizes, that an export wrote. None means that it cannot be told."""
    with suppress(SaljobError):
        if manifest := read_manifest(folder):
            claims = journal_of(folder)[0]
            for file, entry in manifest.files.items():
                claims[file].append(entry)
            return {
                file for file, size in files if any(entry.is_in(folder, size) for entry in claims.get(file, ()))
            }
    return None
