"""Results that outlive a kill."""

import json
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

from saljob.storage.folder import Folder

_SAVE_SECONDS = 1


class Journal:
    """Records that the driver adds with `+=` as they arrive. They go to small files in a folder of its own."""

    def __init__(self, folder: Folder) -> None:
        self.records: list[Any] = []
        self._folder = folder
        self._saved = 0
        self._save_at = time.monotonic() + _SAVE_SECONDS

    def __iadd__(self, records: list[Any]) -> Self:
        self.records += records
        if time.monotonic() > self._save_at:
            self.save()
        return self

    def save(self) -> None:
        if news := self.records[self._saved :]:
            self._folder.write(f"{time.time_ns()}-{secrets.token_hex(4)}.json", json.dumps(news).encode())
        self._saved = len(self.records)
        self._save_at = time.monotonic() + _SAVE_SECONDS

    def earlier(self) -> Iterator[Any]:
        """Read the records of calls that did not finish, oldest first."""
        for name in sorted(file.name for file in self._folder.walk() if file.name.endswith(".json")):
            with suppress(FileNotFoundError):  # its writer has just finished
                yield from json.loads(self._folder.read(name))

    def clear(self) -> None:
        for file in list(self._folder.walk()):
            self._folder.parent.delete(f"{self._folder.name}/{file.name}")
