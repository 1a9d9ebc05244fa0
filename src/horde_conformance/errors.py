"""The errors that reach a user as a message."""


class Error(Exception):
    """The base of every error that horde-conformance raises. What a front does wrong is a result, not an error."""


class UsageError(Error):
    """Bad usage, settings or input file. Nothing was sent, and the exit code is 2."""


class ReportError(Error):
    """The reports or the baseline could not be written."""
