"""Orders, cards and the live picture: what only a live link can ask of a door."""

import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from device.access.credentials import Card
from device.access.events import Kind
from device.access.orders import Action, Order, OrderError
from device.link import courier, messages
from device.link.door import Glimpse
from device.link.envelope import Purpose, seal
from device.link.errors import LinkError
from device.link.keys import PrivateKey
from device.link.messages import CameraUse, Op, SignedOrder, Status, dump
from device.link.request_handler import RequestHandler
from device.link.session import AIMING_TIMEOUT, CHALLENGE_TIMEOUT, Session
from device.vision.phase import Phase
from enroll_tool.admin import doors
from enroll_tool.admin.connect import connect

UNLOCK = Order(Action.UNLOCK)


class Talk:
    """A session with the site, on a clock of its own."""

    def __init__(self, handler, key):
        self.now, self._key, self._door = 0.0, key, handler.store.trust.key.public
        self.handle = Session(handler, lambda key: True, lambda: self.now).handle

    def signed(self, id=b"1", key=None):
        content = messages.ORDER.dump(SignedOrder(UNLOCK, self.handle(Op.CHALLENGE, b""), id))
        return seal(Purpose.ORDER, content, key or self._key, self._door)


@pytest.fixture
def talk(laptop, front):
    handler = RequestHandler(front.store, front)
    return lambda: Talk(handler, laptop.site.index.key)


def test_each_command_gives_its_order_and_the_log_says_who(laptop, front):
    laptop.env["LIPGATE_ADMIN"] = "Grace"
    end = int(time.time()) // 60 * 60 + 3600
    until = time.strftime("%H:%M", time.gmtime(end))
    for command in "unlock", f"hold --until {until}", "lock", "clear", "lockdown":
        laptop("doors", *command.split(), "front", *front.port)
    assert "it was in lockdown" in laptop("doors")
    assert "front: out of lockdown" in laptop("doors", "lockdown", "--end", *front.port)
    actions = "unlock", "hold", "lock", "clear", "lockdown", "end-lockdown"
    assert [order.action for order in front.orders] == list(actions)
    assert front.orders[1].until == end
    logged = laptop("log", "--event", "admin", "--door", "front")
    assert all(f"front  admin  {action} by Grace" in logged for action in actions)


def test_a_refused_order_is_reported_and_logged_at_both_ends(laptop, front):
    def refuse(order):
        raise OrderError("the door is in lockdown")

    front.obey = refuse
    assert "in lockdown" in laptop("doors", "unlock", "front", *front.port, status=2)
    assert front.logged(Kind.REFUSE) == ["the door is in lockdown"]
    assert "not confirmed: the door is in lockdown" in laptop("log", "--event", "admin")


def test_an_order_counts_once_in_its_own_session_and_at_once(talk, front):
    first, other = talk(), talk()
    first.handle(Op.ORDER, used := first.signed())
    late = first.signed(b"2")
    first.now += CHALLENGE_TIMEOUT + 1
    other.handle(Op.CHALLENGE, b"")
    for session, envelope in (
        (first, late),
        (first, used),
        (other, used),
        (other, first.signed(b"3")),
    ):
        with pytest.raises(LinkError, match="not fresh"):
            session.handle(Op.ORDER, envelope)
    with pytest.raises(LinkError, match="not signed with the paired key"):
        first.handle(Op.ORDER, first.signed(b"4", PrivateKey()))
    assert front.orders == [UNLOCK]


def test_an_order_that_is_sent_again_after_a_lost_reply_is_obeyed_once(talk, front):
    for session in talk(), talk():
        session.handle(Op.ORDER, session.signed(b"same"))
    assert front.orders == [UNLOCK]


def test_a_stick_carries_no_order(talk, front, stick):
    envelope = talk().signed()
    for op in Op.CHALLENGE, Op.ORDER, Op.RECORD, Op.CARD, Op.CLOCK, Op.ROSTER:
        with pytest.raises(LinkError, match="cannot come by stick"):
            courier._ask(front.settings, Status, op, envelope)
    courier.files.Stick(stick).write_roster(front.store.trust.key.public, [envelope])
    with pytest.raises(LinkError, match="no roster"):
        front.insert(stick)
    assert front.orders == []


