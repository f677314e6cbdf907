"""A real Mosquitto on loopback, and a client that stands where Home Assistant would."""

import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from tests.integrations.support import eventually

HOST = "127.0.0.1"
MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


def _reserve_port():
    """Bound but not listening: Mosquitto may share it, and no other test is handed it."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind((HOST, 0))
    return holder


class Broker:
    """The door's listener takes `options`; the observer's is always open."""

    def __init__(self, folder):
        self.folder = folder
        self._holders = _reserve_port(), _reserve_port()
        self.port, self.observer_port = (holder.getsockname()[1] for holder in self._holders)
        self._process = None

    def start(self, *options):
        lines = [
            f"user {getpass.getuser()}",
            "per_listener_settings true",
            f"listener {self.port} {HOST}",
            *(options or ["allow_anonymous true"]),
            f"listener {self.observer_port} {HOST}",
            "allow_anonymous true",
        ]
        config, log = self.folder / "mosquitto.conf", self.folder / "mosquitto.log"
        config.write_text("\n".join(lines) + "\n")
        with log.open("w") as output:
            self._process = subprocess.Popen([MOSQUITTO, "-v", "-c", config], stderr=output)
        eventually(lambda: " running" in self.log() or self._process.poll() is not None)
        assert self._process.poll() is None, self.log()

    def log(self):
        return (self.folder / "mosquitto.log").read_text()

    def accounts(self, user, password):
        path = self.folder / "passwords"
        subprocess.run(["mosquitto_passwd", "-b", "-c", path, user, password], check=True)
        return f"password_file {path}"

    @contextmanager
    def stalled(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()

    def close(self):
        self.kill()
        for holder in self._holders:
            holder.close()


class Observer:
    def __init__(self, broker):
        self.messages = []
        subscribed = []
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_message = lambda _, __, message: self.messages.append(message)
        self._client.on_subscribe = lambda *_: subscribed.append(True)
        self._client.connect(HOST, broker.observer_port)
        self._client.subscribe("#")
        self._client.loop_start()
        eventually(lambda: subscribed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()

    def say(self, topic, payload, retain=False):
        self._client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def texts(self, leaf):
        return [m.payload.decode() for m in list(self.messages) if m.topic.endswith(f"/{leaf}")]

    def objects(self, leaf):
        return [json.loads(text) for text in self.texts(leaf)]

    def await_availability(self, word):
        eventually(lambda: self.texts("availability")[-1:] == [word])
