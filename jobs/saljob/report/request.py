"""What the user wants of a report. It is checked first, so that a long run does not end in an error."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from saljob.datasets.names import stem
from saljob.errors import SaljobError
from saljob.report.table import checked_scores
from saljob.storage.folder import Location
from saljob.storage.local import LocalFolder
from saljob.storage.location import folder_at

PAGE = "index.html"
_VECTORS = ("pr_curves", "f_curves", "roc_curves", "bars", "sweeps")
_TABLES = ("summary.json", "summary.csv", "summary.tex", "summary.md", "per_image.csv", "curves.csv")
FILES = (
    PAGE,
    *_TABLES,
    "qualitative.pdf",
    "qualitative.png",
    *(f"{v}.{kind}" for v in _VECTORS for kind in ("pdf", "svg")),
)
_SIGNATURE = b'<meta name="generator" content="saljob">'
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Request:
    folder: LocalFolder
    scores: list[str]
    show: list[str]  # the images of the qualitative figure

    @classmethod
    def of(
        cls,
        location: Location | None,
        sets: Iterable[str | None],
        scores: str | Sequence[str] | None,
        show: str | Sequence[str] | None,
    ) -> Request | None:
        chosen = checked_scores(scores)
        shown = [show] if isinstance(show, str) else list(show or [])
        if location is None:
            if shown:
                raise SaljobError("--show names the images of a figure, so it needs --report")
            return None
        folder = folder_at(location)
        if not isinstance(folder, LocalFolder):
            raise SaljobError("a report goes to a local folder, not to a URL")
        if len(shown) > _MOST_SHOWN:
            raise SaljobError(f"a figure shows at most {_MOST_SHOWN} images")
        for each in (folder, *(folder / name for name in sets if name)):
            _check_folder(each)
        return cls(folder, chosen, shown)

    def check_shown(self, names_by_set: dict[str | None, Iterable[str]]) -> None:
        found = {wanted for name, names in names_by_set.items() for wanted, _ in self.shown_among(name, names)}
        for wanted in self.show:
            if wanted not in found:
                raise SaljobError(f"--show {wanted} is none of the images")

    def shown_among(self, data_set: str | None, names: Iterable[str]) -> list[tuple[str, int]]:
        """With their positions. A name may lack its extension, and may have SET/ in front."""
        wanted = {
            form: each
            for each in self.show
            for text in (each, each.removeprefix(f"{data_set}/"))
            for form in (text, stem(text))
        }
        found = {
            wanted[form]: i
            for i, name in enumerate(names if wanted else ())
            for form in (name, stem(name))
            if form in wanted
        }
        return [(each, found[each]) for each in self.show if each in found]


def _check_folder(folder: LocalFolder) -> None:
    nearest = folder.location
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
        raise SaljobError(f"cannot write a report to {folder}: {nearest} is not a writable folder")
    ours = folder.find(PAGE) and _SIGNATURE in folder.read(PAGE)
    if not ours and (taken := next(filter(folder.find, FILES), None)):
        raise SaljobError(f"{folder}/{taken} exists and is not from a saljob report; choose another folder")
