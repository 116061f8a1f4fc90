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
    POSTCODE = "postcode"
    COUNTRY = "country"
    CURRENCY = "currency"
