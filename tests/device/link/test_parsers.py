"""Whatever the bytes, each parser gives back what was written or a LipgateError."""

import json
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.access.events import Entry, Event, Kind
from device.access.roster import MAX_MEMBERS, Member, Roster
from device.access.rules import Rules
from device.errors import LipgateError
from device.formats import records
from device.link import messages
from device.link.door import Glimpse
from device.link.envelope import Purpose, seal, unseal
from device.link.errors import LinkError
from device.link.handover import follow, hand_over
from device.link.keys import PrivateKey, PublicKey
from device.link.line import MAX_PAYLOAD, Deframer, Packet
from device.link.messages import Cursor, Greeting, LogPage, Receipt, RosterStatus, Status, Update
from device.storage.trust import Trust
from device.vision.phase import Phase, Problem
from enroll_tool.site.index import Index, PairedDoor, Segment, Training, User
from enroll_tool.site.vault import Blob

SITE, DOOR, OTHER = (PrivateKey(bytes([n]) * 64) for n in (1, 2, 3))
BLOB = Blob("ab12", b"key")
SAMPLES = [
    Update(Roster(3, "Asia/Tokyo", (Member("a", "李", b"\x00p", Rules(), 7),), frozenset("z"))),
    Greeting(DOOR.public, SITE.public),
    Status(RosterStatus(1, "e", frozenset("ab")), True, {"camera": "fine"}),
    Receipt(RosterStatus(), "why", (b"one", b"two")),
    LogPage("log", (Entry(1, 2.5, True, Event(Kind.GRANT, "a")),)),
    Glimpse(Phase.UNFIT, Problem.TOO_DARK, b"take"),
    Trust(DOOR, SITE.public),
    Index(
        "UTC",
        SITE,
        users={"a": User("a", "Ада", date(2030, 1, 2), Training(BLOB, BLOB, 5, None, "fair"))},
        doors={"front": PairedDoor("front", DOOR.public, heard=1.5)},
        segments=[Segment("front", BLOB, 1, 2.0, 3.0)],
    ),
]
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=4,
)
members = st.builds(
    Member, st.uuids().map(str), st.text(), st.binary(), card=st.none() | st.integers()
)
rosters = st.builds(Roster, st.integers(), members=st.lists(members, max_size=4).map(tuple))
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


@given(rosters, st.text(), st.builds(Cursor, st.text(), st.integers()))
def test_an_update_reads_back(roster, edition, cursor):
    update = Update(roster, edition, cursor)
    assert records.load(Update, records.dump(update)) == update


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: type(sample).__name__)
class TestRecords:
    def test_reads_back_and_not_when_cut_or_padded(self, sample):
        data = records.dump(sample)
        assert records.load(type(sample), data) == sample
        for wrong in (data + b"\x00", *(data[:size] for size in range(len(data)))):
            with pytest.raises(LinkError):
                records.load(type(sample), wrong)

    @settings(max_examples=150)
    @given(data=st.data())
    def test_any_value_in_any_field(self, sample, data):
        encoded = records.dump(sample)
        end = 4 + int.from_bytes(encoded[:4])
        tree = json.loads(encoded[4:end])
        parent, key = data.draw(st.sampled_from(list(places_in(tree))))
        parent[key] = data.draw(any_json)
        text = json.dumps(tree).encode()
        with suppress(LipgateError):
            record = records.load(type(sample), len(text).to_bytes(4) + text + encoded[end:])
            assert type(record) is type(sample)


@pytest.mark.parametrize(
    "text",
    [
        '{"log":"","sequence":true}',
        '{"log":"","sequence":1.0}',
        '{"log":""}',
        '{"log":"","sequence":1,"more":2}',
        "[" * 100_000,
        '{"log":"","sequence":%s}' % ("9" * 100_000),
    ],
    ids=range(6),
)
def test_loose_and_hostile_json_is_refused(text):
    with pytest.raises(LinkError):
        records.load(Cursor, len(text).to_bytes(4) + text.encode())


def test_a_roster_has_limits():
    crowd = tuple(Member(str(n), "", b"") for n in range(MAX_MEMBERS + 1))
    for complaint, wrong in {
        "takes 1,000 users": {"members": crowd},
        "twice": {"members": crowd[:1] * 2},
        "time zone": {"time_zone": "../../etc/passwd"},
    }.items():
        with pytest.raises(LinkError, match=complaint):
            Roster(**wrong)


@given(st.binary(max_size=40))
def test_a_reply_is_read_or_refused(data):
    echo = messages.reply_to(data, lambda op, body: records.load(Cursor, body))
    for reply in (data, echo):
        with pytest.raises(LinkError):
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
                with pytest.raises(LinkError):
                    unseal(Purpose.ROSTER, wrong, SITE.public, DOOR)

    @given(st.binary(max_size=400))
    def test_a_signed_body_of_any_kind_is_refused(self, body):
        signed = self.envelope[:137] + body
        with pytest.raises(LinkError, match="cannot be decrypted"):
            unseal(Purpose.ROSTER, signed + SITE.signing.sign(signed), SITE.public, DOOR)

    def test_is_bound_to_purpose_sender_and_recipient(self):
        for complaint, purpose, sender, recipient in (
            ("not a receipt", Purpose.RECEIPT, SITE, DOOR),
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
