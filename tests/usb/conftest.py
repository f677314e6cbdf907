from tests.usb.support import front, laptop, new_door, stick  # noqa: F401
