from device.errors import LipgateError


class LinkError(LipgateError):
    """Something that came over USB is refused."""


class Disconnected(LinkError):
    """The conversation broke off, and a new one may well work."""
