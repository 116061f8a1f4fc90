"""How one cell is read as text, a category, an id, a label or a number.

Files and the service share these rules. `cells` applies them to whole columns, and `time_rules`
has the rule for times. Each gives None for a blank.
"""

import math
import re
import unicodedata
from decimal import Decimal
from enum import Enum, auto

LONGEST_BLANK = 4  # characters
LARGEST_EXACT_FLOAT = 2**53

RESPELT_ID = r"\.0+$|[eE]\+|\.[0-9]+[eE][0-9]|^[0-9]{4}[ -][0-9 -]+$"
"""An id in which this pattern is not found is its own key."""

_BLANKS = {"", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", r"\n"}
# Unicode's white space, which is also what Polars trims.
_SPACES = (
    " \t\n\v\f\r\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_FRAUD_LABELS = {"1", "1.0", "true", "t", "yes", "y", "fraud", "fraudulent", "chargeback"}
_GENUINE_LABELS = {
    *("0", "0.0", "false", "f", "no", "n", "legit", "legitimate", "genuine", "normal", "ok"),
    *("valid", "not fraud", "not_fraud", "non-fraud", "non_fraud", "no fraud", "nonfraud"),
}

_RESPELT_ID = re.compile(RESPELT_ID)
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_LONG_EXPONENT_FORM = re.compile(r"\d(?:[.,]\d{0,13})?[eE]\+[1-9]\d", re.ASCII)
_FULL_EXPONENT_FORM = re.compile(r"\d\.\d+[eE]\+?[1-9]\d", re.ASCII)
_SHORT_EXPONENT_FORM = re.compile(r"\d(?:\.\d+)?[eE]\+0?\d", re.ASCII)
_DIGITS_IN_GROUPS = re.compile(r"\d{4}(?:[ -]\d{3,6}){2,4}", re.ASCII)

_PLAIN_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|inf|infinity|nan)", re.ASCII | re.IGNORECASE
)
_NUMBER_BY_MARK = {
    ".": re.compile(
        r"[-+]?(?=\.?\d)(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:[eE][-+]?\d+)?",
        re.ASCII,
    ),
    ",": re.compile(
        r"[-+]?(?=,?\d)(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?(?:[eE][-+]?\d+)?", re.ASCII
    ),
}
_MARK_IN_DOUBT = re.compile(r",|\.\d{3}\b")
_CURRENCY_SIGNS = "".join(
    sign for sign in map(chr, range(0x10000)) if unicodedata.category(sign) == "Sc"
)
_CURRENCY_OR_SPACE = re.compile(
    rf"[A-Z]{{0,2}}[{_CURRENCY_SIGNS}]|[A-Z]{{3}}\s|\s[A-Z]{{3}}|kr\.?|zł|Kč|Fr\.|[\s'\u2019]"
)


class Problem(Enum):
    """Why a cell cannot be read."""

    NOT_A_NUMBER = auto()
    UNCLEAR_DECIMAL_MARK = auto()
    LOST_DIGITS = auto()
    NOT_A_LABEL = auto()
    NOT_A_TIME = auto()
    UNCLEAR_ZONE = auto()
    TIME_OUT_OF_RANGE = auto()


class RuleError(Exception):
    """A cell breaks its rule. The caller knows where it stands, and puts `problem` into words."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def text(cell: str) -> str | None:
    """Trim a cell, and take every spelling of "no value" for a blank.

    >>> text(" Food "), text("N/A")
    ('Food', None)
    """
    trimmed = cell.strip(_SPACES)
    if len(trimmed) <= LONGEST_BLANK and trimmed.lower() in _BLANKS:
        return None
    return trimmed


def float_as_text(value: float) -> str:
    """Write a float as it stands in a column of floats that is read as text."""
    if 1e-5 <= abs(value) < 1e-4:
        return format(Decimal(repr(value)), "f")
    return repr(value).replace("e-0", "e-")


def category(cell: str) -> str | None:
    """Read a category, in which 5411 and 5411.0 are one value, and so are True and TRUE."""
    trimmed = text(cell)
    if trimmed is None:
        return None
    folded = unicodedata.normalize("NFKC", trimmed).lower()
    whole_number = _WHOLE_WITH_POINT.fullmatch(folded)
    return whole_number[1] if whole_number else folded


def key(cell: str) -> str | None:
    """Read an id as the text that tells its entity from others.

    >>> key("007"), key("7.0"), key("1e+05"), key("1234 5678 9012")
    ('007', '7', '100000', '123456789012')
    """
    written = text(cell)
    if written is None or not _RESPELT_ID.search(written):
        return written
    if _DIGITS_IN_GROUPS.fullmatch(written):
        return written.replace(" ", "").replace("-", "")
    if _LONG_EXPONENT_FORM.fullmatch(written):
        raise RuleError(Problem.LOST_DIGITS)
    if _FULL_EXPONENT_FORM.fullmatch(written) and float(written) > LARGEST_EXACT_FLOAT:
        raise RuleError(Problem.LOST_DIGITS)
    if _SHORT_EXPONENT_FORM.fullmatch(written):
        written = float_as_text(float(written))
    whole, _, fraction = written.partition(".")
    is_whole_number = whole.isdecimal() and not fraction.strip("0")
    return whole if is_whole_number else written


def label(cell: str) -> int | None:
    """Read a label as 1 for fraud and 0 for genuine."""
    written = text(cell)
    if written is None:
        return None
    if written.lower() in _FRAUD_LABELS:
        return 1
    if written.lower() in _GENUINE_LABELS:
        return 0
    raise RuleError(Problem.NOT_A_LABEL)


def number(cell: str, mark: str | None) -> float | None:
    """Read a number whose decimal mark is `mark`, or None where nothing has settled that.

    >>> number("$1,234.50", "."), number("1.234,50 €", ","), number("(12)", None)
    (1234.5, 1234.5, -12.0)
    """
    written = text(cell)
    if written is None:
        return None
    may_hold_thousands = mark == "," and "." in written
    if not may_hold_thousands and _PLAIN_NUMBER.fullmatch(written):
        value = float(written)
        return None if math.isnan(value) else value
    return _grouped_number(_without_currency(written), mark)


def lone_number(cell: str, usual_mark: str | None) -> float | None:
    """Read a number that has no column around it: by the mark that it shows, else the usual one."""
    try:
        return number(cell, usual_mark)
    except RuleError:
        return number(cell, decimal_mark(cell) or usual_mark)


def decimal_mark(cell: str) -> str | None:
    """Give the only decimal mark with which the cell is a number, if there is just one.

    >>> decimal_mark("1,5"), decimal_mark("1,500")
    (',', None)
    """
    digits = _without_currency(cell.strip(_SPACES))
    marks = [mark for mark, shape in _NUMBER_BY_MARK.items() if shape.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None


def _grouped_number(digits: str, mark: str | None) -> float:
    if not _NUMBER_BY_MARK[mark or "."].fullmatch(digits):
        raise RuleError(Problem.NOT_A_NUMBER)
    if mark is None and _MARK_IN_DOUBT.search(digits):
        raise RuleError(Problem.UNCLEAR_DECIMAL_MARK)
    if mark == ",":
        return float(digits.replace(".", "").replace(",", "."))
    return float(digits.replace(",", ""))


def _without_currency(written: str) -> str:
    """Take the currency and spaces out of a number, and put its minus sign in front."""
    digits = _CURRENCY_OR_SPACE.sub("", written).replace("\u2212", "-")
    if digits.startswith("(") and digits.endswith(")"):
        return "-" + digits[1:-1]
    if digits.endswith("-"):
        return "-" + digits[:-1]
    return digits
