import sys
from pathlib import Path

import pytest

from device.formats.settings import ConfigError, parse
from device.integrations.settings import MqttSettings, OsdpSettings
from tests.integrations.panel import KEY
from tests.integrations.support import secret

MQTT = {"host": "broker.example", "door": "front"}
OSDP = {"port": "/dev/ttyUSB0", "key_file": "osdp.key", "facility": 42}


def mqtt(**keys):
    return parse(MqttSettings, MQTT | keys, Path(), "mqtt")


def osdp(**keys):
    return parse(OsdpSettings, OSDP | keys, Path(), "osdp")


def test_tls_is_on_and_verified_unless_switched_off():
    assert mqtt().tls_context().check_hostname
    assert mqtt(tls=False).tls_context() is None


@pytest.mark.parametrize("host", ["homeassistant.local", "192.0.2.7", "2001:db8::7", "::1"])
def test_hosts(host):
    assert mqtt(host=host).host == host


@pytest.mark.parametrize(
    ("section", "keys", "words"),
    [
        (mqtt, {"host": "mqtts://broker.example"}, "host must be"),
        (mqtt, {"host": "broker.example:8883"}, "host must be"),
        (mqtt, {"host": ""}, "host must be"),
        (mqtt, {"door": "front/#"}, "door must be"),
        (mqtt, {"discovery_prefix": "+"}, "discovery_prefix must be"),
        (mqtt, {"tls": False, "ca_file": "ca.crt"}, "ca_file would be ignored"),
        (osdp, {"facility": 256}, "facility must be at most 255"),
        (osdp, {"address": 127}, "osdp.address"),
        (osdp, {"key_file": False}, "osdp.key_file"),
    ],
)
def test_a_bad_value_is_named(section, keys, words):
    with pytest.raises(ConfigError, match=words):
        section(**keys)


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n", "\n{} \n\n"])
def test_secrets_as_editors_save_them(tmp_path, saved):
    path = str(secret(tmp_path / "secret", saved.format(KEY.hex(" ").upper())))
    assert osdp(key_file=path).key() == KEY
    secret(tmp_path / "secret", saved.format("door:pä:ss word"))
    assert mqtt(credentials_file=path).credentials() == ("door", "pä:ss word")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "32 hexadecimal digits"),
        (KEY.hex()[:-1].encode(), "32 hexadecimal digits"),
        (b"0" * 32, "everyone knows"),
        (b"303132333435363738393a3b3c3d3e3f", "everyone knows"),
        (KEY.hex().encode("utf-16"), "UTF-8"),
        (KEY.hex().encode() * 100, "at most 1024 bytes"),
    ],
)
def test_a_bad_key_is_explained_and_never_shown(tmp_path, content, words):
    path = secret(tmp_path / "key", "")
    path.write_bytes(content)
    with pytest.raises(ConfigError, match=words) as error:
        osdp(key_file=str(path)).check()
    assert KEY.hex()[:8] not in str(error.value)


@pytest.mark.parametrize("text", ["", "hunter2", "door\nhunter2", "door:", "a:b\nc:hunter2"])
def test_bad_credentials_are_explained_and_never_shown(tmp_path, text):
    with pytest.raises(ConfigError, match=r"one line, USER:PASSWORD$"):
        mqtt(credentials_file=str(secret(tmp_path / "credentials", text))).check()


def test_a_secret_that_anyone_can_read_is_refused(tmp_path):
    path = secret(tmp_path / "key", KEY.hex())
    path.chmod(0o644)
    with pytest.raises(ConfigError, match="chmod"):
        osdp(key_file=str(path)).check()


def test_a_bad_authority_file_is_named(tmp_path):
    path = tmp_path / "ca.crt"
    with pytest.raises(ConfigError, match=r"cannot read .*ca\.crt"):
        mqtt(ca_file=str(path)).check()
    path.write_text("not a certificate")
    with pytest.raises(ConfigError, match=r"ca\.crt holds no certificate"):
        mqtt(ca_file=str(path)).check()


@pytest.mark.parametrize(("section", "module"), [(mqtt, "paho"), (osdp, "osdp")])
def test_a_missing_library_names_its_extra(monkeypatch, section, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"pip install '\.\[{section.__name__}\]'"):
        section().check()
