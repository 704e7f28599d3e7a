"""Reads a small table as a spreadsheet saves it: any separator, decimal commas, a title row, empty rows."""

import csv
import io
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from edge.errors import UsageError
from edge.sources.small_files import read_text

SEPARATORS = ",;\t|"
MAX_SHEET_BYTES = 20_000_000  # five hours of odometry at 30 frames a second
HEADER_WITHIN_LINES = 50
NOT_MEASURED = frozenset({"", "-", "--", "nan", "na", "n/a", "#n/a", "null", "none"})
SUMMARY_ROWS = frozenset({"total", "sum", "mean", "average", "median"})
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # 1,234 or 1.234.567


@dataclass(frozen=True)
class Sheet:
    """The rows under the header, by column."""

    path: Path
    lines: list[int]
    columns: dict[str, list[str]]

    def numbers(self, column: str) -> list[float | None]:
        """A column as numbers; None for a cell that is empty, and throughout when the column is absent."""
        typed = self.columns.get(column, [""] * len(self.lines))
        unit = column.rpartition("_")[2]  # people repeat it in the cells, or in a row of its own
        cells = [re.sub(rf"[\s']|[(\[]?{unit}[)\]]?$", "", cell).replace("\u2212", "-") for cell in typed]
        # 1,234 says nothing about the decimal mark, so the column's other cells decide.
        marks = {m[1] for cell in cells if not GROUPED.fullmatch(cell) and (m := re.search(r"([.,])[^.,]*$", cell))}
        if not marks:
            self._refuse_thousands(cells, column)
        return [self._number(cell, marks, line, column) for cell, line in zip(cells, self.lines, strict=True)]

    def _refuse_thousands(self, cells: list[str], column: str) -> None:
        """Among whole numbers such as 850, 1,250 is likelier a thousand than a fraction, but nothing proves it."""
        if any(re.fullmatch(r"[1-9]\d\d", cell) for cell in cells):
            for cell, line in zip(cells, self.lines, strict=True):
                if re.fullmatch(r"[1-9]\d?[.,]\d{3}", cell):
                    raise UsageError(
                        f"{self.path}, line {line}: {column} is {cell!r}, which may be thousands or a fraction; "
                        "save the column without a thousands separator"
                    )

    def _number(self, cell: str, decimal_marks: set[str], line: int, column: str) -> float | None:
        if cell.casefold() in NOT_MEASURED:
            return None
        where = f"{self.path}, line {line}: {column} is {cell!r}"
        grouped = GROUPED.fullmatch(cell)
        if grouped and not grouped[2] and decimal_marks - {grouped[1]}:
            raise UsageError(f"{where}, but other cells use another decimal mark; use one mark throughout")
        if "," in cell and "." in cell:
            cell = cell.replace(min(",.", key=cell.index), "")
        try:
            number = float(cell.replace(",", "."))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise UsageError(f"{where}, which is not a number")
        return number


def plain_heading(cell: str) -> str:
    """`Position (m)`, `positionM` and `position_m` are the same heading."""
    return re.sub(r"[\W_]", "", cell.casefold())


def read_sheet(path: Path, headings: Mapping[str, Collection[str]], required: Collection[Collection[str]]) -> Sheet:
    """Reads the columns in `headings` (name -> other spellings); the header has one of each group in `required`."""
    lines = io.StringIO(read_text(path, MAX_SHEET_BYTES, errors="replace")).readlines()
    names = {plain_heading(spelling): name for name, others in headings.items() for spelling in (name, *others)}
    try:
        for at, line in enumerate(lines[:HEADER_WITHIN_LINES]):
            for separator in SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                header = [names.get(plain_heading(cell)) for cell in cells]
                if all(set(group) & set(header) for group in required):
                    return _read_rows(path, lines, at, separator, header)
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read: {error}; save it as CSV UTF-8") from error
    wanted = ", and ".join(" or ".join(group) for group in required)
    raise UsageError(f"{path} has no header row with the columns {wanted}; save it as CSV UTF-8 with those headings")


def _read_rows(path: Path, lines: list[str], header_at: int, separator: str, header: list[str | None]) -> Sheet:
    for name in filter(None, header):
        if header.count(name) > 1:
            raise UsageError(f"{path} has two columns for {name}; remove one")
    sheet = Sheet(path, [], {name: [] for name in header if name})
    reader = csv.reader(lines[header_at + 1 :], delimiter=separator, skipinitialspace=True)
    for row in reader:
        line = header_at + 1 + reader.line_num
        cells = [cell.strip() for cell in row]
        if sum(map(bool, cells)) < min(2, len(header)) or lines[line - 1] == lines[header_at]:
            continue  # an empty row, a remark, or the header again
        if plain_heading(next(filter(None, cells))) in SUMMARY_ROWS:
            continue
        if any(cells[len(header) :]):
            raise UsageError(
                f"{path}, line {line}: more cells than headings; with decimal commas, separate the cells by semicolons"
            )
        sheet.lines.append(line)
        for heading, cell in zip(header, cells + [""] * len(header), strict=False):
            if heading:
                sheet.columns[heading].append(cell)
    return sheet
