"""What the door tells Home Assistant: topics and payloads, with no network."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from device.access.events import Event, Kind

ACCESS_EVENTS = (
    Kind.GRANT,
    Kind.DENY,
    Kind.LOCKOUT,
    Kind.SUSPEND,
    Kind.EXIT,
    Kind.HELD,
    Kind.FORCED,
)

# The lock is a sensor because Home Assistant's lock entity demands a command topic.
_DEVICE_CLASSES = {"lock": "lock", "door": "door", "tamper": "tamper", "fault": "problem"}


@dataclass(frozen=True, slots=True)
class DoorState:
    """None stands for what this door cannot know, and gets no entity."""

    unlocked: bool | None
    open: bool | None
    tamper: bool | None
    faults: tuple[str, ...]

    def sensors(self) -> dict[str, bool]:
        levels = (self.unlocked, self.open, self.tamper, bool(self.faults))
        return {key: on for key, on in zip(_DEVICE_CLASSES, levels, strict=True) if on is not None}


class Message(NamedTuple):
    topic: str
    payload: str
    retain: bool


class Device:
    """One door, as one device."""

    def __init__(self, door: str, discovery_prefix: str) -> None:
        self.id = f"lipgate-{door}"
        self.birth_topic = f"{discovery_prefix}/status"
        self._name = f"Lipgate {door}"
        self._config_topic = f"{discovery_prefix}/device/{self.id}/config"
        self._state_topic = f"lipgate/{door}/state"
        self._access_topic = f"lipgate/{door}/access"
        self.will = Message(f"lipgate/{door}/availability", "offline", retain=True)

    def introduction(self, state: DoorState) -> list[Message]:
        """`online` comes last, so that a state kept from before an outage is never shown."""
        return [self._discovery(state), self.state(state), self.will._replace(payload="online")]

    def state(self, state: DoorState) -> Message:
        sensors = {key: "ON" if on else "OFF" for key, on in state.sensors().items()}
        return Message(self._state_topic, json.dumps(sensors | {"faults": state.faults}), True)

    def access(self, event: Event, name: str | None) -> Message:
        """Only a grant has a `user`: a photo of someone must not set off their automations."""
        granted = event.kind is Kind.GRANT
        payload = {
            "event_type": event.kind,
            "user": name if granted else None,
            "face": None if granted else name,
            "reason": event.reason,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        return Message(self._access_topic, json.dumps(payload), retain=False)

    def _discovery(self, state: DoorState) -> Message:
        # A component with nothing but its platform is how a sensor since unwired is removed.
        components: dict[str, dict[str, Any]] = {
            key: {"platform": "binary_sensor"} for key in _DEVICE_CLASSES
        }
        for key in state.sensors():
            components[key] |= self._entity(key, self._state_topic) | {
                "device_class": _DEVICE_CLASSES[key],
                "value_template": "{{ value_json." + key + " }}",
            }
        components["fault"] |= {
            "json_attributes_topic": self._state_topic,
            "json_attributes_template": "{{ {'faults': value_json.faults} | tojson }}",
        }
        components["access"] = self._entity("access", self._access_topic) | {
            "platform": "event",
            "event_types": ACCESS_EVENTS,
        }
        config = {
            "device": {"identifiers": [self.id], "name": self._name, "model": "Lipgate"},
            "origin": {"name": "Lipgate"},
            "availability_topic": self.will.topic,
            "components": components,
        }
        return Message(self._config_topic, json.dumps(config), retain=True)

    def _entity(self, key: str, topic: str) -> dict[str, Any]:
        return {"name": key.capitalize(), "unique_id": f"{self.id}-{key}", "state_topic": topic}
