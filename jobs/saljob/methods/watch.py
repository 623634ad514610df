"""The data files, such as weights, on which a user's method depends."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from saljob.hashing import digest_file
from saljob.methods.source import is_users

_SYSTEM = ("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", "/usr/lib/")
_CODE = (".py", ".pyc")
_WRITING = os.O_WRONLY | os.O_RDWR


class FileWatch:
    """Sees what this process opens through Python. A library in C opens files unseen, so those that the
    method's parameters or source name count too. A file that the method writes is its own, and does not."""

    def __init__(self) -> None:
        self._opened: set[str] = set()
        self._settled: set[str] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            (self._settled if arguments[2] & _WRITING else self._opened).add(
                os.path.abspath(os.fsdecode(arguments[0]))
            )
        elif event == "os.rename":
            self._settled.add(os.path.abspath(os.fsdecode(arguments[1])))

    def news(self, named: Iterable[str], homes: tuple[str, ...]) -> dict[str, int]:
        """Hash each file that was not reported before. Of the installed packages, only `homes` count."""
        found = {}
        for path in {*self._opened, *named} - self._settled:
            self._settled.add(path)
            is_data = not path.endswith(_CODE) and not path.startswith(_SYSTEM)
            if is_data and (is_users(path) or path.startswith(homes)) and os.path.isfile(path):
                with suppress(OSError):
                    found[_anchored(path, anchors_of(homes, os.getcwd()))] = digest_file(path)
        self._opened.clear()
        return found


def anchors_of(homes: Iterable[str], working_folder: str) -> list[str]:
    """Give the folders from which a method finds its files: that of its code, and the working one."""
    return [*map(os.path.dirname, homes), working_folder]


def _anchored(path: str, anchors: list[str]) -> str:
    """Mark where the part below an anchor starts with "/./", which leaves the path as good as it was."""
    anchor = max((each for each in anchors if path.startswith(f"{each}/")), key=len, default=None)
    return path if anchor is None else f"{anchor}/.{path.removeprefix(anchor)}"


def has_changed(noted: str, content: int, anchors: list[str], named: set[str]) -> bool:
    """Tell whether a method that is run from `anchors`, with parameters that name these, reads another."""
    anchor, _, below = noted.partition("/./")
    moved = [f"{each}/{below}" for each in anchors if below and anchor not in anchors]
    namesakes = [path for path in named if os.path.basename(path) == os.path.basename(noted)]
    found = [*filter(os.path.isfile, moved)] or namesakes or [*filter(os.path.isfile, [noted])]
    return content not in map(digest_file, found)


def files_named(texts: Iterable[object], folders: Iterable[str], *, also_folders: bool = False) -> set[str]:
    """Find the files that these texts name, from any of the folders."""
    paths = {
        os.path.abspath(os.path.join(folder, os.path.expanduser(text)))
        for folder in folders
        for text in texts
        if isinstance(text, str) and text.strip("./~") and "\0" not in text
    }
    # A model may be a folder of a few files. One that holds folders is more likely a place for other things.
    for folder in [*filter(os.path.isdir, paths)] if also_folders else ():
        inside = [entry.path for entry in os.scandir(folder)]
        paths.update(inside if len(inside) <= 32 and all(map(os.path.isfile, inside)) else ())
    return set(filter(os.path.isfile, paths))
