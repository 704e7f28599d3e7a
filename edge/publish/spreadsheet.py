"""Writes heads.csv and the tasks' tables, for `scan` and for the dashboard's export."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from edge.measure.records import HeadRecord, Record

COLUMNS = tuple(HeadRecord.model_fields)
BYTE_ORDER_MARK = "\ufeff"  # without it Excel reads UTF-8 as the system's code page
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
ROWS_A_PIECE = 1000


def _cell(value: object, decimal_comma: bool) -> object:
    if decimal_comma and isinstance(value, float):
        return str(value).replace(".", ",")
    if isinstance(value, str) and (value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS)):
        return "'" + value
    return value.isoformat(timespec="seconds") if isinstance(value, datetime) else value


def csv_pieces(
    rows: Iterable[Sequence[object]], columns: Sequence[str] = COLUMNS, decimal_comma: bool = False
) -> Iterator[str]:
    """The file as a stream of text, to be saved as UTF-8. Text that would run as a formula gets an apostrophe."""
    remaining = iter(rows)
    batch: list[Sequence[object]] = [columns]
    yield BYTE_ORDER_MARK
    while batch:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=";" if decimal_comma else ",")
        writer.writerows([_cell(value, decimal_comma) for value in row] for row in batch)
        yield text.getvalue()
        batch = list(islice(remaining, ROWS_A_PIECE))


def records_csv(records: Iterable[Record], columns: Sequence[str] = COLUMNS) -> bytes:
    """The whole file."""
    return "".join(csv_pieces(([getattr(record, name) for name in columns] for record in records), columns)).encode()
