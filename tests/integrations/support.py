import time

WAIT_TIMEOUT = 30


def eventually(condition):
    """Wait for a true value, and return it."""
    deadline = time.monotonic() + WAIT_TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return value


class HandClock:
    """It moves only when a test moves it."""

    def __init__(self):
        self.now = 0.0

    def __call__(self):
        return self.now


def secret(path, text):
    path.write_text(text)
    path.chmod(0o600)
    return path
