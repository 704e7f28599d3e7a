"""Sheets whose numbers or encoding could be misread."""

import pytest

from edge.errors import UsageError
from edge.sources.sheet import read_sheet


def weights(tmp_path, cells, encoding="utf-8"):
    path = tmp_path / "weighed.csv"
    rows = (f"{number}\t{cell}\r\n" for number, cell in enumerate(cells.split(), 1))
    path.write_bytes(f"plant\tweight_g\r\n{''.join(rows)}".encode(encoding))
    return read_sheet(path, {"plant": (), "weight_g": ()}, [("weight_g",)]).numbers("weight_g")


@pytest.mark.parametrize("cells", ["850 1,250", "850 1.250", "850 12,500"])
def test_thousands_among_whole_numbers_are_not_read_as_fractions(tmp_path, cells):
    with pytest.raises(UsageError, match=r"line 3: weight_g is .* thousands"):
        weights(tmp_path, cells)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        ("1 1,125 2", [1, 1.125, 2]),
        ("100 100.125", [100, 100.125]),
        ("0,5 1,250 850", [0.5, 1.25, 850]),
        ("850.5 1,250.0", [850.5, 1250]),
    ],
)
def test_other_cells_settle_what_a_mark_means(tmp_path, cells, numbers):
    assert weights(tmp_path, cells) == numbers


def test_a_spreadsheets_unicode_text_is_refused_for_its_encoding(tmp_path):
    with pytest.raises(UsageError, match="not UTF-8"):
        weights(tmp_path, "62 70", "utf-16")