@pytest.mark.parametrize(
    ("now", "text", "expected"),
    [
        ("01 18:00", "22:00", "01 22:00"),
        ("01 22:30", "2:00", "02 02:00"),
        ("01 09:00", "24:00", "02 00:00"),
        ("01 18:00", "2031-05-02 09:00", "02 09:00"),
        ("01 22:05", "22:00", "has passed"),
        ("01 09:00", "5:00", "has passed"),
        ("01 18:00", "2031-05-03 09:00", "at most 24 hours"),
        ("01 18:00", "2031-05-02", "time of day"),
    ],
)
def test_a_hold_never_runs_a_day_longer_than_was_meant(laptop, now, text, expected):
    def unix(moment):
        return datetime.fromisoformat(f"2031-05-{moment}").replace(tzinfo=zone).timestamp()

    site, zone = laptop.site, ZoneInfo("Asia/Tokyo")
    site.index.time_zone = zone.key
    if expected[0].isdigit():
        assert doors.hold_end(site, text, unix(now)) == unix(expected)
    else:
        with pytest.raises(OrderError, match=expected):
            doors.hold_end(site, text, unix(now))


def test_a_doors_mode_reaches_it_and_outlasts_new_hardware(laptop, front, new_door):
    laptop.add("ada")
    mode = "--mode", "card-and-lips", "--mode-hours", "sat,sun 00:00-24:00"
    output = laptop("doors", "set", "front", *mode)
    assert "and otherwise lips" in output and "kept out when it asks for one: ada" in output
    replacement = new_door()
    replacement.jumper = True
    laptop("doors", "pair", "front", "--replace", *replacement.port)
    laptop("push", *replacement.port)
    rules = replacement.roster.door
    assert (rules.mode, str(rules.mode_hours)) == (mode[1], mode[3])
    laptop("doors", "set", "front", "--mode", "lips")
    assert laptop.site.door("front").rules.mode_hours is None
    assert "goes with --mode" in laptop("doors", "set", "front", *mode[2:], status=2)


def test_a_card_is_read_at_the_door(laptop, front):
    front.cards += [None, Card(12, 345)]
    port = str(front.wire.laptop)
    assert doors.read_card(laptop.site, "front", port) == Card(12, 345)
    with pytest.raises(LinkError, match="front saw no card"):
        doors.read_card(laptop.site, "front", port, seconds=0)


def test_a_picture_is_sent_only_when_asked_for_and_is_logged(laptop, front):
    with connect(laptop.site, "front", str(front.wire.laptop)) as link:
        assert link.glimpse().picture is None and not front.logged(Kind.RECORD)
        front.glimpses.append(Glimpse(Phase.READY, take=b"take"))
        for _ in range(2):
            glimpse = link.glimpse(picture=True, aiming=True)
            assert (glimpse.picture, glimpse.take, front.recording) == (b"jpeg", None, True)
        link.ask(Status, Op.STATUS)
        assert not front.recording
    assert front.logged(Kind.RECORD) == ["a live picture goes to the laptop"]


def test_one_session_has_the_camera_and_not_for_ever(talk, front):
    first, other, aiming = talk(), talk(), dump(CameraUse(picture=True, aiming=True))
    first.handle(Op.RECORD, aiming)
    with pytest.raises(LinkError, match="is using the door's camera"):
        other.handle(Op.RECORD, aiming)
    other.handle(Op.STATUS, b"")
    assert front.recording
    first.now = AIMING_TIMEOUT
    front.glimpses.append(Glimpse(Phase.READY, take=b"a passer-by"))
    with pytest.raises(LinkError, match="after 5 minutes"):
        first.handle(Op.RECORD, aiming)
    assert not front.recording
