"""Recognising and masking card numbers, and email addresses, in text."""

import re

LONG_NUMBER = r"\d{4,}(?:[ .-]\d{3,}){2,}|\d{11,}"

_GAP = r"[^\dA-Za-z]{1,3}"
_SPREAD_NUMBER = (
    rf"\d{{4,}}(?:{_GAP}\d{{3,}}){{3,}}"
    rf"|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,}}"  # as on American Express and Diners cards
    r"|\d\d(?:[ .-]\d\d){7,}|\d(?:[ .-]\d){12,}"
)
_EMAIL_PART = r"""[^\s@<>()\[\],;:"/\\]"""
_EMAIL = rf"{_EMAIL_PART}{{1,64}}(?:@|%40){_EMAIL_PART}{{1,64}}\.[A-Za-z]{{2,}}"

MASKABLE = f"{_SPREAD_NUMBER}|{LONG_NUMBER}|{_EMAIL}"
"""`mask` changes only text in which this pattern is found, by Python or by Polars."""

_NUMBERS = re.compile(f"{_SPREAD_NUMBER}|{LONG_NUMBER}")
_EMAILS = re.compile(f"(')?{_EMAIL}")  # a quotation mark that opens the address stays
_TEN_DIGITS = re.compile(r"(?:\D*+\d){10}")  # which the shortest long number has


def mask(text: str, *, checked_only: bool = False) -> str:
    """Star each email address, and the long numbers that `mask_numbers` does.

    >>> mask("ann@example.org paid by 4895 - 0937 - 7909 - 1234")
    '***@*** paid by **** - **** - **** - 1234'
    >>> print(mask("'o'neil@example.org'"))
    '***@***'
    """
    if "@" in text or "%40" in text:
        text = _EMAILS.sub(r"\1***@***", text)
    return mask_numbers(text, checked_only=checked_only)


def mask_numbers(text: str, *, checked_only: bool = False) -> str:
    """Star all but the last four digits of each long number, however its groups are set apart.

    With `checked_only`, unbroken numbers that fail the Luhn check stay as they are.
    """
    if not _TEN_DIGITS.match(text):
        return text

    def starred(match: re.Match[str]) -> str:
        number = match[0]
        if checked_only and number.isdigit() and not is_card_number(number):
            return number
        return re.sub(r"\d", "*", number[:-4]) + number[-4:]

    return _NUMBERS.sub(starred, text)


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
