"""How a worker tells that it sees the driver's folder, and not another of the same name."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from saljob.files.folder import Folder
from saljob.hashing import digest

_FILES = 3  # more than one, since any of them may be edited or removed during the run
_CANDIDATES = 100


@dataclass(frozen=True)
class Probe:
    role: str
    folder: Folder
    contents: dict[str, int]

    @classmethod
    def of(
        cls, role: str, folder: Folder, names: NDArray[np.object_], sizes: NDArray[np.int64] | None = None
    ) -> "Probe":
        """From small files that can be read."""
        first = names[:_CANDIDATES] if sizes is None else names[np.argsort(sizes[:_CANDIDATES])]
        readable = ((name, content) for name in first if (content := _content(folder, name)))
        return cls(role, folder, dict(islice(readable, _FILES)))

    def problem(self) -> str | None:
        seen = {name: _content(self.folder, name) for name in self.contents}
        if not self.contents or seen.items() & self.contents.items():
            return None
        if any(seen.values()):
            return f"sees other {self.role} at {self.folder} than the driver does"
        return f"cannot see the {self.role} at {self.folder}"


def _content(folder: Folder, name: str) -> int | None:
    with suppress(OSError):
        return digest(data) if (data := folder.read(name)) else None
    return None
