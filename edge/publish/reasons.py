"""Why a message, a file or a request was refused, in one line."""

from pydantic import ValidationError
from pydantic_core import ErrorDetails

LONGEST, LISTED = 300, 3


def reason(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)[:LONGEST]
    return "; ".join(map(_fault, error.errors()[:LISTED]))[:LONGEST]


def _fault(fault: ErrorDetails) -> str:
    words = "is not known" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, fault["loc"]))
    return f"{place}: {words}" if place else words
