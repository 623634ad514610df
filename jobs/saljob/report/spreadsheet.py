"""CSV in which text stays text."""

import csv
import io
from collections.abc import Container, Iterable


def csv_of(rows: Iterable[Iterable[object]]) -> bytes:
    with io.TextIOWrapper(file := io.BytesIO(), "utf-8", "backslashreplace", newline="") as text:
        csv.writer(text).writerows(map(_cell, row) for row in rows)
        text.flush()
        return file.getvalue()


def _cell(value: object) -> object:
    """Put an apostrophe in front of text that a spreadsheet would take for a formula."""
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return "" if value != value else value  # NaN


def distinct(names: Iterable[str], taken: Container[str]) -> list[str]:
    """Rename a source's columns where they would hide one of ours."""
    return [f"source_{name}" if name in taken else name for name in names]
