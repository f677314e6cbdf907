"""Why a document cannot be read. Each cause has its own remedy, so each has its own class."""

from device.errors import LipgateError


class FormatError(LipgateError):
    pass


class DamagedError(FormatError):
    pass


class TooNewError(FormatError):
    """A later release wrote it. It is sound, and must never be overwritten or set aside."""


class TooOldError(FormatError):
    """It is sound, but no upgrade leads from its version, so it must be made again."""
