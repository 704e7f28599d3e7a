import csv

import pytest

from edge.publish.spreadsheet import csv_pieces


def read_back(rows, delimiter=",", **options):
    text = "".join(csv_pieces(rows, ["name", "value"], **options))
    assert text.startswith("\ufeff")
    return list(csv.reader(text[1:].splitlines(keepends=True), delimiter=delimiter))[1:]


@pytest.mark.parametrize("name", ["=1+1", "+31", "-2", "@A1", " =A1", "\t=A1"])
def test_a_formula_stays_text_and_a_negative_number_stays_a_number(name):
    assert read_back([(name, -0.5)]) == [["'" + name, "-0.5"]]


def test_separators_quotes_and_empty_cells_survive_in_both_dialects():
    rows = [('a,b;"c"\nd', None), ("1.5", -0.5)] * 1500
    assert read_back(rows) == [[rows[0][0], ""], ["1.5", "-0.5"]] * 1500
    assert read_back(rows, ";", decimal_comma=True) == [[rows[0][0], ""], ["1.5", "-0,5"]] * 1500
