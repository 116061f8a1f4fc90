"""What a column's name suggests. Patterns match its words in lower case, joined by `_`."""

import re
from collections.abc import Iterable, Sequence

_PAYMENT = r"(?:tx|txn|trx|tran|trans|transaction|payment|purchase|order|event|auth\w*|charge)"
_ID = r"(?:id|uuid|guid|num|number|no|nr|ref|reference|key|hash|token|fingerprint)"
_WHEN = r"(?:time|date|datetime|timestamp|ts|dt|at|on|day)"

LABEL = r"(?:\w+_)?(?:is)?(?:fraud|fraudulent|chargeback|charged_back|cbk|label)(?:_\w+)?"
LABEL += r"|class|target|verdict|y"
NOT_LABEL = r"\w*(?:flagged|predict|suspect|score|prior|prev|past|histor|scenario|type|reason)\w*"
NOT_LABEL += r"|\w*(?:alert|rule|check|risk|warning)\w*"
NOT_LABEL += rf"|\w+_(?:count|rate|{_WHEN})"
LABEL_TIME = rf"\w*(?:label|chargeback|cbk|fraud|report|dispute|confirm)\w*_{_WHEN}(?:_utc|_local)?"
LABEL_TIME += r"|reported"
PAYMENT_ID = rf"(?:{_PAYMENT}_?)?(?:id|uuid|guid)|{_PAYMENT}_?{_ID}|reference|{_PAYMENT}"
ROW_INDEX = r"|unnamed_\d+|duplicated_\d+|index|idx|row(?:_id|_number|_num)?|index_level_\d+"

TIME = rf"(?:(?:{_PAYMENT}|unix|epoch|local|utc|created|{_WHEN})_?)*{_WHEN}(?:_utc|_local)?"
TIME += r"|created|step|epoch|when"
TIME_UNITS = {"s": "s|secs?|seconds", "ms": "ms|millis", "h": "hours", "d": "days"}
OTHER_DATE = r"\w*(?:dob|birth|open|signup|sign_up|regist|expir|issue|since|join|account|last)\w*"
OTHER_DATE += r"|\w*(?:updat|modif|settle)\w*"
MOMENT = rf"\w+_{_WHEN}|created|dob"
EXPIRY = r"\w*(?:exp|valid)\w*"
CALENDAR = rf"(?:{_PAYMENT}_)?(?:year|quarter|month|week|day|day_of_(?:month|year))"
HOUR = rf"(?:{_PAYMENT}_)?hour(?:_of_day)?"

AMOUNT = rf"(?:{_PAYMENT}_?)?(?:amount|amt)(?:_[a-z]{{3}}|_cents)?"
LOOSE_AMOUNT = rf"(?:\w+_)?(?:amount|amt)(?:_\w+)?|(?:{_PAYMENT}_)?(?:value|price|total|sum)"
NOT_AMOUNT = r"\w*(?:avg|mean|average|max|min|prev|last|ratio|fee|refund|chargeback|fraud|limit)\w*"

# Holders come first: they own a spending habit, and card precision counts them.
ENTITIES = {
    "card": r"card|cc|pan|credit_card",
    "customer": r"customer|cust|client|user|card_?holder|member|entity|payer|sender|buyer"
    r"|name_orig|card_member",
    "account": r"(?:(?:from|source|src|origin|sender|debit)_)?(?:account|acct|iban)",
    "terminal": r"terminal|pos|atm",
    "merchant": r"merchant|merch|store|shop|seller|vendor",
    "recipient": r"recipient|payee|receiver|beneficiary|name_dest"
    r"|(?:to|dest|destination|target|receiver|credit)_(?:account|acct|iban)",
    "device": r"device",
    "IP address": r"ip|ip_addr(?:ess)?",
    "email address": r"e_?mail(?:_address)?",
    "phone number": r"phone|mobile",
}
PAYERS = ("card", "customer", "account")
IDENTIFIER = rf"\w+_{_ID}|uuid|guid|token|(?:\w+_)?(?:zip|zip_?code|post_?code|postal_code|bin)"
CODE = r"mcc|\w+_(?:code|type|category)"

PERSON = r"(?:(?:first|last|middle|given|family|full|customer|client|billing|shipping|card_?holder"
PERSON += (
    r"|holder|user|card|member|account|payer|sender|buyer)_?)?name|first|last|surname|name_on_card"
)
STREET = r"(?:\w+_)?(?:street|address|addr)(?:_line)?(?:_\d)?"
PROTECTED = r"(?:\w+_)?(?:sex|gender|race|ethnicity|religion)|(?:is_)?(?:fe)?male"
SECRET = r"(?:card_)?(?:cvv|cvc)(?:_2)?|pin|ssn|password"
AFTERWARDS = r"\w*(?:new_?balance|balance_(?:after|new)|declin|response|approv|settle|refund"
AFTERWARDS += r"|dispute|flagged|review|outcome|auth\w*_(?:code|result))\w*"
AFTERWARDS += rf"|(?:{_PAYMENT}_)?(?:status|result|errors?)"

LATITUDE = r"(\w*?)_?(?:lat|latitude)"
LONGITUDE = r"(\w*?)_?(?:lon|lng|long|longitude)"
OLD_BALANCE = r"\w*(?:(?:old|prev\w*|opening)_?balance|balance_(?:before|old))\w*"
NEW_BALANCE = r"\w*(?:(?:new|closing)_?balance|balance_(?:after|new))\w*"


def words(name: str) -> str:
    """`TransactionDT` as `transaction_dt`, `card1` as `card_1`."""
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+", name)).lower()


def matches(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, words(name)) is not None


def matching(columns: Iterable[str], pattern: str, unless: str = "(?!)") -> list[str]:
    return [name for name in columns if matches(name, pattern) and not matches(name, unless)]


def entity_noun(name: str) -> str | None:
    """What kind of entity the column names: `card` for `cc_num`, None for `card_type`."""
    for noun, pattern in ENTITIES.items():
        suffix = _ID if noun in PAYERS else f"(?:{_ID}|name)"
        if matches(name, rf"(?:{pattern})(?:_?{suffix})?|\w+_(?:{pattern})_{suffix}"):
            return noun
    return None


def places(columns: Sequence[str]) -> list[tuple[str, str]]:
    """The latitude and longitude columns that belong together."""

    def by_prefix(pattern: str) -> dict[str, str]:
        return {m[1]: name for name in columns if (m := re.fullmatch(pattern, words(name)))}

    longitudes = by_prefix(LONGITUDE)
    return [(name, longitudes[p]) for p, name in by_prefix(LATITUDE).items() if p in longitudes]
