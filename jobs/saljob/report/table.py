"""Methods by data sets: the one table that the terminal, the page, CSV, LaTeX and Markdown all show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from saljob.errors import SaljobError
from saljob.summary import Summary, counted, lower_is_better

HEADLINE_SCORES = {
    "max_f_pr": "Max F (PR)",
    "max_f": "Max F",
    "adaptive_f": "Adaptive F",
    "weighted_f": "Weighted F",
    "s_measure": "S-measure",
    "max_e": "Max E",
    "mae": "MAE",
    "auc": "AUC",
}
OTHER_SCORES = {
    "adaptive_precision": "Precision",
    "adaptive_recall": "Recall",
    "mcc": "MCC",
    "iou": "IoU",
    "mean_f": "Mean F",
    "mean_e": "Mean E",
    "adaptive_e": "Adaptive E",
}
TITLES = HEADLINE_SCORES | OTHER_SCORES
SCORES_OF_SETS = ("max_f_pr", "s_measure", "mae")
_LATEX_ESCAPES = str.maketrans(
    {
        **{c: f"\\{c}" for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be taken for its arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


class Cell(NamedTuple):
    value: float | None  # None where the method has no maps for the set
    rank: int | None = None  # 1 for the best, and 2 for the second best, as far as three decimals tell

    def __str__(self) -> str:
        return "–" if self.value is None else f"{self.value:.3f}"


class Table:
    def __init__(self, sets: Mapping[str, Summary], scores: Sequence[str]) -> None:
        self.scores = list(scores)
        self.images = {
            name: max((m.get("scored", 0) for m in each["methods"].values()), default=0)
            for name, each in sets.items()
        }
        labels = dict.fromkeys(label for each in sets.values() for label in each["methods"])
        self.rows: dict[str, list[Cell]] = {label: [] for label in labels}  # by set, and within that by score
        for each in sets.values():
            for score in scores:
                values = [each["methods"].get(label, {}).get("scores", {}).get(score) for label in labels]
                order = sorted(
                    {round(x, 3) for x in values if x is not None}, reverse=not lower_is_better(score)
                )
                for row, value in zip(self.rows.values(), values):
                    row.append(Cell(None) if value is None else Cell(value, 1 + order.index(round(value, 3))))

    def headings(self) -> list[str]:
        return [
            f"{name} ({counted(images)})" if name else counted(images) for name, images in self.images.items()
        ]

    def csv_rows(self) -> Iterator[list[object]]:
        columns = [f"{name} {score}" for name in self.images for score in self.scores]
        yield [
            "method",
            *columns,
            *(f"{column} rank" for column in columns),
            *(f"{name} images" for name in self.images),
        ]
        for label, cells in self.rows.items():
            values = [str(cell) if cell.value is None else cell.value for cell in cells]
            yield [label, *values, *(cell.rank for cell in cells), *self.images.values()]

    def markdown(self) -> str:
        """A cell per set, with its scores side by side."""

        def marked(cell: Cell) -> str:
            return {1: "**{}**", 2: "*{}*"}.get(cell.rank or 0, "{}").format(str(cell).lstrip("0"))

        def text(words: str) -> str:
            return "".join(f"\\{c}" if c in "\\`*_[]<>|&" else " " if c == "\n" else c for c in words)

        width = len(self.scores)
        rows = [[" / ".join(self.scores), *map(text, self.headings())], ["---"] * (1 + len(self.images))]
        for label, cells in self.rows.items():
            rows.append(
                [
                    text(label),
                    *(" / ".join(map(marked, cells[i : i + width])) for i in range(0, len(cells), width)),
                ]
            )
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def latex(self) -> str:
        """A tabular that needs no package. The best is bold, and the second best underlined."""

        def marked(cell: Cell) -> str:
            text = "--" if cell.value is None else str(cell)
            return {1: rf"\textbf{{{text}}}", 2: rf"\underline{{{text}}}"}.get(cell.rank or 0, text)

        width, sets = len(self.scores), len(self.images)
        titles = [TITLES[s] + (r" $\downarrow$" if lower_is_better(s) else r" $\uparrow$") for s in self.scores]
        headings = [rf"\multicolumn{{{width}}}{{|c}}{{{h.translate(_LATEX_ESCAPES)}}}" for h in self.headings()]
        body = [[label.translate(_LATEX_ESCAPES), *map(marked, cells)] for label, cells in self.rows.items()]
        first, second, *others = (
            " & ".join(row) + r" \\" for row in (["", *headings], ["Method", *titles * sets], *body)
        )
        begin = rf"\begin{{tabular}}{{l{('|' + 'r' * width) * sets}}}"
        return "\n".join([begin, r"\hline", first, second, r"\hline", *others, r"\hline", r"\end{tabular}", ""])


def checked_scores(scores: str | Sequence[str] | None) -> list[str]:
    """Each may itself be several, with commas."""
    chosen = [
        name.strip()
        for each in ([scores] if isinstance(scores, str) else scores or [])
        for name in each.split(",")
    ]
    for name in chosen:
        if name not in TITLES:
            raise SaljobError(f"unknown score {name!r}; choose from {', '.join(TITLES)}")
    return list(dict.fromkeys(chosen))
