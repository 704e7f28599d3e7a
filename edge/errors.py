"""Failures that are the user's to mend, so they get a message and no traceback."""

# OpenCV and ONNX Runtime have no exception of their own for it.
OUT_OF_MEMORY = ("Insufficient memory", "Failed to allocate memory", "bad_alloc")


class TrusscanError(Exception):
    """The work failed; the message names the cause and the next step. Exit status 1."""


class UsageError(TrusscanError):
    """Bad usage or configuration. Exit status 2."""


def explain(error: Exception) -> str:
    """The message for a failure that is the user's to mend; empty for one that is ours."""
    if isinstance(error, MemoryError) or any(words in str(error) for words in OUT_OF_MEMORY):
        return "Out of memory. Close other programs, or use smaller pictures."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, TrusscanError | OSError) else ""
