"""What must not come back to a door, and what must."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from device.access.membership import Membership
from tests.device.access.bench import Bench


def test_an_old_sheet_does_not_revive_a_lost_card(laptop, tmp_path):
    laptop("users", "add", "carol", "--entry", "card")
    laptop("cards", "add", "carol", "123:45678")
    laptop("users", "export", tmp_path / "people.csv")
    laptop("cards", "revoke", "carol")
    with pytest.raises(AssertionError, match="was revoked"):
        laptop("users", "import", tmp_path / "people.csv", "--yes")
    assert not laptop.site.user("carol").credentials.cards


def test_a_profile_that_was_erased_under_a_wrong_date_is_sent_again(laptop, front):
    (ada,) = laptop.add("ada")
    site, year = laptop.site, 365 * 86400
    with site.edit():
        user = site.users[ada.id]
        user.consented, user.training = None, replace(user.training, recorded=time.time())
    laptop("site", "retention", "--profiles", "90")
    laptop("push", *front.port)
    bench = Bench(start=datetime.now(UTC))

    def serve():
        bench.controller._policy.serve(bench.controller._now(), Membership(front.roster))

    serve()
    bench.clock.now += year
    front.unused = bench.controller.lapsed()
    with front.link._handler.turn:
        front.link._handler.erase_lapsed()
    assert not front.roster.members[0].profile

    bench.clock.now -= year
    serve()
    front.unused, front.unscorable = bench.controller.lapsed(), bench.status.unscorable
    laptop("push", *front.port)
    assert front.roster.members[0].profile
