from binascii import crc_hqx
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from device.integrations.osdp_session import OsdpSession
from device.integrations.panel_signals import PanelSignals
from device.integrations.settings import OsdpSettings
from tests.integrations.panel import ADDRESS, KEY
from tests.integrations.support import secret

POLL, IDENTIFY, LED, BUZZER, NEW_KEY = 0x60, 0x61, 0x69, 0x6A, 0x75
NAK, IDENTITY = 0x41, 0x45


def packet(sequence, command, data):
    body = bytes([0x53, ADDRESS, 8 + len(data), 0, 4 | sequence, command]) + data
    return body + crc_hqx(body, 0x1D0F).to_bytes(2, "little")


PLAIN_TEXT = st.builds(
    lambda sequence, command: packet(sequence, *command),
    st.integers(0, 3),
    st.sampled_from(
        [
            (POLL, b""),
            (LED, bytes([0, 0, 2, 1, 0, 2, 2, 50, 0, 1, 1, 0, 2, 2])),
            (BUZZER, bytes([0, 2, 1, 1, 0])),
            (NEW_KEY, bytes([1, 16]) + KEY[::-1]),
        ]
    ),
)


def test_without_secure_channel_nothing_is_obeyed_and_no_card_is_sent(tmp_path):
    settings = OsdpSettings(tmp_path, secret(tmp_path / "key", KEY.hex()), 42, ADDRESS)

    @given(st.lists(PLAIN_TEXT | st.binary(max_size=40), min_size=1, max_size=20))
    def check(traffic):
        with closing(OsdpSession(settings)) as session:
            assert session.exchange(packet(0, IDENTIFY, b"\0"), False, 0)[5] == IDENTITY
            for heard in traffic:
                lost = []
                session.offer(b"\x95\x02\x69\x00", deadline=2, lost=lost.append)
                reply = session.exchange(heard, False, 0).lstrip(b"\xff")
                assert not reply or reply[5] == NAK
                assert (len(lost), session.signals) == (1, PanelSignals())
                assert session.fault
        assert settings.key() == KEY

    check()
