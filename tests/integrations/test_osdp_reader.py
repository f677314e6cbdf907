import random
from contextlib import closing, contextmanager
from dataclasses import replace

import osdp
import pytest
from osdp import LEDColor, commands

from device.integrations import osdp_session
from device.integrations.osdp_reader import CARD_SECONDS, OsdpReader
from device.integrations.panel_signals import PanelOutput
from device.integrations.settings import OsdpSettings
from tests.integrations.panel import ADDRESS, GREEN, KEY, Panel
from tests.integrations.support import HandClock, eventually, secret

OTHER_KEY = KEY[::-1]


class Reader(OsdpReader):
    """Its time passes only when a test says so. libosdp's own timers still follow the wall."""

    def __init__(self, settings):
        self._clock, self._exchanges = HandClock(), 0
        super().__init__(settings, now=self._clock)

    def _set_fault(self, cause):
        super()._set_fault(cause)
        self._exchanges += 1

    def pass_time(self, seconds):
        """Return once the reader has acted on the new time, and on all that came before."""
        self._clock.now += seconds
        wanted = self._exchanges + 2
        eventually(lambda: self._exchanges >= wanted)


@pytest.fixture
def settings(bus, tmp_path):
    return OsdpSettings(bus.path, secret(tmp_path / "key", KEY.hex()), facility=42, address=ADDRESS)


@contextmanager
def listening(settings):
    with closing(Reader(settings)) as reader:
        eventually(lambda: "no panel is polling" in reader.fault)
        yield reader


@contextmanager
def connected(reader, bus, key=KEY):
    with Panel(bus, key) as panel:
        eventually(lambda: panel.secure() and panel.reports and not reader.fault)
        yield panel


@pytest.fixture
def reader(settings):
    with listening(settings) as reader:
        yield reader


@pytest.fixture
def panel(reader, bus):
    with connected(reader, bus) as panel:
        yield panel


def present(reader, card):
    """The reasons for which it is lost, as they come."""
    lost = []
    reader.present(card, lost.append)
    return lost


def assert_next_card_is_the_only_one(reader, panel):
    """Cards go in order, so any older one would have come first."""
    lost = present(reader, 999)
    eventually(lambda: panel.cards)
    assert panel.command(GREEN)
    assert (panel.numbers(), lost) == ([(42, 999)], [])


def test_cards_reach_the_panel_once_each_and_encrypted(reader, panel, bus):
    lost = [present(reader, card) for card in (1234, 1234, 65535)]
    eventually(lambda: len(panel.cards) == 3)
    bus.await_commands(2)
    reader.pass_time(CARD_SECONDS)
    bus.await_commands(2)
    assert panel.numbers() == [(42, 1234), (42, 1234), (42, 65535)]
    assert lost == [[], [], []]
    assert int(panel.cards[0].ljust(32, "0"), 2).to_bytes(4) not in bus.overheard


def test_a_longer_format(settings, bus):
    with listening(replace(settings, card_bits=37)) as reader, connected(reader, bus) as panel:
        present(reader, 500_000)
        assert eventually(lambda: panel.cards)[0][1:-1] == f"{42:016b}{500_000:019b}"


def test_a_user_with_no_card_or_too_long_a_one_sends_nothing(reader, panel):
    assert present(reader, None) == ["this user has no card number"]
    assert present(reader, 65536 + 7) == ["card 65543 does not fit the 26-bit format"]
    assert_next_card_is_the_only_one(reader, panel)


@pytest.mark.parametrize("key", [OTHER_KEY, None], ids=["wrong key", "no key"])
def test_a_panel_without_the_key_gets_nothing_and_sets_nothing(reader, bus, key):
    with Panel(bus, key) as panel:
        eventually(lambda: reader.pass_time(1) or "give both the same key" in reader.fault)
        assert present(reader, 1234) == ["the panel is not connected"]
        panel.library.submit_command(ADDRESS, GREEN)
        reader.pass_time(CARD_SECONDS)
        assert (panel.cards, panel.reports, reader.signal()) == ([], [], PanelOutput())
    with connected(reader, bus) as panel:
        assert_next_card_is_the_only_one(reader, panel)


def test_a_card_expires_while_the_same_session_is_interrupted(reader, panel, bus):
    bus.mute = True
    bus.await_commands(1)
    bus.await_silence()
    reader.pass_time(0)
    lost = present(reader, 1234)
    reader.pass_time(CARD_SECONDS - 0.01)
    assert not lost
    reader.pass_time(0.01)
    assert lost == ["the panel did not take the card in time"]
    bus.mute = False
    assert panel.command(GREEN)
    assert_next_card_is_the_only_one(reader, panel)


def test_a_card_whose_reply_was_lost_is_not_repeated_later(reader, panel, bus):
    assert panel.command(GREEN)
    bus.cut_after = lambda reply: b"\x02\x18\x50" in reply  # an encrypted osdp_RAW
    lost = present(reader, 1234)
    eventually(lambda: bus.deaf)
    reader.pass_time(CARD_SECONDS)
    assert lost == ["the panel did not take the card in time"]
    bus.cut_after = lambda reply: False
    bus.deaf = bus.mute = False
    eventually(lambda: panel.cards or len(panel.reports) > 1)  # a new session reports afresh
    eventually(lambda: not reader.fault)
    assert_next_card_is_the_only_one(reader, panel)


