"""A user's Python function or class as a method."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from saljob.engine.worker import memory_per_thread
from saljob.errors import SaljobError
from saljob.methods.method import FileNoter, MapMaker, Method, spelled
from saljob.methods.sandbox import Limits, Sandbox

_MEMORY_SHARE = 0.8  # of a thread's part of its worker's memory


@dataclass(frozen=True, kw_only=True)
class UserFunction(Method):
    """Its version is a hash of its source. Each busy thread runs it in a sandbox of its own."""

    code: str  # what the name leads to in a fresh process
    search: str  # where to import it from, if the import path does not have it
    seconds: float
    gigabytes: float | None
    takes_sharp: bool  # as a parameter of its own, which then means what its author meant

    @classmethod
    def named(cls, name: str, seconds: float = 120, gigabytes: float | None = None) -> UserFunction:
        sandbox = Sandbox(name, search := os.getcwd())
        sandbox.close()
        found = {
            "version": sandbox.version,
            "defaults": {"sharp": False} | sandbox.defaults,
            "code": sandbox.code,
        }
        found["takes_sharp"] = "sharp" in sandbox.defaults
        return cls(name=name, search=search, seconds=seconds, gigabytes=gigabytes, **found)  # type: ignore[arg-type]

    @property
    def is_sharp(self) -> bool:
        return not self.takes_sharp and super().is_sharp

    @property
    def needs_whole_picture(self) -> bool:
        return True

    def checked(self, values: dict[str, Any]) -> dict[str, Any]:
        values = json.loads(json.dumps(values))
        for name, value in values.items():
            if isinstance(self.defaults[name], int | float) and not isinstance(value, int | float):
                raise ValueError(
                    f"{name} must be like its default, {spelled(self.defaults[name])}, not {value!r}"
                )
        return values

    def map_maker(self, cleanup: ExitStack, note_files: FileNoter) -> MapMaker:
        def start() -> Sandbox:
            own = {name: value for name, value in self.changes.items() if name != "sharp" or self.takes_sharp}
            sandbox = Sandbox(self.name, self.search, own)
            cleanup.callback(sandbox.close)
            if sandbox.version != self.version:
                raise SaljobError(f"has other source code for the method {self.name} than the driver")
            return sandbox

        def make_map(image: Any) -> Any:
            memory = self.gigabytes * 1e9 if self.gigabytes else _MEMORY_SHARE * memory_per_thread()
            try:
                sandbox = idle.pop()
            except IndexError:
                sandbox = start()
            try:
                saliency, files = sandbox(image.picture(whole=True).rgb, Limits(self.seconds, memory))
            finally:
                idle.append(sandbox)
            if files:
                note_files(files)
            return saliency

        idle = [start()]
        return make_map
