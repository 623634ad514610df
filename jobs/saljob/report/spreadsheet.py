"""CSV files in which text stays text."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from saljob.storage.local import LocalFolder


@contextmanager
def csv_writer(folder: LocalFolder, name: str) -> Iterator[Callable[[Iterable[object]], object]]:
    path = Path(folder.location, name)
    path.unlink(missing_ok=True)  # it could be a link to somewhere else
    with path.open("x", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        yield lambda row: writer.writerow(map(_cell, row))


def _cell(value: object) -> object:
    """A spreadsheet would take some text for a formula; an apostrophe in front prevents that."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if value != value else value  # NaN
