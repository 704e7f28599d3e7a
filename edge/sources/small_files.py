"""Reads the files that people type: settings, sheets and camera.json."""

from pathlib import Path

from edge.errors import UsageError


def read_text(path: Path, max_chars: int, errors: str = "strict") -> str:
    """The content, or a UsageError. A video that was named by mistake is not read to its end."""
    text: str | None
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            text = file.read(max_chars + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:  # UTF-16 and a workbook are full of zeros, whatever `errors` lets through
        raise UsageError(f"{path} is not UTF-8 text. Save it with that encoding.")
    if len(text) > max_chars:
        raise UsageError(f"{path} is larger than {max_chars / 1e6:g} MB, the limit for such a file")
    return text
