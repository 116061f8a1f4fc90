"""Recognising and masking card numbers in text."""

import re

LONG_NUMBER = r"\d{4,}(?:[ .-]\d{3,}){2,}|\d{11,}"


def mask(text: str, *, checked_only: bool = False) -> str:
    """Star all but the last four digits of each long number.

    With `checked_only`, unbroken numbers that fail the Luhn check stay as they are.
    """

    def starred(match: re.Match[str]) -> str:
        number = match[0]
        if checked_only and number.isdigit() and not is_card_number(number):
            return number
        return re.sub(r"\d", "*", number[:-4]) + number[-4:]

    return re.sub(LONG_NUMBER, starred, text)


def is_card_number(text: str) -> bool:
    """Whether the text is one long number that passes the Luhn check."""
    if not re.fullmatch(LONG_NUMBER, text):
        return False
    digits = [int(character) for character in reversed(text) if character.isdigit()]
    doubled = sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return (sum(digits[::2]) + doubled) % 10 == 0


PAYMENT_CARD = r"[2-6]\d{12,18}"


def holds_card(text: str) -> bool:
    """Whether a number in the text passes the Luhn check, with a card's length and first digit."""
    numbers = re.findall(r"\d{13,}", text)
    return any(re.fullmatch(PAYMENT_CARD, number) and is_card_number(number) for number in numbers)
