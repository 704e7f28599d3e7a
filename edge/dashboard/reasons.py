"""Why a message, a file or a request was refused, in one line."""

from pydantic import ValidationError

LONGEST = 300


def reason(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)[:LONGEST]
    fault = error.errors()[0]
    words = "is not known" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
    place = ".".join(map(str, fault["loc"]))
    return (f"{place}: {words}" if place else words)[:LONGEST]
