"""One connection to the broker, driven by one thread.

Each gets a new paho client: an old one would resend its unacknowledged events, however stale.
"""

import time
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from device.errors import LipgateError
from device.integrations.home_assistant import Device, Message
from device.integrations.settings import MqttSettings

MAX_UNACKNOWLEDGED = 8
MAX_INCOMING_BYTES = 1024
_POLL_SECONDS = 0.1
_DRAIN_SECONDS = 0.5
_GREETING_GAP_SECONDS = 1.0


class BrokerError(LipgateError):
    pass


class Connection:
    def __init__(self, settings: MqttSettings, device: Device) -> None:
        self.proven = False
        """The broker has taken all that it was sent, at least once."""
        self._birth_topic = device.birth_topic
        self._unacknowledged: dict[int, str] = {}
        self._greeting_due = True
        self._next_greeting = 0.0
        self._error: str | None = None

        client = self._client = Client(CallbackAPIVersion.VERSION2, device.id, protocol=MQTTv5)
        client.will_set(device.will.topic, device.will.payload, 1, device.will.retain)
        if credentials := settings.credentials():
            client.username_pw_set(*credentials)
        if context := settings.tls_context():
            client.tls_set_context(context)
        limits = Properties(PacketTypes.CONNECT)
        limits.MaximumPacketSize = MAX_INCOMING_BYTES  # else paho buffers up to 256 MB
        client.connect(settings.host, settings.port, settings.keepalive_seconds, properties=limits)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = self._on_publish

    @property
    def has_room(self) -> bool:
        return self._client.is_connected() and len(self._unacknowledged) < MAX_UNACKNOWLEDGED

    def take_greeting(self) -> bool:
        """True once when the connection is new, and once after Home Assistant has started."""
        if not self._greeting_due or time.monotonic() < self._next_greeting:
            return False
        self._greeting_due = False
        self._next_greeting = time.monotonic() + _GREETING_GAP_SECONDS
        return True

    def send(self, *messages: Message) -> None:
        for topic, payload, retain in messages:
            self._unacknowledged[self._client.publish(topic, payload, 1, retain).mid] = topic

    def poll(self) -> None:
        """Wait briefly for one packet."""
        if self._client.loop(_POLL_SECONDS) or self._error:
            raise BrokerError(self._error or "connection lost")

    def drain(self) -> None:
        deadline = time.monotonic() + _DRAIN_SECONDS
        while self._unacknowledged and time.monotonic() < deadline:
            self.poll()

    def close(self) -> None:
        """The will says `offline` after a clean stop too."""
        client = self._client
        # Without these the client is freed at once, and only that closes its wake-up sockets.
        client.on_connect = client.on_disconnect = client.on_message = client.on_publish = None
        client.disconnect(ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message"))

    def _on_connect(self, client: Client, _: Any, flags: Any, reason: ReasonCode, __: Any) -> None:
        if reason.is_failure:
            self._error = f"connection refused: {reason}"
        else:
            client.subscribe(self._birth_topic)

    def _on_disconnect(self, _: Client, __: Any, flags: Any, reason: ReasonCode, ___: Any) -> None:
        self._error = self._error or f"connection lost: {reason}"

    def _on_message(self, client: Client, _: Any, message: MQTTMessage) -> None:
        if message.payload == b"online" and not message.retain:
            self._greeting_due = True

    def _on_publish(self, client: Client, _: Any, mid: int, reason: ReasonCode, __: Any) -> None:
        topic = self._unacknowledged.pop(mid)
        if reason.is_failure:
            self._error = f"{topic} refused: {reason}"
        elif not self._unacknowledged:
            self.proven = True
