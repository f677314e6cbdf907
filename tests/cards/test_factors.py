"""Cards, codes and duress, as the policy decides them."""

from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import pytest

from device.access.calendar import Calendar, Holiday
from device.access.claim import CLAIM_SECONDS
from device.access.credentials import Card, EntryMethod
from device.access.lockout import CARDS as UNKNOWN_CARDS
from device.access.roster import Credentials, DoorMode, DoorRules
from device.access.signals import Signal
from device.integrations.panel_signals import PanelOutput
from device.runtime.gallery import Gallery
from device.vision.phase import Phase
from tests.device.access.bench import (
    CARDS,
    CODE,
    LOCKED,
    LOST_CARD,
    MEMBERS,
    MONDAY_NOON,
    OFFICE_HOURS,
    STRANGER,
    Bench,
    right,
    roster,
)

CARD_AND_LIPS = DoorRules(DoorMode.CARD_AND_LIPS)
ONE_PULSE = [(0, 0), (1, 1), (6, 0)]


def strict(*changed, **parts):
    return Bench(roster(*changed, door=CARD_AND_LIPS), **parts)


def with_cards(id, *cards, **fields):
    return replace(MEMBERS[id], credentials=Credentials(cards=cards, **fields))


def test_card_and_lips_asks_for_the_card_and_then_listens():
    bench = strict().see(Phase.SETTLING)
    assert (bench.controller.listening, bench.controller.signal) == (False, Signal.CARD)
    assert bench.show("ann").controller.listening
    assert bench.run(1).answer(right("ann")).run(9).relay == ONE_PULSE


@pytest.mark.parametrize(
    ("visit", "logged"),
    [
        (lambda b: b.answer(right("ann")), "deny ann no card"),
        (lambda b: b.show("ann").run(10), "no-attempt ann a card, but no password"),
        (lambda b: b.answer(right("ann")).show("ann"), "deny ann no card"),
        (lambda b: b.show("slow").answer(right("ann")), "deny ann someone else's card"),
        (lambda b: b.show("ann").run(CLAIM_SECONDS).answer(right("ann")), "deny ann no card"),
        (lambda b: b.show("ann").answer(STRANGER).answer(right("ann")), "deny ann no card"),
        (lambda b: b.show("ann").show(Card(1, 1)).answer(right("ann")), "deny ann no card"),
        (
            lambda b: b.show("ann").type(f"{CODE}#").run(10),
            "no-attempt ann a card, but no password",
        ),
        (lambda b: b.show("coder").answer(right("coder")), "deny coder no card"),
        (lambda b: b.show("office").answer(right("office")), "deny office outside schedule"),
    ],
)
def test_less_than_both_opens_nothing(visit, logged):
    bench = visit(strict())
    assert (bench.run(1).relay, bench.story[-1]) == (LOCKED, logged)


def test_a_card_lasts_through_a_password_that_began_in_time_but_not_for_ever():
    def speak(seconds):
        bench = strict().show("ann").run(7, 1)
        for _ in range(seconds):
            bench.see(Phase.SPEAKING).leap(1)
        return bench.answer(right("ann")).unlocked

    assert (speak(10), speak(30)) == (True, False)


def test_only_the_named_profile_is_tried():
    gallery = Gallery()
    bench = strict(gallery=gallery)
    matcher = SimpleNamespace(judge=lambda utterance, user: user)
    gallery.served = replace(gallery.served, matcher=matcher)
    assert bench.show("slow").controller.matcher.judge(None) == "slow"
    assert bench.run(CLAIM_SECONDS).controller.matcher.judge(None) is None


def test_a_face_that_only_just_failed_needs_its_own_card_at_any_door():
    near_miss = right("ann", marginal=True)
    assert not Bench().answer(near_miss).show("slow").answer(near_miss).unlocked
    assert Bench().show("ann").answer(near_miss).unlocked


def test_the_mode_follows_its_schedule():
    bench = Bench(roster(door=DoorRules(DoorMode.LIPS, OFFICE_HOURS)))
    assert not bench.answer(right("ann")).unlocked
    assert bench.leap(24 * 3600).answer(right("ann")).unlocked


@pytest.mark.parametrize("door", [DoorRules(), CARD_AND_LIPS])
def test_a_way_in_without_a_face_works_in_either_mode(door):
    assert Bench(roster(door=door)).run(1).show("carder").run(9).relay == ONE_PULSE
    bench = Bench(roster(door=door)).show("coder").run(1)
    assert (bench.controller.signal, bench.controller.listening) == (Signal.CODE, False)
    assert bench.type(f"#99*{CODE}#").run(9).relay == ONE_PULSE


@pytest.mark.parametrize(
    "visit",
    [
        lambda b: b.type(f"{CODE}#").show("coder").type("#"),
        lambda b: b.show("coder").type(CODE),
        lambda b: b.show("coder").type(f"0{CODE}#"),
        lambda b: b.show("coder").type(f"{CODE[:-1]}#{CODE}#"),
        lambda b: b.show("coder").type(CODE).run(CLAIM_SECONDS).type("#"),
        lambda b: b.show("coder").type(CODE).show("ann").type("#"),
        lambda b: b.show("coder").type(CODE).push(roster()).type("#"),
        lambda b: b.answer(right("coder")).answer(right("carder")),
    ],
)
def test_a_code_counts_only_whole_and_just_after_its_card(visit):
    bench = visit(Bench())
    assert bench.run(1).relay == LOCKED and CODE[:4] not in " ".join(bench.story)


