import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.door import Inputs
from device.access.events import Event, Kind
from device.access.roster import DoorMode
from device.access.status import DoorStatus
from device.integrations.home_assistant import ACCESS_EVENTS, Device, DoorState

DEVICE = Device("front", "homeassistant")
WIRED = DoorState.of(DoorStatus(inputs=Inputs(door_contact=True, tamper=False)))


def test_one_device_with_entities_that_take_no_commands():
    discovery, state, online = DEVICE.introduction(WIRED)
    config = json.loads(discovery.payload)
    entities = config["components"]
    assert {key: (e["platform"], e.get("device_class")) for key, e in entities.items()} == {
        "lock": ("binary_sensor", "lock"),
        "door": ("binary_sensor", "door"),
        "tamper": ("binary_sensor", "tamper"),
        "fault": ("binary_sensor", "problem"),
        "alarm": ("binary_sensor", "safety"),
        "hold": ("binary_sensor", None),
        "lockdown": ("binary_sensor", None),
        "card_needed": ("binary_sensor", None),
        "wait": ("binary_sensor", None),
        "access": ("event", None),
    }
    assert config["device"]["identifiers"] == ["lipgate-front"]
    assert config["origin"]["name"]
    assert config["availability_topic"] == online.topic == DEVICE.will.topic
    assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
    assert "command" not in discovery.payload
    for key in WIRED.sensors():
        assert entities[key]["state_topic"] == state.topic
        assert entities[key]["value_template"] == f"{{{{ value_json.{key} }}}}"
        assert json.loads(state.payload)[key] == ("ON" if key == "door" else "OFF")


def test_what_the_door_cannot_know_is_removed():
    discovery, state, _ = DEVICE.introduction(
        DoorState.of(DoorStatus(None, inputs=Inputs(tamper=True)))
    )
    entities = json.loads(discovery.payload)["components"]
    for key in "lock", "door", "alarm", "hold":
        assert entities[key] == {"platform": "binary_sensor"}
        assert key not in json.loads(state.payload)
    assert json.loads(state.payload)["tamper"] == "ON"


@pytest.mark.parametrize(
    ("change", "sensor"),
    [
        ({"held_open": "open hours"}, "hold"),
        ({"lockdown": True}, "lockdown"),
        ({"mode": DoorMode.CARD_AND_LIPS}, "card_needed"),
        ({"waits": {"3f9a": 12.0}}, "wait"),
        ({"alarm": "forced"}, "alarm"),
    ],
)
def test_each_state_has_its_own_sensor(change, sensor):
    state = DoorState.of(DoorStatus(inputs=Inputs(door_contact=False), **change))
    assert [key for key, on in state.sensors().items() if on] == [sensor]


@given(st.sampled_from(ACCESS_EVENTS), st.text() | st.just('a/#+ "{{ 1 }}"\n'))
def test_a_name_stays_text_and_is_a_user_only_in_a_grant(kind, name):
    entity = json.loads(DEVICE.introduction(WIRED)[0].payload)["components"]["access"]
    topic, payload, retain = DEVICE.access(Event(kind, "3f9a"), name)
    event = json.loads(payload)
    assert (topic, retain) == (entity["state_topic"], False)
    assert event["event_type"] in entity["event_types"]
    assert (event["user"], event["face"]) == ((name, None) if kind is Kind.GRANT else (None, name))
