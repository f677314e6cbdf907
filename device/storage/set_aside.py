"""A file that cannot be read is kept for an investigator, and never replaces an earlier one."""

import itertools
import os
from pathlib import Path


def unused_name(wanted: Path) -> Path:
    """`wanted`, or else the first free of `wanted.2`, `wanted.3` and so on."""
    numbered = (Path(f"{wanted}.{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([wanted], numbered) if not os.path.lexists(each))
