"""How a column is shown to people. Its name holds all that it takes, since units are in the names."""

from typing import NamedTuple

# By a name's last word: the unit, and the decimals that are worth reading.
UNITS = {
    "m": ("m", 2),
    "mm": ("mm", 0),
    "mm2": ("mm²", 1),
    "cm2": ("cm²", 0),
    "cm3": ("cm³", 0),
    "g": ("g", 1),
    "px": ("px", 0),
    "percent": ("%", 0),
}
PLAIN_DIGITS = 2


class Label(NamedTuple):
    name: str
    unit: str
    digits: int


def label(column: str) -> Label:
    """leaf_area_cm2 is Leaf area, in cm²."""
    *words, last = column.split("_")
    if last not in UNITS or not words:
        return Label(" ".join([*words, last]).capitalize(), "", PLAIN_DIGITS)
    return Label(" ".join(words).capitalize(), *UNITS[last])
