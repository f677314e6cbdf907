import pytest
from hypothesis import given
from hypothesis import strategies as st

from device.integrations.wiegand import FORMATS, CardError

# By size: the last bit that even parity covers, and the first that odd parity does, from 0.
PARITY_SPANS = {26: (12, 13), 34: (16, 17), 37: (18, 18)}


@pytest.mark.parametrize(
    ("facility", "number", "bits"),
    [
        (0, 0, "0 00000000 0000000000000000 1"),
        (1, 1, "1 00000001 0000000000000001 0"),
        (255, 65535, "0 11111111 1111111111111111 1"),
        (42, 1234, "1 00101010 0000010011010010 0"),
    ],
)
def test_26_bit_cards(facility, number, bits):
    assert FORMATS[26].encode(facility, number) == int(bits.replace(" ", "") + "0" * 6, 2).to_bytes(
        4
    )


@given(st.sampled_from([26, 34, 37]), st.data())
def test_every_card_reads_back_with_sound_parity(size, data):
    form = FORMATS[size]
    facility = data.draw(st.integers(0, form.max_facility))
    number = data.draw(st.integers(0, 2**form.number_bits - 1))
    padded = "".join(f"{byte:08b}" for byte in form.encode(facility, number))
    bits, split = padded[:size], 1 + form.facility_bits
    last_even, first_odd = PARITY_SPANS[size]
    assert (int(bits[1:split], 2), int(bits[split:-1], 2)) == (facility, number)
    assert (bits[: last_even + 1].count("1") % 2, bits[first_odd:].count("1") % 2) == (0, 1)
    assert padded[size:] == "0" * (-size % 8)


@pytest.mark.parametrize(("size", "number"), [(26, 65536), (34, 65536), (37, 2**19), (26, -1)])
def test_a_number_is_never_cut_to_fit(size, number):
    with pytest.raises(CardError, match=f"card {number} does not fit"):
        FORMATS[size].encode(1, number)
