"""What the user wants of the scores and the report. It is checked before a long run, not after."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from saliency_lib.metrics.registry import checked
from saljob.datasets.names import stem
from saljob.errors import SaljobError, check_whole
from saljob.report.names import plain
from saljob.scoring.groups import Grouping
from saljob.scoring.scorer import Scoring
from saljob.storage.folder import Location
from saljob.storage.local import LocalFolder
from saljob.storage.location import folder_at

PAGE = "index.html"
FIGURES = {
    "pr_curves": "Precision and recall",
    "f_curves": "F-measure by threshold",
    "e_curves": "E-measure by threshold",
    "roc_curves": "ROC",
    "bars": "Precision, recall, F and MCC",
    "mae_auc_bars": "MAE and AUC",
    "sweeps": "Sweeps",
}
FILES = (
    PAGE,
    *(f"{table}.{kind}" for table in ("summary", "groups") for kind in ("csv", "tex", "md")),
    *("summary.json", "per_image.csv", "curves.csv", "qualitative.pdf", "qualitative.png"),
    *(f"{figure}.{kind}" for figure in FIGURES for kind in ("pdf", "svg")),
)
_SIGNATURE = b'<meta name="generator" content="saljob">'
_MOST_SHOWN = 30


@dataclass(frozen=True)
class Request:
    folder: LocalFolder | None  # of the report, if one is wanted
    scores: list[str]
    show: list[str]  # the images of the qualitative figure
    grouping: Grouping | None
    ours: str | None
    pooled: bool
    digits: int | None
    latex_names: bool
    figure_width: str | None

    @classmethod
    def of(
        cls,
        report: Location | None,
        sets: Mapping[str | None, str | None],
        scores: str | Sequence[str] | None,
        show: str | Sequence[str] | None,
        group_by: str | None,
        ours: str | None,
        pooled: bool,
        digits: int | None,
        latex_names: bool,
        figure_width: str | None,
    ) -> Request:
        """Check the options of a report. `sets` has each one's masks."""
        try:
            chosen = checked(scores)
        except ValueError as error:
            raise SaljobError(str(error)) from None
        shown = [show] if isinstance(show, str) else list(show or [])
        for option, value in {
            "show": shown,
            "ours": ours,
            "latex-names": latex_names,
            "figure-width": figure_width,
        }.items():
            if value and report is None:
                raise SaljobError(f"--{option} is for a report's tables and figures, so it needs --report")
        if group_by and not any(sets.values()):
            raise SaljobError("--group-by groups scores, so it needs --masks")
        if pooled and len(sets) < 2:
            raise SaljobError("--pooled joins several data sets, and there is only one")
        if figure_width not in (None, "column", "page"):
            raise SaljobError(f"--figure-width takes column or page, not {figure_width!r}")
        if len(shown) > _MOST_SHOWN:
            raise SaljobError(f"a figure shows at most {_MOST_SHOWN} images")
        check_whole("digits", digits, range(1, 10))
        folder = None if report is None else _checked_folder(report, sets)
        return cls(
            folder, chosen, shown, Grouping.of(group_by), ours, pooled, digits, latex_names, figure_width
        )

    @property
    def scoring(self) -> Scoring:
        return Scoring(tuple(self.scores), self.grouping, self.folder is not None)

    def label_of_ours(self, labels: Collection[str]) -> str | None:
        """Find the method that `--ours` names, if need be by the text that its raw LaTeX spells."""
        found = [label for label in labels if self.ours in (label, self.latex_names and plain(label))]
        if self.ours and not found:
            raise SaljobError(f"--ours {self.ours} is none of the methods: {', '.join(labels)}")
        return found[0] if self.ours else None

    def check_shown(self, names_by_set: dict[str | None, Iterable[str]]) -> None:
        found = {wanted for name, names in names_by_set.items() for wanted, _ in self.shown_among(name, names)}
        for wanted in self.show:
            if wanted not in found:
                raise SaljobError(f"--show {wanted} is none of the images")

    def shown_among(self, data_set: str | None, names: Iterable[str]) -> list[tuple[str, int]]:
        """Give those to show, with their positions. A name may lack its extension, or start with SET/."""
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


def _checked_folder(location: Location, sets: Iterable[str | None]) -> LocalFolder:
    if not isinstance(top := folder_at(location), LocalFolder):
        raise SaljobError("a report goes to a local folder, not to a URL")
    for folder in (top, *(top / name for name in sets if name)):
        nearest = folder.location
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not os.path.isdir(nearest) or not os.access(nearest, os.W_OK):
            raise SaljobError(f"cannot write a report to {folder}: {nearest} is not a writable folder")
        ours = folder.find(PAGE) and _SIGNATURE in folder.read(PAGE)
        if not ours and (taken := next(filter(folder.find, FILES), None)):
            raise SaljobError(f"{folder}/{taken} exists and is not from a saljob report; choose another folder")
    return top
