"""Reads any model's recipe."""

from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from edge.config import read_toml
from edge.config.section import Section
from edge.errors import UsageError

Numbers = TypeVar("Numbers", bound=Section)


def read_numbers(path: Path, form: type[Numbers]) -> Numbers:
    try:
        return form.model_validate(read_toml(path))
    except ValidationError as error:
        problems = "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}" for item in error.errors())
        raise UsageError(f"{path}: {problems}") from error
