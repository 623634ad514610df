"""A command's result, which shows as a table in a notebook."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any, Literal, overload

from saliency_lib.metrics import SCORES
from saljob.report.table import HEADLINE_SCORES, SCORES_OF_SETS, Table, columns_of, groups_of
from saljob.summary import Failure, MethodSummary, Summary


class Result(dict[str, Any]):
    """The object that `--json` prints. `order` is that of its methods, over all sets."""

    def __init__(
        self,
        summary: Mapping[str, Any],
        scores: Sequence[str] = (),
        digits: int | None = None,
        order: Sequence[str] = (),
    ) -> None:
        super().__init__(summary)
        self.scores, self.digits, self.order = scores, digits, order

    if TYPE_CHECKING:  # a TypedDict can have no methods, so the types of the keys are declared here

        @overload
        def __getitem__(self, key: Literal["methods"]) -> dict[str, MethodSummary]: ...
        @overload
        def __getitem__(self, key: Literal["failures"]) -> list[Failure]: ...
        @overload
        def __getitem__(self, key: Literal["sets"]) -> dict[str, Summary]: ...
        @overload
        def __getitem__(self, key: Literal["pooled"]) -> Summary: ...
        @overload
        def __getitem__(self, key: str) -> Any: ...
        def __getitem__(self, key: str) -> Any: ...

    def tables(self, usual: Sequence[str]) -> list[Table]:
        """Give the table of scores, and that of the groups if there are any."""
        sets = columns_of(self)
        main = Table(sets, self.scores or (usual if "" in sets else SCORES_OF_SETS), self.digits, self.order)
        groups = groups_of(sets)
        return [
            main,
            *([Table(groups, self.scores or SCORES_OF_SETS, self.digits, self.order)] if groups else []),
        ]

    def _repr_html_(self) -> str | None:
        tables = self.tables(HEADLINE_SCORES)
        if not any(tables[0].images.values()):
            return None
        failures = sum(len(each["failures"]) for each in columns_of(self).values())
        return "".join(map(_html_of, tables)) + (f"<p>Failures: {failures:,}.</p>" if failures else "")


def _html_of(table: Table) -> str:
    headings = "".join(f'<th colspan="{len(table.scores)}">{escape(each)}</th>' for each in table.headings())
    titles = "".join(
        f"<th>{SCORES[name].title} {'↓' if SCORES[name].lower_is_better else '↑'}</th>" for name in table.scores
    )
    rows = [f"<th></th>{headings}", f"<th></th>{titles * len(table.images)}"]
    for label, cells in table.rows.items():
        texts = (f"<b>{cell}</b>" if cell.rank == 1 and len(table.rows) > 1 else cell for cell in cells)
        rows.append(f"<th>{escape(label)}</th>{''.join(f'<td>{text}</td>' for text in texts)}")
    return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"
