from tests.usb.support import laptop  # noqa: F401
