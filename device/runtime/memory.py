"""Hand freed memory back to the system."""

import ctypes


def release_freed_memory() -> None:
    """glibc would keep all that a visit or a push had needed, in an arena for each thread."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
