"""The file in which an export's folder lists what was written there. Scans leave those files out."""

import json
from typing import Any, NamedTuple

from saljob.errors import SaljobError
from saljob.storage.folder import Folder

MANIFEST = ".saljob-export"
PENDING = -1  # the size of a file that an export has set out to write


class Drawn(NamedTuple):
    """One map in an exported file."""

    label: str
    image: str
    fingerprint: int  # of the map, the photo and the options
    boxes: list[Any] | None = None


class Exported(NamedTuple):
    file: str
    size: int
    content: int
    maps: list[Drawn]  # several in a shard

    @classmethod
    def parsed(cls, record: list[Any]) -> Exported:
        return cls(*record[:3], [Drawn(*each) for each in record[3]])  # type: ignore[call-arg]


class Manifest(NamedTuple):
    holds: str  # the kind and the method, in words
    files: dict[str, Exported]


def read_manifest(folder: Folder, name: str = MANIFEST) -> Manifest | None:
    """None if it is empty, as the marker of version 0.1 was."""
    try:
        header, *lines = folder.read(name).splitlines() or [b""]
        entries = (Exported.parsed(json.loads(line)) for line in lines)
        return (
            Manifest(json.loads(header)["holds"], {entry.file: entry for entry in entries}) if header else None
        )
    except ValueError, LookupError, TypeError:
        raise SaljobError(f"{folder}/{name} is damaged; delete the exported files and it") from None


def write_manifest(folder: Folder, manifest: Manifest) -> None:
    lines = map(json.dumps, [{"holds": manifest.holds}, *manifest.files.values()])
    folder.write(MANIFEST, "\n".join(lines).encode())
