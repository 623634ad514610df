"""How a worker tells that it sees the driver's folder, and not another of the same name."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from saljob.hashing import digest
from saljob.storage.folder import Folder

_BYTES = 1 << 16
_FILES = 3  # more than one, since any of them may be edited or removed during the run


@dataclass(frozen=True)
class Probe:
    role: str
    folder: Folder
    contents: dict[tuple[Folder, str], int]

    @classmethod
    def of(cls, role: str, folder: Folder, files: Iterable[tuple[Folder, str]]) -> Probe:
        """Make a probe from the first files that can be read."""
        readable = ((file, content) for file in files if (content := _content(*file)))
        return cls(role, folder, dict(islice(readable, _FILES)))

    def __call__(self) -> str | None:
        """Say what is wrong here, if anything."""
        seen = {file: _content(*file) for file in self.contents}
        if not self.contents or seen.items() & self.contents.items():
            return None
        if any(seen.values()):
            return f"sees other {self.role} at {self.folder} than the driver does"
        return f"cannot see the {self.role} at {self.folder}"


def _content(folder: Folder, name: str) -> int | None:
    with suppress(OSError):
        return digest(data) if (data := folder.read(name, slice(0, _BYTES))) else None
    return None
