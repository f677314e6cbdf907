"""Whatever the bytes, each parser gives back what was written or a LipgateError."""

from contextlib import suppress

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.credentials import Card
from device.access.events import Entry, Event, Kind
from device.access.orders import Action, Order
from device.access.roster import MAX_MEMBERS, Credentials, DoorRules, Member, Roster, RosterError
from device.access.rules import Rules
from device.access.schedule import Schedule
from device.errors import LipgateError
from device.formats.errors import DamagedError, TooNewError
from device.link import messages
from device.link.door import DoorReport, Glimpse
from device.link.envelope import Purpose, seal, unseal
from device.link.errors import LinkError
from device.link.handover import follow, hand_over
from device.link.keys import PrivateKey, PublicKey
from device.link.line import MAX_PAYLOAD, Deframer, Packet
from device.link.messages import Greeting, LogPage, Receipt, RosterStatus, SignedOrder, Status
from device.link.updates import UPDATE, Cursor, Update
from device.storage.trust_files import TRUST, Trust
from device.vision.phase import Phase, Problem
from enroll_tool.usb.network import parse_address, tidy_address

SITE, DOOR, OTHER = (PrivateKey(bytes([n]) * 64) for n in (1, 2, 3))
HOURS = Schedule.parse("mon 09:00-17:00")
MEMBER = Member("a", "李", b"name", Rules(HOURS), 7, Credentials(cards=(Card(1, 2),)))
ROSTER = Roster(3, "Asia/Tokyo", (MEMBER,), frozenset("z"), door=DoorRules(open_hours=HOURS))
STATUS = Status(RosterStatus(1, "e", frozenset("ab")), DoorReport(1.5, {"camera": "fine"}))
SAMPLES = [
    (UPDATE, Update(ROSTER, follows={2: "e"}, dropped=frozenset("y"))),
    (messages.GREETING, Greeting(DOOR.public, SITE.public)),
    (messages.RECEIPT, Receipt(STATUS, "why", (b"one", b"two"), ROSTER)),
    (messages.PAGE, LogPage.of("log", [Entry(1, 2.5, True, Event(Kind.GRANT, "a"))])),
    (messages.ORDER, SignedOrder(Order(Action.HOLD, 5.0), b"challenge", b"id")),
    (TRUST, Trust(DOOR, SITE.public)),
]
numbers = st.integers(-(2**63), 2**63)
any_json = st.recursive(
    st.none() | st.booleans() | numbers | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)
members = st.builds(Member, st.uuids().map(str), st.text(), st.binary(), card=st.none() | numbers)
rosters = st.builds(Roster, numbers, members=st.lists(members, max_size=4).map(tuple))
packets = st.builds(
    Packet,
    st.booleans(),
    st.integers(0, 2),
    st.binary(min_size=8, max_size=8),
    st.integers(0, 2**32 - 1),
    st.binary(max_size=80),
)


@st.composite
def damaged(draw, data):
    start = draw(st.integers(0, len(data)))
    end = draw(st.sampled_from([start, start + 1, len(data)]))
    return data[:start] + draw(st.binary(max_size=4)) + data[end:]


def places_in(value):
    children = value.items() if isinstance(value, dict) else enumerate(value)
    for key, child in children:
        yield value, key
        if isinstance(child, dict | list):
            yield from places_in(child)


@given(rosters, st.text(), st.builds(Cursor, st.text(), numbers))
def test_an_update_reads_back(roster, edition, cursor):
    update = Update(roster, edition, cursor)
    assert UPDATE.load(UPDATE.dump(update)) == update


@pytest.mark.parametrize(("document", "sample"), SAMPLES, ids=[each.name for each, _ in SAMPLES])
class TestDocuments:
    def test_reads_back_and_not_when_cut_or_padded(self, document, sample):
        data = document.dump(sample)
        assert document.load(data) == sample
        for wrong in (data + b"\x00", *(data[:size] for size in range(len(data)))):
            with pytest.raises(DamagedError):
                document.load(wrong)

    def test_a_later_version_or_an_unknown_field_is_too_new(self, document, sample):
        version, _, content = msgspec.msgpack.decode(document.dump(sample))
        with pytest.raises(TooNewError, match="from Lipgate 7"):
            document.load(msgspec.msgpack.encode([version + 1, "7.0.0", content]))
        with pytest.raises(TooNewError):
            document.load(msgspec.msgpack.encode([version, "7.0.0", content | {"more": 1}]))

    @settings(max_examples=80)
    @given(data=st.data())
    def test_any_value_in_any_field(self, document, sample, data):
        tree = msgspec.msgpack.decode(document.dump(sample))
        parent, key = data.draw(st.sampled_from(list(places_in(tree))))
        parent[key] = data.draw(any_json)
        with suppress(LipgateError):
            assert type(document.load(msgspec.msgpack.encode(tree))) is type(sample)


def test_a_message_reads_back():
    glimpse = Glimpse(Phase.UNFIT, Problem.TOO_DARK, b"take", b"picture")
    assert messages.read_reply(Glimpse, messages.reply_to(b"", lambda *_: glimpse)) == glimpse


@pytest.mark.parametrize("text", ["[" * 100_000, '{"serial":%s}' % ("9" * 100_000), "[]"], ids=len)
def test_hostile_json_in_the_first_format_is_refused(text):
    with pytest.raises(DamagedError):
        UPDATE.load(len(text).to_bytes(4) + text.encode())


