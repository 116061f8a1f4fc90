import pytest

from fraudsieve.card_numbers import mask


@pytest.mark.parametrize(
    "text",
    ["4111111111111111", "4111-1111-1111-1111 123 Main St", "ref 2024 1999 4111 1111 1111 1111"],
)
def test_a_card_number_is_masked_whatever_stands_beside_it(text):
    assert "4111" not in mask(text, checked_only=True)


def test_other_numbers_stay():
    text = "order 4111111111111112 of 2025-01-02 03:04 for 1234.50"
    assert mask(text, checked_only=True) == text
