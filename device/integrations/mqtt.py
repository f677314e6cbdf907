"""Report the door to Home Assistant. Nothing that comes from the broker reaches the door."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

from device.access.events import Event
from device.access.status import DoorStatus
from device.integrations.home_assistant import ACCESS_EVENTS, Device, DoorState, Message
from device.integrations.settings import MqttSettings
from device.integrations.worker import Worker
from device.supervisor import Supervisor, Task

if TYPE_CHECKING:
    from device.integrations.mqtt_connection import Connection

MAX_EVENTS = 256
EVENT_SECONDS = 10.0
"""Automations take an event as happening now, so an older one is left to the audit log."""
_PAUSE_SECONDS = 0.005  # after each packet, so that a flood cannot take the door's processor


class MqttLink(Worker):
    """Holds the newest state and the last few events, however long the broker is away."""

    def __init__(
        self,
        settings: MqttSettings,
        supervisor: Supervisor | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self._settings, self._now = settings, now
        self._device = Device(settings.door, settings.discovery_prefix)
        self._state: DoorState | None = None
        self._state_sent: DoorState | None = None
        self._events: deque[tuple[float, Message]] = deque(maxlen=MAX_EVENTS)
        super().__init__(f"MQTT broker {settings.host}:{settings.port}", supervisor)

    def report(self, status: DoorStatus) -> None:
        self._state = DoorState.of(status)

    def publish(self, event: Event, name: str | None) -> None:
        if event.kind in ACCESS_EVENTS:
            self._events.append((self._now(), self._device.access(event, name)))

    def _serve(self, task: Task) -> None:
        self._settings.check()
        from device.integrations.mqtt_connection import Connection

        with closing(Connection(self._settings, self._device)) as connection:
            while not task.wait(_PAUSE_SECONDS):
                connection.poll()
                self._send(connection)
                if connection.proven:
                    self._set_fault(None)
            self._send(connection)
            connection.drain()

    def _send(self, connection: "Connection") -> None:
        state = self._state
        if state is None or not connection.has_room:
            return
        if connection.take_greeting():
            connection.send(*self._device.introduction(state))
        elif state != self._state_sent:
            connection.send(self._device.state(state))
        self._state_sent = state
        while self._events and connection.has_room:
            happened, message = self._events.popleft()
            if self._now() - happened < EVENT_SECONDS:
                connection.send(message)
