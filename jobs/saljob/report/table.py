"""Methods by data sets: the one table that the terminal, the page, CSV, LaTeX and Markdown all show."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from saliency_lib.metrics import SCORES
from saljob.report.names import escaped
from saljob.summary import Summary, counted

HEADLINE_SCORES = [name for name, score in SCORES.items() if score.is_headline]
SCORES_OF_SETS = ("max_f_pr", "s_measure", "mae")
POOLED = "All sets"
_ROOMY_COLUMNS, _MOST_COLUMNS = 9, 12  # of scores across a paper's page, with usual and with tight spacing


class Cell(NamedTuple):
    value: float | None  # None where the method has no maps for the set
    text: str = "–"
    rank: int | None = None  # 1 for the best, and 2 for the second best, as far as its decimals tell

    def __str__(self) -> str:
        return self.text


def decimals_of(score: str, digits: int | None) -> int:
    """Choose a score's decimals. One that is a count keeps its own."""
    own = SCORES[score].decimals
    return (
        own
        if own is not None and (digits is None or SCORES[score].is_count)
        else 3
        if digits is None
        else digits
    )


def columns_of(result: Mapping[str, Any]) -> dict[str, Summary]:
    """Give a result's sets, and then the pooled one if it has that. A lone set has no name."""
    if "sets" not in result:
        return {"": result}  # type: ignore[dict-item]
    return result["sets"] | ({POOLED: result["pooled"]} if "pooled" in result else {})


def groups_of(sets: Mapping[str, Summary]) -> dict[str, Summary]:
    """Give each group of each set as a set of its own."""
    found: dict[str, Any] = {}
    for name, summary in sets.items():
        for label, method in summary["methods"].items():
            for group, scores in method.get("groups", {}).items():
                found.setdefault(f"{name}: {group}" if name else group, {"methods": {}})["methods"][label] = (
                    scores
                )
    return found


class Table:
    def __init__(
        self,
        sets: Mapping[str, Summary],
        scores: Sequence[str],
        digits: int | None = None,
        order: Sequence[str] = (),
    ) -> None:
        """Gather the scores, with the rows in `order` as far as that names them."""
        self.scores = list(scores)
        self.images = {
            name: max((m.get("scored", 0) for m in each["methods"].values()), default=0)
            for name, each in sets.items()
        }
        present = dict.fromkeys(label for each in sets.values() for label in each["methods"])
        labels = dict.fromkeys([*(label for label in order if label in present), *present])
        self.rows: dict[str, list[Cell]] = {label: [] for label in labels}  # by set, and within that by score
        for each in sets.values():
            for score in scores:
                values = [each["methods"].get(label, {}).get("scores", {}).get(score) for label in labels]
                for row, cell in zip(self.rows.values(), _cells(values, score, decimals_of(score, digits))):
                    row.append(cell)

    def blocks(self, most_columns: int) -> list[Table]:
        """Split a wide table between its sets, into parts of like width that go below one another."""
        names, width = list(self.images), len(self.scores)
        count = -(-len(names) // max(1, most_columns // width))
        step = -(-len(names) // count)
        parts = [copy(self) for _ in range(0, len(names), step)]
        for part, first in zip(parts, range(0, len(names), step)):
            part.images = {name: self.images[name] for name in names[first : first + step]}
            part.rows = {label: cells[first * width :][: step * width] for label, cells in self.rows.items()}
        return parts

    def headings(self) -> list[str]:
        return [
            f"{name} ({counted(images)})" if name else counted(images) for name, images in self.images.items()
        ]

    def csv_rows(self, intervals: Mapping[str, Mapping[str, Mapping[str, Any]]]) -> Iterator[list[object]]:
        """Give the rows of the CSV file.

        `intervals` has the estimates that there are, by set, method and score.
        """
        columns = [(name, score) for name in self.images for score in self.scores]
        parts = ("", " rank", *([" ci95", " p"] if intervals else []))
        titles = [f"{name} {score}{part}" for part in parts for name, score in columns]
        yield ["method", *titles, *(f"{name} images" for name in self.images)]
        for label, cells in self.rows.items():
            values = [str(cell) if cell.value is None else cell.value for cell in cells]
            found = [intervals.get(name, {}).get(label, {}).get(score) for name, score in columns if intervals]
            tests = [each and getattr(each, part) for part in ("margin", "p_value") for each in found]
            yield [label, *values, *(cell.rank for cell in cells), *tests, *self.images.values()]

    def markdown(self) -> str:
        """Give a cell per set, with its scores side by side."""

        def marked(cell: Cell) -> str:
            return {1: "**{}**", 2: "*{}*"}.get(cell.rank or 0, "{}").format(
                cell.text.replace("0.", ".", cell.text.startswith("0."))
            )

        def text(words: str) -> str:
            return "".join(f"\\{c}" if c in "\\`*_[]<>|&" else " " if c == "\n" else c for c in words)

        width = len(self.scores)
        rows = [[" / ".join(self.scores), *map(text, self.headings())], ["---"] * (1 + len(self.images))]
        for label, cells in self.rows.items():
            sets = (" / ".join(map(marked, cells[i : i + width])) for i in range(0, len(cells), width))
            rows.append([text(label), *sets])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def latex(self, *, raw_names: bool = False) -> str:
        """Give a tabular that needs no package. The best is bold, and the second best underlined."""
        blocks = self.blocks(_MOST_COLUMNS)
        sets, width = len(blocks[0].images), len(self.scores)
        gap = r"@{\;}" if sets * width > _ROOMY_COLUMNS else ""
        begin = rf"\begin{{tabular}}{{l{('|' + gap.join('r' * width)) * sets}}}"
        lines = [line for block in blocks for line in block._latex_lines(raw_names)]
        return "\n".join([begin, *lines, r"\end{tabular}", ""])

    def _latex_lines(self, raw_names: bool) -> list[str]:
        def marked(cell: Cell) -> str:
            text = "--" if cell.value is None else cell.text.replace("-", "$-$")
            return {1: rf"\textbf{{{text}}}", 2: rf"\underline{{{text}}}"}.get(cell.rank or 0, text)

        width, sets = len(self.scores), len(self.images)
        titles = [
            SCORES[s].symbol + (r"\,$\downarrow$" if SCORES[s].lower_is_better else r"\,$\uparrow$")
            for s in self.scores
        ]
        headings = [
            rf"\multicolumn{{{width}}}{{c{'|' * (i < sets)}}}{{{escaped(h)}}}"
            for i, h in enumerate(self.headings(), 1)
        ]
        body = [
            [label if raw_names else escaped(label), *map(marked, cells)] for label, cells in self.rows.items()
        ]
        first, second, *others = (
            " & ".join(row) + r" \\" for row in (["", *headings], ["Method", *titles * sets], *body)
        )
        return [r"\hline", first, second + "[1pt]", r"\hline", *others, r"\hline"]


def _cells(values: list[float | None], score: str, decimals: int) -> list[Cell]:
    order = sorted(
        {round(x, decimals) for x in values if x is not None}, reverse=not SCORES[score].lower_is_better
    )
    return [
        Cell(None) if x is None else Cell(x, f"{x:.{decimals}f}", 1 + order.index(round(x, decimals)))
        for x in values
    ]
