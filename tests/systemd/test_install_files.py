"""Hold the installer's files and hardware.md to the code."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner
from gpiozero.pins.mock import MockFactory

from device.access.signals import Signal
from device.config import Config
from device.daemon import lipgated
from tests.hil.rig import CHECKOUT

SYSTEMD = CHECKOUT / "systemd"
UNITS = sorted([*SYSTEMD.glob("*.service"), *SYSTEMD.glob("*.path")])
DISTRIBUTIONS = {
    "ai_edge_litert": "ai-edge-litert",
    "cv2": "opencv-python-headless",
    "OpenSSL": "pyOpenSSL",
    "osdp": "libosdp",
    "paho": "paho-mqtt",
    "serial": "pyserial",
    "zoneinfo": "tzdata",
}
FROM_APT = {"numpy", "picamera2", "libcamera", "lgpio"}
FOR_CLIPS_ONLY = {"av"}
FOR_THE_INSTALLER = {"flatbuffers"}  # it converts the face network


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def test_the_pin_table_is_the_default_configuration():
    rows = re.findall(
        r"^\| `(\w+)` \| (\d+) \| (\d+) \|", (CHECKOUT / "hardware.md").read_text(), re.M
    )
    assert {name: int(gpio) for name, gpio, _ in rows} == Config().pins.wired
    header = MockFactory().board_info.headers["J8"].pins
    assert all(header[int(position)].name == f"GPIO{gpio}" for _, gpio, position in rows)


def test_the_manual_draws_every_signal():
    manual = (CHECKOUT / "docs/door.md").read_text()
    for signal in set(Signal) - {Signal.IDLE}:
        once, _, repeated = signal.sound.partition("|")
        assert f"`{once.strip('.') or repeated.strip('.')}`" in manual, signal


def test_the_door_installs_what_it_imports_and_no_more():
    imported = set()
    for path in (CHECKOUT / "device").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or alias.name for alias in node.names]
                imported |= {name.partition(".")[0] for name in names}
    outside = {DISTRIBUTIONS.get(name, name) for name in imported} - sys.stdlib_module_names
    lines = re.findall(r"^\w.*", (SYSTEMD / "requirements.txt").read_text(), re.M)
    names = {re.split("[<>=]", line)[0] for line in lines}
    assert names - FOR_THE_INSTALLER == outside - FROM_APT - FOR_CLIPS_ONLY - {"device"}
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = {*project["dependencies"], *(line for extra in extras.values() for line in extra)}
    assert set(lines) <= {line.partition(";")[0].strip() for line in declared}


def test_the_units_call_commands_that_exist():
    text = "".join(path.read_text() for path in [*UNITS, SYSTEMD / "70-lipgate.rules"])
    called = set(re.findall(r"bin/lipgated ([\w-]+)", text))
    assert called == {"lock", "stick", "stick-done", "stick-wanted"} <= set(lipgated.commands)
    assert f"PathChanged={Config().paths.laptop_time}\n" in text


@needs("systemd-analyze")
def test_systemd_accepts_the_units(tmp_path):
    for unit in UNITS:
        text = re.sub(r"/opt/\S+/lipgated|/usr/sbin/hwclock", "/bin/true", unit.read_text())
        (tmp_path / unit.name).write_text(text)
    command = ["systemd-analyze", "verify", "--man=no", *tmp_path.iterdir()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert [line for line in result.stderr.splitlines() if "lipgate" in line] == []


@needs("systemd-analyze")
def test_the_service_stays_hardened():
    command = ["systemd-analyze", "security", "--offline=true", "--threshold=25"]
    subprocess.run([*command, SYSTEMD / "lipgated.service"], check=True, capture_output=True)


@needs("shellcheck")
def test_the_scripts_are_clean():
    scripts = [*SYSTEMD.glob("*.sh"), SYSTEMD / "lipgated", *CHECKOUT.glob("tests/*/*.sh")]
    subprocess.run(["shellcheck", *scripts], check=True)


@pytest.mark.parametrize(
    ("config", "wanted", "unwanted"),
    [
        ("", ["dtoverlay=pwm,pin=18,func=2", "dtoverlay=dwc2,dr_mode=peripheral"], ["vchg"]),
        (
            "[pins]\nlamp = 12\n[clock]\nrechargeable = true\n[usb]\ncable = false",
            ["dtoverlay=pwm,pin=12,func=4", "[pi5]\ndtparam=rtc_bbat_vchg=3000000"],
            ["dwc2"],
        ),
        ("[pins]\nlamp = 21", ["dtparam=strict_gpiod"], ["dtoverlay=pwm"]),
    ],
)
def test_the_boot_settings_follow_the_configuration(tmp_path, config, wanted, unwanted):
    (tmp_path / "door.toml").write_text(config)
    needs = CliRunner().invoke(lipgated, ["--config", str(tmp_path / "door.toml"), "needs"]).output
    (tmp_path / "config.txt").write_text("include lipgate.txt\n")
    script = (SYSTEMD / "install.sh").read_text().replace("/boot/firmware", str(tmp_path))
    only_boot = 'put() { echo "$2"; }; systemctl() { :; }; needs=$1; configure_boot'
    command = ["bash", "-c", script.replace('main "$@"', only_boot), "install.sh", needs]
    written = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert all(f"\n{lines}\n" in written for lines in wanted)
    assert not any(word in written for word in unwanted)
