from device.errors import LipgateError


class SiteError(LipgateError):
    pass
