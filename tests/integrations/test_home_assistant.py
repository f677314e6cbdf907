import json

from hypothesis import given
from hypothesis import strategies as st

from device.access.events import Event, Kind
from device.integrations.home_assistant import ACCESS_EVENTS, Device, DoorState

DEVICE = Device("front", "homeassistant")
WIRED = DoorState(unlocked=False, open=True, tamper=False, faults=())


def test_one_device_with_five_entities_that_take_no_commands():
    discovery, state, online = DEVICE.introduction(WIRED)
    config = json.loads(discovery.payload)
    entities = config["components"]
    assert {key: (e["platform"], e.get("device_class")) for key, e in entities.items()} == {
        "lock": ("binary_sensor", "lock"),
        "door": ("binary_sensor", "door"),
        "tamper": ("binary_sensor", "tamper"),
        "fault": ("binary_sensor", "problem"),
        "access": ("event", None),
    }
    assert config["device"]["identifiers"] == ["lipgate-front"]
    assert config["origin"]["name"]
    assert config["availability_topic"] == online.topic == DEVICE.will.topic
    assert len({entity["unique_id"] for entity in entities.values()}) == 5
    assert "command" not in discovery.payload
    for key in WIRED.sensors():
        assert entities[key]["state_topic"] == state.topic
        assert entities[key]["value_template"] == f"{{{{ value_json.{key} }}}}"
        assert json.loads(state.payload)[key] == ("ON" if key == "door" else "OFF")


def test_what_the_door_cannot_know_is_removed():
    discovery, state, _ = DEVICE.introduction(DoorState(None, None, tamper=True, faults=()))
    entities = json.loads(discovery.payload)["components"]
    assert entities["lock"] == entities["door"] == {"platform": "binary_sensor"}
    assert json.loads(state.payload) == {"tamper": "ON", "fault": "OFF", "faults": []}


@given(st.sampled_from(ACCESS_EVENTS), st.text() | st.just('a/#+ "{{ 1 }}"\n'))
def test_a_name_stays_text_and_is_a_user_only_in_a_grant(kind, name):
    entity = json.loads(DEVICE.introduction(WIRED)[0].payload)["components"]["access"]
    topic, payload, retain = DEVICE.access(Event(kind, "3f9a"), name)
    event = json.loads(payload)
    assert (topic, retain) == (entity["state_topic"], False)
    assert event["event_type"] in entity["event_types"]
    assert (event["user"], event["face"]) == ((name, None) if kind is Kind.GRANT else (None, name))
