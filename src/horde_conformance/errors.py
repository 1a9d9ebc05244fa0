"""The one error that reaches a user as a message."""


class UsageError(Exception):
    """Bad usage, settings or input file. Nothing was sent, and the exit code is 2."""