def test_someone_with_no_code_yet_is_not_admitted_by_any():
    coder = with_cards("coder", CARDS["coder"], method=EntryMethod.CARD_AND_CODE)
    assert Bench(roster(coder)).show("coder").type(f"{CODE}#").relay == LOCKED


def test_hours_and_holidays_apply_to_cards():
    calendar = Calendar((Holiday(date(2026, 6, 9), date(2026, 6, 9)),))
    bench = Bench(roster(calendar=calendar))
    for _ in range(3):
        bench.show("cleaner").leap(24 * 3600)
    assert [line for line in bench.story if "lock" not in line] == [
        "deny cleaner outside schedule", "grant cleaner", "deny cleaner holiday",
    ]  # fmt: skip


def test_wrong_codes_bring_a_wait_and_then_a_suspension_for_that_user_alone():
    bench = Bench()
    for attempt in range(1, 11):
        bench.leap(max(bench.status.waits.get("coder", 0), 2)).show("coder").type("0000#")
        if attempt >= 5:
            bench.leap(2).show("coder").type(f"{CODE}#")
    assert (bench.relay, bench.status.suspended) == (LOCKED, {"coder"})
    assert bench.story[-2:] == [
        "suspend coder 10 wrong codes in a row", "deny coder suspended after wrong codes",
    ]  # fmt: skip
    assert bench.leap(2).show("carder").unlocked


def test_other_faces_with_a_stolen_card_are_limited_like_wrong_passwords():
    bench = strict()
    for _ in range(5):
        bench.leap(3).show("ann").answer(STRANGER)
    assert bench.status.waits == {"ann": 30}


def test_guessing_cards_is_limited_cannot_flood_the_log_and_does_not_stop_faces():
    bench = Bench()
    for number in range(1000, 3000):
        bench.show(Card(42, number)).leap(0.02)
    assert bench.show("carder").relay == LOCKED and len(bench.story) < 25
    assert not any(str(number) in " ".join(bench.story) for number in range(1000, 1010))
    assert bench.restart().status.waits == {UNKNOWN_CARDS: 60}
    assert bench.answer(right("ann")).unlocked
    assert bench.run(60, 1).show("carder").unlocked


def test_one_wrong_card_shown_again_and_again_holds_nobody_up():
    bench = Bench()
    for _ in range(50):
        bench.show(Card(1, 1)).leap(2)
    assert bench.show("carder").unlocked


def test_a_card_left_on_a_repeating_reader_gives_one_pulse():
    bench = Bench().run(1)
    for _ in range(100):
        bench.show("carder").run(0.2)
    assert bench.relay == ONE_PULSE


def test_a_revoked_card_opens_nothing_and_is_named_and_the_profile_works_on():
    assert Bench().show(LOST_CARD).story == ["deny carder revoked card"]
    revoked = with_cards("ann", Card(42, 555), revoked=(CARDS["ann"],))
    bench = strict().show("ann").push(roster(revoked, door=CARD_AND_LIPS))
    assert bench.answer(right("ann")).run(2).show("ann").answer(right("ann")).relay == LOCKED
    assert bench.show(Card(42, 555)).answer(right("ann")).unlocked


def test_a_card_enrolled_by_number_alone_fits_any_facility_unless_two_could_claim_it():
    ann = with_cards("ann", Card(None, 555))
    assert strict(ann).show(Card(9, 555)).answer(right("ann")).unlocked
    twin = with_cards("carder", Card(9, 555), method=EntryMethod.CARD)
    assert strict(ann, twin).show(Card(9, 555)).answer(right("ann")).relay == LOCKED


def test_a_card_shown_to_be_enrolled_is_handed_over_once_and_not_judged():
    bench = Bench()
    assert bench.controller.capture_card() is None
    assert bench.show("carder").run(1).controller.capture_card() == CARDS["carder"]
    assert (bench.controller.capture_card(), bench.relay) == (None, LOCKED)
    assert bench.run(3).show("carder").unlocked, "a laptop that went away must not keep the reader"


@pytest.mark.parametrize("door", [DoorRules(), DoorRules(open_hours=OFFICE_HOURS)])
def test_duress_opens_with_the_very_same_signals_and_timing(door):
    plain, duress = (
        Bench(roster(door=door), MONDAY_NOON).run(1).answer(right("ann", duress=flag)).run(9)
        for flag in (False, True)
    )
    assert plain.board.histories == duress.board.histories and len(plain.relay) > 1
    assert plain.status == duress.status
    assert [line for line in duress.story if line not in plain.story] == ["duress ann"]


def test_duress_is_raised_even_if_the_door_stays_shut():
    bench = Bench().answer(right("office", duress=True))
    assert (bench.relay, bench.story[-1]) == (LOCKED, "duress office refused: outside schedule")


def test_a_panel_gets_the_duress_number_in_place_of_the_usual_one():
    cards = []
    panel = SimpleNamespace(fault=None, present=lambda n, lost: cards.append(n), signal=PanelOutput)
    bench = Bench(roster(replace(MEMBERS["slow"], duress_card=None)), panel=panel)
    for verdict in right("ann"), right("ann", duress=True), right("slow", duress=True):
        bench.answer(verdict).run(4)
    assert cards == [7, 8, 7]
