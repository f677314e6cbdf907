from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.access.credentials import Card, CodeHash, CredentialError, EntryMethod
from device.access.roster import Credentials, RosterError


@pytest.mark.parametrize(
    "text", ["123:45678", " 123, 45678 ", "123-45678", "0008106606", "8106606"]
)
def test_a_card_as_it_is_printed(text):
    assert Card.parse(text) == Card(123, 45678)


@pytest.mark.parametrize(
    "text", ["", "0", "0:0", "1.2E+07", "70000:1", "1:524288", "9999999999", "٣", "-5", "A1B2"]
)
def test_a_doubtful_card_is_refused(text):
    with pytest.raises(CredentialError):
        Card.parse(text)


@given(st.text("0123456789:, -", max_size=14))
def test_any_text_is_refused_or_reads_back_the_same(text):
    with suppress(CredentialError):
        card = Card.parse(text)
        assert Card.parse(str(card)) == card


def test_a_number_alone_stands_for_every_facility_and_so_cannot_open_by_itself():
    bare = Card.parse("45678")
    assert bare.overlaps(Card(1, 45678)) and not Card(2, 45678).overlaps(Card(1, 45678))
    with pytest.raises(RosterError, match="facility code"):
        Credentials(EntryMethod.CARD, (bare,))


def test_a_code_is_salted_and_matches_itself_alone():
    first, second = CodeHash.of("0482"), CodeHash.of("0482")
    assert first.digest != second.digest and repr(first) == "CodeHash()"
    assert [first.matches(code) for code in ("0482", "482", "04820", "")] == [True, *[False] * 3]


@pytest.mark.parametrize("code", ["123", "1" * 13, "12a4", "1234\n", "١٢٣٤"])
def test_a_code_that_no_keypad_could_send_is_refused_without_being_quoted(code):
    with pytest.raises(CredentialError, match=r"^a keypad code is 4 to 12 digits$"):
        CodeHash.of(code)
