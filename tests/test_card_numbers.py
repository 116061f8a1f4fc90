import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fraudsieve.card_numbers import MASKABLE, mask


@pytest.mark.parametrize(
    "text",
    ["4111111111111111", "4111-1111-1111-1111 123 Main St", "ref 2024 1999 4111 1111 1111 1111"],
)
def test_a_card_number_is_masked_whatever_stands_beside_it(text):
    assert "4111" not in mask(text, checked_only=True)


def test_other_numbers_stay():
    text = "order 4111111111111112 of 2025-01-02 03:04 for 1234.50"
    assert mask(text, checked_only=True) == text


@pytest.mark.parametrize("gap", [" - ", "/", "_", "  ", "\u2013", "\xa0", " | ", "*", ", "])
@pytest.mark.parametrize("groups", ["4895 0937 7909 1234", "3782 822463 11234"])
def test_a_card_number_is_masked_however_its_groups_are_set_apart(gap, groups):
    masked = mask(f"Paid by {gap.join(groups.split())}.")
    assert "".join(filter(str.isdigit, masked)) == "1234"


@pytest.mark.parametrize("text", ["48 95 09 37 79 09 12 34", " ".join("4895093779091234")])
def test_a_card_number_in_pairs_or_single_digits_is_masked(text):
    assert sum(map(str.isdigit, mask(text))) <= 4


@pytest.mark.parametrize("email", ["ann.o'lee+x@mail.example.org", "zoë@bücher.de", "a%40b.org"])
def test_an_email_address_is_masked(email):
    assert mask(f"From <{email}>, 3 @ 1.50") == "From <***@***>, 3 @ 1.50"


@given(st.lists(st.sampled_from(["4895", "093", "7", "12", *"@.-/_ \x1c٣é", "org", "%40"])))
def test_polars_finds_all_that_is_masked(pieces):
    text = "".join(pieces)
    assert mask(text) == text or pl.Series([text]).str.contains(MASKABLE).item()
