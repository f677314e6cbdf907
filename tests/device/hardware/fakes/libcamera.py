"""The few of libcamera's enumerations that the door uses."""

from enum import Enum
from types import SimpleNamespace

controls = SimpleNamespace(
    AeMeteringModeEnum=Enum("AeMeteringModeEnum", "CentreWeighted Spot Matrix Custom", start=0),
    AeFlickerModeEnum=Enum("AeFlickerModeEnum", "Off Manual Auto", start=0),
    AfModeEnum=Enum("AfModeEnum", "Manual Auto Continuous", start=0),
)
