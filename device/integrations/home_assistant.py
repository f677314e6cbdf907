"""What the door tells Home Assistant: topics and payloads, with no network."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from device.access.events import Event, Kind
from device.access.roster import DoorMode
from device.access.status import DoorStatus

ACCESS_EVENTS = (
    Kind.GRANT,
    Kind.DENY,
    Kind.LOCKOUT,
    Kind.SUSPEND,
    Kind.EXIT,
    Kind.HELD,
    Kind.FORCED,
    Kind.DURESS,
    Kind.HOLD,
    Kind.HOLD_ENDED,
    Kind.LOCKDOWN,
    Kind.LOCKDOWN_ENDED,
)

# The lock is a sensor because Home Assistant's lock entity demands a command topic.
_DEVICE_CLASSES = {
    "lock": "lock",
    "door": "door",
    "tamper": "tamper",
    "fault": "problem",
    "alarm": "safety",
    "hold": None,
    "lockdown": None,
    "card_needed": None,
    "wait": None,
}


@dataclass(frozen=True, slots=True)
class DoorState:
    """What is reported of a door. None stands for what it cannot know, and gets no entity."""

    unlocked: bool | None
    open: bool | None
    tamper: bool | None
    faults: tuple[str, ...]
    alarm: bool | None = None
    hold: bool | None = None
    lockdown: bool = False
    card_needed: bool = False
    wait: bool = False

    @classmethod
    def of(cls, status: DoorStatus) -> "DoorState":
        owns_lock, inputs = status.unlocked is not None, status.inputs
        return cls(
            status.unlocked,
            inputs.door_contact,
            inputs.tamper,
            tuple(status.faults),
            alarm=bool(status.alarm) if owns_lock and inputs.door_contact is not None else None,
            hold=bool(status.held_open) if owns_lock else None,
            lockdown=status.lockdown,
            card_needed=status.mode is DoorMode.CARD_AND_LIPS,
            wait=bool(status.waits),
        )

    def sensors(self) -> dict[str, bool]:
        levels = {
            "lock": self.unlocked,
            "door": self.open,
            "tamper": self.tamper,
            "fault": bool(self.faults),
            "alarm": self.alarm,
            "hold": self.hold,
            "lockdown": self.lockdown,
            "card_needed": self.card_needed,
            "wait": self.wait,
        }
        return {key: on for key, on in levels.items() if on is not None}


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
            components[key] |= self._entity(key, self._state_topic)
            components[key]["value_template"] = "{{ value_json." + key + " }}"
            if device_class := _DEVICE_CLASSES[key]:
                components[key]["device_class"] = device_class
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
        name = key.replace("_", " ").capitalize()
        return {"name": name, "unique_id": f"{self.id}-{key}", "state_topic": topic}
