"""The root of every error that Lipgate reports to a person."""


class LipgateError(Exception):
    """A problem whose message, one line, names the cause."""
