"""What release 0.1.0 stored. `make.py` says who is in it, and what they did."""

import tarfile
from pathlib import Path
from types import SimpleNamespace

PASSPHRASE = "correct horse battery"


def unpack(folder):
    """A fresh copy: a site, its backup, a stick, and a door's state folder."""
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    parts = {"site": "site", "backup": "backup.zip", "stick": "stick", "door": "door"}
    return SimpleNamespace(**{name: folder / path for name, path in parts.items()})
