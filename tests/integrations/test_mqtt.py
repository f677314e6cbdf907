import json
import logging
import re
import subprocess
import sys
import tracemalloc
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
from cryptography import x509

from device import supervisor
from device.access.door import Inputs
from device.access.events import Event, Kind
from device.access.status import DoorStatus
from device.integrations import mqtt
from device.integrations.mqtt import MAX_EVENTS, MqttLink
from device.integrations.mqtt_connection import MAX_UNACKNOWLEDGED
from device.integrations.settings import MqttSettings
from tests.integrations.broker import HOST, Observer
from tests.integrations.certificates import Authority
from tests.integrations.support import HandClock, eventually, secret

AT_REST = DoorStatus(inputs=Inputs(door_contact=False, tamper=False))
GRANT = Event(Kind.GRANT, "3f9a")
CONFIG = "homeassistant/device/lipgate-front/config"


@pytest.fixture
def clock():
    return HandClock()


@pytest.fixture
def connect(broker, clock):
    with ExitStack() as stack:

        def connect(**changes):
            settings = replace(MqttSettings(HOST, "front", broker.port, tls=False), **changes)
            link = stack.enter_context(closing(MqttLink(settings, now=clock)))
            link.report(AT_REST)
            return link

        yield connect


@pytest.fixture
def observer(broker):
    broker.start()
    with Observer(broker) as observer:
        yield observer


@pytest.fixture
def link(observer, connect):
    link = connect()
    observer.await_availability("online")
    eventually(lambda: not link.fault)
    return link


def users(observer):
    return [event["user"] for event in observer.objects("access")]


def await_fault(link, words):
    eventually(lambda: words in (link.fault or ""))


def test_the_door_is_online_only_once_described(link, observer):
    topics = [message.topic for message in observer.messages]
    assert topics == [CONFIG, "lipgate/front/state", "lipgate/front/availability"]


def test_changes_and_access_events_are_sent_and_nothing_else(link, observer):
    link.report(replace(AT_REST))
    link.publish(Event(Kind.ROSTER), None)
    link.publish(GRANT, "alice")
    eventually(lambda: users(observer))
    link.report(replace(AT_REST, unlocked=True, faults={"camera": "gone"}))
    eventually(lambda: len(observer.objects("state")) > 1)
    assert users(observer) == ["alice"]
    first, second = observer.objects("state")
    assert first.pop("faults") == [] and set(first.values()) == {"OFF"}
    assert second == first | {"lock": "ON", "fault": "ON", "faults": ["camera"]}


def test_a_latecomer_gets_the_state_but_no_old_event(link, observer, broker):
    link.publish(GRANT, "alice")
    eventually(lambda: users(observer))
    with Observer(broker) as late:
        late.say("test/end", "end")
        eventually(lambda: late.texts("end"))
    retained = {message.topic for message in late.messages if message.retain}
    assert retained == {CONFIG, "lipgate/front/state", "lipgate/front/availability"}


def test_all_is_said_again_when_home_assistant_restarts(link, observer):
    observer.say("homeassistant/status", "offline")
    observer.say("homeassistant/status", "online")
    eventually(lambda: observer.texts("availability") == ["online", "online"])
    assert (len(observer.texts("config")), len(observer.texts("state"))) == (2, 2)


def test_the_door_listens_to_nothing_but_that(observer, connect, broker):
    for topic in "lipgate/front/set", "lipgate/front/state", "homeassistant/status":
        observer.say(topic, "UNLOCK", retain=True)
    link = connect()
    eventually(lambda: not link.fault)
    assert re.findall(r": lipgate-front \d (\S+)", broker.log()) == ["homeassistant/status"]
    observer.await_availability("online")
    assert json.loads(observer.texts("state")[-1])["lock"] == "OFF"


def test_a_flood_or_a_huge_message_does_not_hold_up_events(link, observer, broker):
    observer.say("homeassistant/status", bytes(5_000_000))
    for _ in range(50):
        observer.say("homeassistant/status", "online")
    link.publish(GRANT, "alice")
    assert eventually(lambda: users(observer)) == ["alice"]
    assert len(observer.texts("config")) < 50
    assert "Dropping too large outgoing PUBLISH for lipgate-front" in broker.log()


def test_a_clean_stop_sends_what_is_left_and_goes_offline(link, observer):
    link.publish(GRANT, "alice")
    link.report(replace(AT_REST, inputs=Inputs(door_contact=True)))
    link.close()
    observer.await_availability("offline")
    assert (users(observer), observer.objects("state")[-1]["door"]) == (["alice"], "ON")


