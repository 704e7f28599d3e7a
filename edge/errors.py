"""Failures that are the user's to mend, so they get a message and no traceback."""


class TrusscanError(Exception):
    """The work failed; the message names the cause and the next step. Exit status 1."""


class UsageError(TrusscanError):
    """Bad usage or configuration. Exit status 2."""
