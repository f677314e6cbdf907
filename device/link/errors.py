from device.errors import LipgateError


class LinkError(LipgateError):
    """Something that came by cable, stick or network is refused."""


class Disconnected(LinkError):
    """The conversation broke off, and a new one may well work."""
