"""CSV and TSV as people save them: with any usual delimiter, empty rows, and a title above the header."""

import csv
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from saliency_lib.arrays import Ints
from saljob.errors import SaljobError
from saljob.storage.folder import Folder

_HEAD_BYTES, _HEAD_ROWS = 1 << 20, 50
_DELIMITERS = ",;\t|"

type Row = list[str]


class Delimited(NamedTuple):
    table: pa.Table  # all text
    rows: Ints  # each one's number, as a spreadsheet shows it
    malformed: dict[int, str]  # by row, what is wrong with it


def read_delimited(file: Folder, is_header: Callable[[Row, Row], bool]) -> Delimited | None:
    """Read the table below the first row that `is_header`, given the next. Give None if none is."""
    head = _head_of(file)
    delimiter = max(_DELIMITERS, key=lambda each: _regularity(_rows_in(head, each)[0]))
    rows, ends = _rows_in(head, delimiter)
    filled = [number for number, row in enumerate(rows) if any(row)]
    below = [rows[number] for number in filled[1:]] + [[]]
    if (
        at := next((number for number, then in zip(filled, below) if is_header(rows[number], then)), None)
    ) is None:
        return None
    header = [name or f"column {number}" for number, name in enumerate(rows[at], 1)]
    if twice := [name for name in header if header.count(name) > 1]:
        raise SaljobError(f"{file} has more than one column called {twice[0]}")
    skipped: dict[int, str] = {}

    def skip(row: Any) -> str:
        problem = f"it has {row.actual_columns} cells, and the header {row.expected_columns}"
        skipped[at + 1 + row.number] = problem if row.text.strip(f' \t"{delimiter}') else ""
        return "skip"

    with file.parent.open(file.name) as stream:
        stream.seek(len("".join(io.StringIO(head, newline="").readlines()[: ends[at]]).encode()))
        try:
            table = (
                arrow_csv.read_csv(
                    stream,
                    arrow_csv.ReadOptions(column_names=header, use_threads=False),
                    arrow_csv.ParseOptions(
                        delimiter=delimiter,
                        newlines_in_values=True,
                        ignore_empty_lines=False,
                        invalid_row_handler=skip,
                    ),
                    arrow_csv.ConvertOptions(column_types=dict.fromkeys(header, pa.string())),
                )
                if at < len(rows) - 1
                else pa.table(dict.fromkeys(header, pa.array([], pa.string())))
            )
        except pa.ArrowInvalid as error:
            raise SaljobError(
                _not_utf_8(file) if "UTF8" in str(error) else f"{file} cannot be read as a table"
            ) from None
    numbers = np.setdiff1d(at + 2 + np.arange(len(table) + len(skipped)), list(skipped), assume_unique=True)
    return Delimited(table, numbers, {row: problem for row, problem in skipped.items() if problem})


def _head_of(file: Folder) -> str:
    data = file.parent.read(file.name, slice(0, _HEAD_BYTES))
    try:
        text = (data if len(data) < _HEAD_BYTES else data.rpartition(b"\n")[0]).decode()
    except UnicodeDecodeError:
        raise SaljobError(_not_utf_8(file)) from None
    if "\0" in text:
        raise SaljobError(_not_utf_8(file))
    return text


def _rows_in(head: str, delimiter: str) -> tuple[list[Row], list[int]]:
    """Give the first rows, and the line on which each ends."""
    reader, rows, ends = (
        csv.reader(io.StringIO(head.removeprefix("\ufeff"), newline=""), delimiter=delimiter),
        [],
        [],
    )
    try:
        for _, row in zip(range(_HEAD_ROWS), reader):
            rows.append([cell.strip() for cell in row])
            ends.append(reader.line_num)
    except csv.Error:  # under the wrong delimiter, a quotation may never end
        return [], []
    return rows, ends


def _regularity(rows: list[Row]) -> tuple[int, int]:
    """Count the rows with the commonest number of cells, if that is over one and a header is among them."""
    widths = [len(row) for row in rows if any(row)]
    width = max(widths, key=lambda each: (widths.count(each), each), default=1)
    has_header = any(len(row) == width and not any("/" in cell for cell in row[:1]) for row in rows)
    return (widths.count(width), width) if width > 1 and has_header else (0, 0)


def _not_utf_8(file: Folder) -> str:
    return f'{file} is not UTF-8 text; save it as "CSV UTF-8"'
