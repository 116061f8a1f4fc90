"""One spelling for each email, IP address, phone number and street address, and digests of text.

Each function takes a filled cell, and leaves its own result as it is. Saved models rely on them, so
a changed rule needs a new name.
"""

import ipaddress
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from string import ascii_lowercase

from xxhash import xxh3_64_intdigest

from fraudsieve.card_numbers import mask
from fraudsieve.schema.meanings import Meaning

DIGEST = "digest"
"""The format of a category whose values are not kept readable."""
DIGEST_PREFIX = "fsd_"

_DIGEST_LETTERS = 5  # about 24 bits: enough to tell common values apart, too few to name a person
_DIGEST = re.compile(f"{DIGEST_PREFIX}[a-z]{{{_DIGEST_LETTERS}}}")
_PHONE_DIGITS = 9
_NOT_A_DIGIT = re.compile(r"\D")
_WORD_OR_NUMBER = re.compile(r"\d+|[^\W\d_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
STREET_WORDS = {
    "street": "st",
    "road": "rd",
    "avenue": "av",
    "ave": "av",
    "avenida": "av",
    "avda": "av",
    "boulevard": "bd",
    "blvd": "bd",
    "drive": "dr",
    "lane": "ln",
    "court": "ct",
    "place": "pl",
    "plaza": "pl",
    "square": "sq",
    "terrace": "ter",
    "highway": "hwy",
    "parkway": "pkwy",
    "apartment": "apt",
    "apto": "apt",
    "suite": "ste",
    "north": "n",
    "south": "s",
    "east": "e",
    "west": "w",
    "calle": "c",
    "rua": "r",
    "rue": "r",
}


def email(cell: str) -> str:
    """Drop an email's letter case, its `+tag`, and the dots that Gmail ignores.

    >>> email("Ann.Lee+shop@GoogleMail.com")
    'annlee@gmail.com'
    """
    mailbox, at_sign, domain = cell.lower().rpartition("@")
    if not at_sign:
        return domain
    mailbox = mailbox.partition("+")[0] or mailbox
    if domain in ("gmail.com", "googlemail.com"):
        return f"{mailbox.replace('.', '')}@gmail.com"
    return f"{mailbox}@{domain}"


def ip_address(cell: str) -> str:
    """Write an IP address in its shortest form, without a port.

    >>> ip_address("2001:DB8:0::1"), ip_address("::ffff:192.0.2.1"), ip_address("192.0.2.1:443")
    ('2001:db8::1', '192.0.2.1', '192.0.2.1')
    """
    if cell.count(":") > 1:
        with suppress(ValueError):
            address = ipaddress.IPv6Address(cell)
            return str(address.ipv4_mapped or address)
        return cell.lower()
    parts = cell.partition(":")[0].split(".")
    if len(parts) == 4 and all(map(str.isdecimal, parts)):
        return ".".join([part.lstrip("0") or "0" for part in parts])
    return cell.lower()


def phone(cell: str) -> str:
    """Keep a phone number's last nine digits, which are the same with and without its country.

    >>> phone("+44 7700 900123"), phone("07700-900123")
    ('700900123', '700900123')
    """
    return _NOT_A_DIGIT.sub("", cell)[-_PHONE_DIGITS:] or cell.lower()


def street_address(cell: str) -> str:
    """Drop an address's letter case, accents and punctuation, and shorten its usual words.

    >>> street_address("12 High Street"), street_address("Hauptstraße 5")
    ('12 high st', 'hauptstr 5')
    """
    words = _WORD_OR_NUMBER.findall(_folded(cell).replace("strasse", "str"))
    spaced = " ".join([STREET_WORDS.get(word, word) for word in words])
    return f"{spaced} ".replace(" str ", "str ").rstrip() or cell


def letters_and_digits(cell: str) -> str:
    """Drop the letter case and punctuation of a tax number or a postcode.

    >>> letters_and_digits("123.456.789-09"), letters_and_digits("SW1A 1AA")
    ('12345678909', 'sw1a1aa')
    """
    return "".join(_WORD_OR_NUMBER.findall(cell.lower())) or cell


def digest(cell: str) -> str:
    """Replace text by a few letters, which do not depend on the card numbers or emails in it."""
    if is_digest(cell):
        return cell
    number = xxh3_64_intdigest(mask(cell).encode())
    letters = [ascii_lowercase[number // 26**place % 26] for place in range(_DIGEST_LETTERS)]
    return DIGEST_PREFIX + "".join(letters)


def is_digest(value: str) -> bool:
    """Tell whether a category's value is a digest, which means nothing to a reader.

    >>> is_digest(digest("ann lee")), is_digest("travel")
    (True, False)
    """
    return _DIGEST.fullmatch(value) is not None


def _folded(cell: str) -> str:
    if cell.isascii():
        return cell.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", cell).casefold())


NORMAL_FORMS: dict[str, Callable[[str], str]] = {
    "email": email,
    "ip_address": ip_address,
    "phone": phone,
    "street_address": street_address,
    "letters_and_digits": letters_and_digits,
    DIGEST: digest,
}
"""The function for each format of an identifier or a category."""

FORMATS = {
    Meaning.EMAIL: "email",
    Meaning.IP_ADDRESS: "ip_address",
    Meaning.PHONE: "phone",
    Meaning.STREET_ADDRESS: "street_address",
    Meaning.TAX_NUMBER: "letters_and_digits",
    Meaning.POSTCODE: "letters_and_digits",
}
"""The format of an identifier with each meaning."""