@pytest.mark.parametrize(
    ("text", "tidy"),
    [
        ("Door-1.local", "Door-1.local:7447"),
        (" 127.0.0.1:9000 ", "127.0.0.1:9000"),
        ("::1", "[::1]:7447"),
        ("[0::1]:9000", "[::1]:9000"),
    ],
)
def test_an_address_is_tidied(text, tidy):
    assert tidy_address(text) == tidy_address(tidy) == tidy


@given(st.text() | st.text("ab1.:[]"))
def test_any_address_is_read_or_refused(text):
    with suppress(LinkError):
        assert parse_address(tidy_address(text)) == parse_address(text)


def test_a_roster_has_limits():
    crowd = tuple(Member(str(n), "", b"") for n in range(MAX_MEMBERS + 1))
    for complaint, wrong in {
        "takes 1,000 users": {"members": crowd},
        "twice": {"members": crowd[:1] * 2},
        "time zone": {"time_zone": "../../etc/passwd"},
    }.items():
        with pytest.raises(RosterError, match=complaint):
            Roster(**wrong)


@given(st.binary(max_size=40))
def test_a_reply_is_read_or_refused(data):
    echo = messages.reply_to(data, lambda op, body: messages.load(Cursor, body))
    for reply in (data, echo):
        with pytest.raises(LipgateError):
            messages.read_reply(Cursor, reply)


class TestEnvelope:
    envelope = seal(Purpose.ROSTER, b"content", SITE, DOOR.public)

    @given(st.binary())
    def test_reads_back(self, content):
        envelope = seal(Purpose.ROSTER, content, SITE, DOOR.public)
        assert unseal(Purpose.ROSTER, envelope, SITE.public, DOOR) == content

    def test_every_byte_is_protected(self):
        for place, byte in enumerate(self.envelope):
            flipped = self.envelope[:place] + bytes([byte ^ 1]) + self.envelope[place + 1 :]
            for wrong in (flipped, self.envelope[:place]):
                with pytest.raises(LipgateError):
                    unseal(Purpose.ROSTER, wrong, SITE.public, DOOR)

    @given(st.binary(max_size=400))
    def test_a_signed_body_of_any_kind_is_refused(self, body):
        signed = self.envelope[:137] + body
        with pytest.raises(LinkError, match="cannot be decrypted"):
            unseal(Purpose.ROSTER, signed + SITE.signing.sign(signed), SITE.public, DOOR)

    def test_is_bound_to_purpose_sender_and_recipient(self):
        for complaint, purpose, sender, recipient in (
            ("no receipt", Purpose.RECEIPT, SITE, DOOR),
            ("not signed with the paired key", Purpose.ROSTER, OTHER, DOOR),
            ("addressed to another", Purpose.ROSTER, SITE, OTHER),
        ):
            with pytest.raises(LinkError, match=complaint):
                unseal(purpose, self.envelope, sender.public, recipient)

    def test_cannot_be_signed_again_by_another(self):
        stolen = self.envelope[:-64].replace(SITE.public.raw, OTHER.public.raw)
        with pytest.raises(LinkError, match="cannot be decrypted"):
            unseal(Purpose.ROSTER, stolen + OTHER.signing.sign(stolen), OTHER.public, DOOR)


class TestHandover:
    chain = hand_over(hand_over(b"", SITE, DOOR.public), DOOR, OTHER.public)

    def test_leads_forward_from_any_key_in_it_and_from_no_other(self):
        assert {follow(self.chain, key.public) for key in (SITE, DOOR, OTHER)} == {OTHER.public}
        stranger = PrivateKey().public
        assert follow(self.chain, stranger) == stranger

    @given(damaged(chain))
    def test_damage_leads_to_no_new_key(self, chain):
        assert follow(chain, SITE.public) in (SITE.public, DOOR.public, OTHER.public)

    def test_a_forged_step_is_not_followed(self):
        forged = hand_over(b"", OTHER, DOOR.public).replace(OTHER.public.raw, SITE.public.raw)
        assert follow(forged, SITE.public) == SITE.public


@given(st.text() | damaged(SITE.public.to_text("site").encode()).map(lambda b: b.decode("latin1")))
def test_mistyped_key_text_never_gives_another_key(text):
    with suppress(LinkError):
        assert PublicKey.from_text("site", text) == SITE.public


@given(st.lists(st.tuples(st.binary(max_size=30), packets), max_size=5), st.integers(1, 50))
def test_packets_survive_noise_between_them_however_they_are_split(stream, size):
    data, deframer = b"".join(noise + packet.encode() for noise, packet in stream), Deframer()
    found = [p for at in range(0, len(data), size) for p in deframer.feed(data[at : at + size])]
    assert found == [packet for _, packet in stream]


@given(packets, st.data())
def test_a_damaged_packet_never_becomes_another(packet, data):
    assert Deframer().feed(data.draw(damaged(packet.encode()))) in ([], [packet])


def test_an_endless_line_takes_no_memory_and_spoils_nothing():
    deframer, packet = Deframer(), Packet(True, 0, bytes(8), 0, bytes(MAX_PAYLOAD))
    for _ in range(100):
        deframer.feed(b"x" * 10_000)
    assert len(deframer._partial) <= 2 * MAX_PAYLOAD
    encoded = packet.encode()
    assert deframer.feed(encoded[:-1]) + deframer.feed(encoded[-1:]) == [packet]
