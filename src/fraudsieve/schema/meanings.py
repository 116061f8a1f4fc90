"""What a column's values stand for."""

from enum import Enum


class Meaning(Enum):
    """What a column holds. Its value is what a saved model keeps, and how a reason names it."""

    CARD = "card"
    CARD_NUMBER = "card number"
    CUSTOMER = "customer"
    ACCOUNT = "account"
    TAX_NUMBER = "tax number"
    TERMINAL = "terminal"
    MERCHANT = "merchant"
    RECIPIENT = "recipient"
    DEVICE = "device"
    IP_ADDRESS = "IP address"
    EMAIL = "email address"
    PHONE = "phone number"
    STREET_ADDRESS = "address"
    NETWORK = "network"
    BIN = "BIN"
    LAST_DIGITS = "last digits"
    POSTCODE = "postcode"
    COUNTRY = "country"
    CURRENCY = "currency"


PAYERS = (Meaning.CARD_NUMBER, Meaning.CARD, Meaning.CUSTOMER, Meaning.ACCOUNT)
"""What may pay, and so own a spending habit. The first that a log has is its payer."""

CONTACTS = (Meaning.EMAIL, Meaning.TAX_NUMBER, Meaning.PHONE)
"""What stands for the payer in a log that has none of those."""

ENTITIES = (
    *PAYERS,
    Meaning.TERMINAL,
    Meaning.MERCHANT,
    Meaning.RECIPIENT,
    Meaning.DEVICE,
    Meaning.IP_ADDRESS,
    *CONTACTS,
    Meaning.STREET_ADDRESS,
)
"""What has a history that counts, without a search for whether it helps."""