def test_a_panel_that_restarts_at_once_does_not_get_the_waiting_card(reader, bus):
    with connected(reader, bus):
        pass
    bus.await_silence()
    reader.pass_time(0)
    lost = present(reader, 1234)
    with Panel(bus) as panel:
        eventually(lambda: panel.reports and not reader.fault)
        assert len(lost) == 1
        assert_next_card_is_the_only_one(reader, panel)


def test_a_panel_that_goes_away_and_returns(reader, bus):
    with connected(reader, bus) as panel:
        assert panel.command(GREEN)
    bus.await_silence()
    reader.pass_time(0)
    before_it_is_missed = present(reader, 1)
    reader.pass_time(CARD_SECONDS)
    assert f"no panel is polling address {ADDRESS}" in eventually(lambda: reader.fault)
    assert before_it_is_missed == ["the panel did not take the card in time"]
    assert present(reader, 2) == ["the panel is not connected"]
    with connected(reader, bus) as panel:
        assert reader.signal() == PanelOutput()
        assert_next_card_is_the_only_one(reader, panel)


def test_an_adapter_that_is_unplugged_and_plugged_in_again(reader, bus):
    with connected(reader, bus):
        pass
    lost = present(reader, 1)
    bus.unplug()
    eventually(lambda: "No such file" in (reader.fault or ""))
    bus.plug()
    eventually(lambda: "no panel is polling" in reader.fault)
    with connected(reader, bus) as panel:
        assert len(lost) == 1
        assert_next_card_is_the_only_one(reader, panel)


def test_noise_on_the_bus(reader, bus):
    bus.write(random.Random(0).randbytes(3000))
    bus.await_silence()
    reader.pass_time(0)
    with connected(reader, bus) as panel:
        assert_next_card_is_the_only_one(reader, panel)


def test_a_bus_shared_with_many_other_readers(reader, bus):
    packets = [bytes([0x53, address, 7, 0, 0, 0x60]) for address in range(10, 110)]
    bus.neighbours = b"".join(packet + bytes([-sum(packet) % 256]) for packet in packets)
    with connected(reader, bus) as panel:
        assert_next_card_is_the_only_one(reader, panel)


def test_the_panel_drives_the_light(reader, panel):
    def temporary(**fields):
        return commands.LED(temporary=commands.TemporaryLEDParams(**fields))

    assert panel.command(GREEN)
    eventually(lambda: reader.signal().green)
    assert panel.command(temporary(on_color=LEDColor.Red, on_count=1, timer_count=6000))
    eventually(lambda: not reader.signal().green)
    assert panel.command(temporary(control_code=osdp.TemporaryLEDControlCode.Cancel))
    eventually(lambda: reader.signal().green)
    assert panel.command(temporary(on_color=LEDColor.Amber, on_count=1, timer_count=15))
    eventually(lambda: not reader.signal().green)
    reader.pass_time(1.4)
    assert not reader.signal().green
    reader.pass_time(0.2)
    assert reader.signal().green


def test_the_panel_drives_the_buzzer(reader, panel):
    assert panel.command(commands.Buzzer(on_count=1, rep_count=0))  # for ever
    eventually(lambda: reader.signal().buzzer)
    assert panel.command(commands.Buzzer(control_code=osdp.BuzzerControlCode.Off))
    eventually(lambda: not reader.signal().buzzer)
    assert panel.command(commands.Buzzer(on_count=5, rep_count=3))
    eventually(lambda: reader.signal().buzzer)
    reader.pass_time(1.4)
    assert reader.signal().buzzer
    reader.pass_time(0.2)
    assert not reader.signal().buzzer


def test_tamper_is_reported_and_can_be_asked_for(reader, panel):
    reader.tamper = True
    eventually(lambda: len(panel.reports) == 2)
    assert panel.command(commands.Status(type=osdp.StatusReportType.Local))
    reader.tamper = False
    eventually(lambda: len(panel.reports) == 4)
    assert panel.reports == [(0, 0), (1, 0), (1, 0), (0, 0)]


@pytest.mark.parametrize(
    "command",
    [
        commands.Output(control_code=osdp.OutputControlCode.PermanentOn),
        commands.Comset(address=9, baud_rate=115200),
        commands.Manufacturer(vendor_code=1, data=b"x"),
    ],
    ids=lambda command: type(command).__name__,
)
def test_other_commands_are_refused(reader, panel, command):
    assert not panel.command(command)
    assert_next_card_is_the_only_one(reader, panel)


def test_a_new_key_from_the_panel_survives_a_restart(settings, bus):
    with listening(settings) as reader, connected(reader, bus) as panel:
        assert panel.command(commands.Keyset(data=OTHER_KEY))
    assert settings.key() == OTHER_KEY
    with listening(settings) as reader, connected(reader, bus, OTHER_KEY) as panel:
        assert_next_card_is_the_only_one(reader, panel)


def test_a_new_key_that_cannot_be_saved_is_refused(settings, reader, panel, monkeypatch):
    def full_disk(path, content):
        raise OSError("No space left on device")

    monkeypatch.setattr(osdp_session, "write_private", full_disk)
    assert not panel.command(commands.Keyset(data=OTHER_KEY))
    assert settings.key() == KEY
    eventually(lambda: panel.secure() and not reader.fault)
    assert_next_card_is_the_only_one(reader, panel)


def test_a_missing_key_is_a_fault_until_it_is_there(settings):
    settings.key_file.unlink()
    with closing(OsdpReader(settings)) as reader:
        eventually(lambda: f"cannot read {settings.key_file}" in reader.fault)
        secret(settings.key_file, KEY.hex())
        eventually(lambda: "no panel is polling" in reader.fault)
