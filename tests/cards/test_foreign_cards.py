from device.access.credentials import Card
from device.access.roster import DoorMode, DoorRules
from tests.device.access.bench import Bench, right, roster


def test_a_stranger_who_tries_the_cards_in_their_wallet_holds_nobody_up():
    bench = Bench(roster(door=DoorRules(DoorMode.CARD_AND_LIPS)))
    for swipe in range(30):
        bench.show(Card(7, 1 + swipe % 3)).run(1.5, 0.5)
    assert bench.run(2, 0.5).show("ann").answer(right("ann")).unlocked