def test_the_will_speaks_for_a_killed_door(observer, broker):
    program = f"""
from device.integrations.mqtt import DoorStatus, MqttLink, MqttSettings
MqttLink(MqttSettings({HOST!r}, "front", {broker.port}, tls=False)).report(DoorStatus())
input()"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as door:
        observer.await_availability("online")
        door.kill()
    observer.await_availability("offline")
    with Observer(broker) as late:
        late.await_availability("offline")


def test_an_absent_broker_is_logged_once_and_gets_no_stale_event(broker, connect, caplog, clock):
    link = connect()
    link.publish(GRANT, "stale")
    await_fault(link, "Connection refused")
    clock.now += mqtt.EVENT_SECONDS
    assert [r.levelno for r in caplog.records if str(broker.port) in r.message] == [logging.WARNING]
    broker.start()
    eventually(lambda: not link.fault)
    assert "lipgate/front/access" not in broker.log()


def test_a_restarted_broker_is_told_the_present_state(link, broker):
    broker.kill()
    eventually(lambda: link.fault)
    link.report(replace(AT_REST, unlocked=True))
    link.report(replace(AT_REST, inputs=Inputs(tamper=True)))
    broker.start()
    with Observer(broker) as observer:
        observer.await_availability("online")
        link.publish(GRANT, "alice")
        assert eventually(lambda: users(observer)) == ["alice"]
    assert len(observer.texts("config")) == 1
    assert [(s["lock"], s["tamper"]) for s in observer.objects("state")] == [("OFF", "ON")]


def test_a_stalled_broker_costs_bounded_memory(link, observer, broker):
    count = 40 * MAX_EVENTS
    with broker.stalled():
        tracemalloc.start()
        for number in range(count):
            link.publish(GRANT, str(number))
            link.report(replace(AT_REST, faults={str(number): ""}))
            if number == MAX_UNACKNOWLEDGED:  # let the link hand the broker all that it may
                eventually(lambda: len(link._events) <= 1 or link._state_sent.faults)
        held, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert held < 500_000  # all of them would take 4 MB
    eventually(lambda: str(count - 1) in users(observer))
    assert len(users(observer)) <= MAX_EVENTS + MAX_UNACKNOWLEDGED
    assert observer.objects("state")[-1]["faults"] == [str(count - 1)]


def test_a_stalled_broker_is_noticed_and_does_not_keep_the_door_from_stopping(
    observer, connect, broker
):
    link = connect(keepalive_seconds=1)
    eventually(lambda: not link.fault)
    with broker.stalled():
        await_fault(link, "Keep alive timeout")
    eventually(lambda: not link.fault)
    observer.await_availability("online")
    with broker.stalled():
        link.publish(GRANT, "alice")
        link.close()
    observer.await_availability("offline")


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_retrying_leaks_no_descriptors(broker, connect, monkeypatch):
    monkeypatch.setattr(supervisor, "LAST_RETRY_SECONDS", 0.001)
    broker.start("allow_anonymous false")
    before = len(list(Path("/proc/self/fd").iterdir()))
    connect()
    eventually(lambda: broker.log().count("New connection") >= 20)
    assert len(list(Path("/proc/self/fd").iterdir())) <= before + 4


def test_tls_with_a_password_that_is_mended_while_the_door_runs(broker, connect, tmp_path):
    authority = Authority(tmp_path / "ca.crt")
    broker.start(*authority.broker_options(), broker.accounts("door", "pä:ss word"))
    credentials = secret(tmp_path / "credentials", "door:guess\n")
    link = connect(tls=True, ca_file=authority.path, credentials_file=credentials)
    await_fault(link, "connection refused: Not authorized")
    secret(credentials, "door:pä:ss word\n")
    with Observer(broker) as observer:
        observer.await_availability("online")


@pytest.mark.parametrize(
    ("certificate", "trusted", "cause"),
    [
        ({}, "other.crt", "unable to get local issuer"),
        ({}, None, "unable to get local issuer"),
        ({"name": x509.DNSName("elsewhere.invalid")}, "ca.crt", "mismatch"),
        ({"days_left": -1}, "ca.crt", "expired"),
    ],
    ids=["other authority", "system's authorities", "other name", "expired"],
)
def test_an_unverified_broker_is_told_nothing(
    broker, connect, tmp_path, certificate, trusted, cause
):
    Authority(tmp_path / "other.crt")
    options = Authority(tmp_path / "ca.crt").broker_options(**certificate)
    broker.start(*options, "allow_anonymous true")
    await_fault(connect(tls=True, ca_file=trusted and tmp_path / trusted), cause)
    assert "lipgate-front" not in broker.log()


def test_tls_never_falls_back_to_plain_text(observer, connect, broker):
    link = connect(tls=True)
    eventually(lambda: "not connected yet" not in link.fault)
    assert "lipgate-front" not in broker.log()


def test_a_topic_that_the_broker_forbids_is_named(broker, connect, tmp_path):
    rules = secret(tmp_path / "acl", "topic write lipgate/front/#\n")
    broker.start("allow_anonymous true", f"acl_file {rules}")
    await_fault(connect(), f"{CONFIG} refused: Not authorized")
