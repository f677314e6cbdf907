import re
import tomllib
from contextlib import suppress
from dataclasses import fields
from importlib.resources import files

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.config import Config, StickSettings, load_config
from device.formats.settings import ConfigError, parse

DEFAULT_FILE = files("device") / "default.toml"
DEFAULTS = tomllib.loads(DEFAULT_FILE.read_text())


def load(tmp_path, content):
    path = tmp_path / "door.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(path)


def test_the_shipped_file_states_every_default_and_has_a_lamp():
    config = Config()
    assert load_config(DEFAULT_FILE) == config
    assert config.fitted_lamp is not None
    sections = {part.name: getattr(config, part.name) for part in fields(config)}
    keys = {name: {key.name for key in fields(part)} for name, part in sections.items() if part}
    assert {name: set(table) for name, table in DEFAULTS.items()} == keys


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[door]\nunlock_second = 3", "'door.unlock_second'; did you mean door.unlock_seconds?"),
        ("[dor]", "unknown key 'dor'"),
        ("relay = 17", "unknown key 'relay'"),
        ("door = 5", "door must be a section"),
        ("[door]\nunlock_seconds = 61", "door.unlock_seconds must be from 1 to 60, not 61"),
        ("[door]\nunlock_seconds = nan", "door.unlock_seconds must be from 1 to 60, not nan"),
        ("[door]\nunlock_seconds = true", "door.unlock_seconds must be a number"),
        ("[door]\nunlock_seconds = '5'", "door.unlock_seconds must be a number"),
        ("[camera]\nrotation = 45", "camera.rotation must be one of 0, 90, 180, 270"),
        ("[camera]\nrotation = false", "camera.rotation must be one of"),
        ("[camera]\nkind = 'webcam'", "[camera] kind = 'webcam' needs a device"),
        ("[camera]\nkind = 'clips'\ndevice = 'in'", "would let a file open a real door"),
        ("[pins]\nlight = 17", "GPIO 17 is used twice, for relay and light"),
        ("[pins]\nrelay = false", "pins.relay must be a whole number"),
        ("[pins]\nrelay = 4", "relay = 4 is pulled high at power-up"),
        ("[pins]\nrelay = 14", "relay = 14 is the serial port"),
        ("[pins]\nbuzzer = 40", "pins.buzzer must be from 4 to 27"),
        ("[pins]\nrelay_active_high = false", "active-low board"),
        ("[pins]\nfactory = 'native'", "pins.factory must be one of 'lgpio', 'mock'"),
        ("[stick]\nport = 'front'", "[stick] port must be a USB port"),
        ("[mqtt]\ndoor = 'front'", "mqtt.host is missing"),
        ("[osdp]\nport = 'p'\nkey_file = 'k'\nfacility = 1", "wire the button to the panel"),
        ("[door]\nheld_seconds = 3,5", "line 2"),
        ("[door]".encode("utf-16"), "must be saved as UTF-8"),
        pytest.param("#" * 70_000, "over 64 kB", id="huge"),
        pytest.param("a = " + "[" * 5000, "recursion", id="nested"),
    ],
)
def test_a_mistake_is_named_in_one_line(tmp_path, content, message):
    with pytest.raises(ConfigError, match=re.escape(message)) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(str(tmp_path)) and "\n" not in str(caught.value)


def test_a_file_from_notepad_reads_the_same(tmp_path):
    assert load(tmp_path, "\ufeff" + DEFAULT_FILE.read_text().replace("\n", "\r\n")) == Config()


def test_false_unwires_a_pin_and_paths_start_at_the_file(tmp_path):
    config = load(tmp_path, "[pins]\nlamp = false\nlight = 18\n[paths]\nstate = 'here'")
    assert (config.fitted_lamp, config.pins.light) == (None, 18)
    assert config.paths.state == tmp_path / "here"


@given(
    st.sampled_from([(name, key) for name, table in DEFAULTS.items() for key in table]),
    st.one_of(st.booleans(), st.integers(), st.floats(), st.text(), st.lists(st.integers())),
)
def test_any_value_is_taken_or_refused_by_name(place, value):
    section, key = place
    with suppress(ConfigError):
        config = parse(Config, {section: {key: value}}, DEFAULT_FILE.parent)
        taken = getattr(getattr(config, section), key)
        assert taken in (value, None) or taken == DEFAULT_FILE.parent / value


def test_a_stick_counts_only_in_its_own_port():
    bus = "/devices/platform/scb/usb1/1-1"
    stick = StickSettings("1-1.3")
    assert stick.takes(f"{bus}/1-1.3/1-1.3:1.0/host0/target0:0:0/0:0:0:0/block/sda/sda1")
    assert not stick.takes(f"{bus}/1-1.4/1-1.4:1.0/host0/block/sda")
    assert not stick.takes(f"{bus}/1-1.3/1-1.3.1/1-1.3.1:1.0/host0/block/sda")
    assert not StickSettings().takes(f"{bus}/1-1.3/1-1.3:1.0/host0/block/sda")
