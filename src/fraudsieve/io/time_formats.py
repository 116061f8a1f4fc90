"""Reading one cell in a time format such as `%d/%m/%Y %H:%M`.

Formats are written as for Rust's chrono and for Polars, whose codes Python's `strptime` knows only
in part. A format that holds only a date may be followed by any usual time of day. One code
is added: `%J` is a count of days from the log's own zero.
"""

import re
from collections.abc import Mapping
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from fraudsieve.durations import DAY, HOUR, MINUTE, SECOND, YEAR
from fraudsieve.io.time_words import MONTHS, respelled

EARLIEST = -100 * YEAR  # which keeps %Y from taking "19" for a year
LATEST = 1000 * YEAR

_EPOCH_DAY = date(1970, 1, 1).toordinal()
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}
_WEEKDAY_NUMBERS = {name[:3]: number for number, name in enumerate(_WEEKDAYS, 1)}


class _Code(NamedTuple):
    """What a code such as `%d` reads: the name of its field, and the pattern of its text."""

    field: str
    pattern: str


def _any_of(*names: str) -> str:
    return f"(?i:{'|'.join(names)})"


_TWO_DIGITS = "[0-9]{1,2}"
_OFFSET = "[-+][0-9]{2}[: ]?[0-5][0-9]"
_LOOSE_OFFSET = "[Zz]|[-+][0-9]{2}(?:[: ]?[0-5][0-9])?"

_CODES = {
    "%Y": _Code("year", "[0-9]{1,4}"),
    "%C": _Code("century", _TWO_DIGITS),
    "%y": _Code("short_year", _TWO_DIGITS),
    "%m": _Code("month", _TWO_DIGITS),
    "%b": _Code("month_name", _any_of(*_MONTH_NUMBERS)),
    "%B": _Code("month_name", _any_of(*MONTHS, *_MONTH_NUMBERS)),
    "%d": _Code("day", _TWO_DIGITS),
    "%j": _Code("day_of_year", "[0-9]{1,3}"),
    "%J": _Code("day_count", "[0-9]{1,5}"),
    "%a": _Code("weekday_name", _any_of(*_WEEKDAY_NUMBERS)),
    "%A": _Code("weekday_name", _any_of(*_WEEKDAYS, *_WEEKDAY_NUMBERS)),
    "%u": _Code("weekday", "[1-7]"),
    "%w": _Code("weekday", "[0-6]"),
    "%U": _Code("week_from_sunday", _TWO_DIGITS),
    "%W": _Code("week_from_monday", _TWO_DIGITS),
    "%V": _Code("iso_week", _TWO_DIGITS),
    "%G": _Code("iso_year", "[0-9]{1,4}"),
    "%g": _Code("short_iso_year", _TWO_DIGITS),
    "%H": _Code("hour", _TWO_DIGITS),
    "%I": _Code("hour", _TWO_DIGITS),
    "%p": _Code("half_of_day", "[AaPp][Mm]"),
    "%M": _Code("minute", _TWO_DIGITS),
    "%S": _Code("second", _TWO_DIGITS),
    "%f": _Code("nanoseconds", "[0-9]{1,9}"),
    "%.f": _Code("fraction", r"(?:\.[0-9]+)?"),
    "%.3f": _Code("fraction", r"(?:\.[0-9]{3})?"),
    "%.6f": _Code("fraction", r"(?:\.[0-9]{6})?"),
    "%.9f": _Code("fraction", r"(?:\.[0-9]{9})?"),
    "%3f": _Code("fraction", "[0-9]{3}"),
    "%6f": _Code("fraction", "[0-9]{6}"),
    "%9f": _Code("fraction", "[0-9]{9}"),
    "%z": _Code("offset", _OFFSET),
    "%#z": _Code("offset", _LOOSE_OFFSET),
    "%Z": _Code("zone_name", r"\S*"),
    "%s": _Code("epoch_seconds", "[0-9]{1,18}"),
}
_ABBREVIATIONS = {
    "%F": "%Y-%m-%d",
    "%D": "%m/%d/%y",
    "%x": "%m/%d/%y",
    "%v": "%d-%b-%Y",
    "%R": "%H:%M",
    "%T": "%H:%M:%S",
    "%X": "%H:%M:%S",
    "%r": "%I:%M:%S %p",
    "%c": "%a %b %d %H:%M:%S %Y",
    "%+": "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%e": "%d",
    "%h": "%b",
    "%k": "%H",
    "%l": "%I",
    "%P": "%p",
    "%:z": "%z",
    "%::z": "%z",
    "%:::z": "%z",
    "%t": " ",
    "%n": " ",
}
_TIME_OF_DAY_FIELDS = {
    *("hour", "minute", "second", "fraction", "half_of_day", "offset", "epoch_seconds")
}
_DAY_COUNTS = {"day_of_year", "iso_week", "week_from_sunday", "week_from_monday"}
_PIECE = re.compile(r"%[-_0]?(?:\.?[369]?f|:*z|#z|.?)|.", re.DOTALL)

_USUAL_TIME_OF_DAY = rf"""(?x:
    (?:[Tt]|,?\s)\s*+ (?P<hour>[0-9]{{1,2}}+)
    (?:
        (?:[:\s]\s*+|(?=[0-9]{{2}})) (?P<minute>[0-9]{{1,2}}+)
        (?: (?:[:\s]\s*+|(?=[0-9]{{2}})) (?P<second>[0-9]{{1,2}}+) (?P<fraction>\.[0-9]+)? )?
    )?
    (?: \s*+ (?P<half_of_day>[AaPp][Mm]) )?
    (?(minute) (?: \s*+ (?P<offset>UTC|{_LOOSE_OFFSET}) )? )
)?"""


class TimeFormat:
    """A time format, ready to read cells. Get one from `compile_format`.

    Attributes
    ----------
    fields
        What the format holds, in order, such as `("day", "month", "year")`.
    is_date_alone
        Whether the format leaves open how the time of day is written.
    strict_shape
        A pattern for the cells that follow the format to the letter.
    """

    def __init__(self, written: str) -> None:
        fields: list[str] = []
        lenient = ""
        strict = ""
        for piece in _pieces(with_zone_as_offset(written)):
            if piece in _CODES:
                field, pattern = _CODES[piece]
                group = "?:" if field in fields else f"?P<{field}>"
                lenient += rf"\s*+(?>({group}{pattern}))"
                strict += f"(?:{pattern})"
                fields.append(field)
            elif piece.startswith("%") and piece != "%%":
                raise ValueError(f"{piece} is not a code of a time format.")
            else:
                literal = piece[-1]
                lenient += r"\s*+" if literal.isspace() else re.escape(literal)
                strict += f"\\x{{{ord(literal):x}}}"
        self.fields = tuple(fields)
        self.strict_shape = f"^{strict}$"
        self.is_date_alone = _TIME_OF_DAY_FIELDS.isdisjoint(fields)
        if self.is_date_alone:
            lenient += _USUAL_TIME_OF_DAY
        self._pattern = re.compile(lenient)

    def read(self, cell: str) -> int | None:
        """Give microseconds since 1970 in UTC, or None if the cell is no time in this format.

        >>> compile_format("%d/%m/%y").read("02/01/70 00:00:01") == DAY + SECOND
        True
        """
        match = self._pattern.fullmatch(cell) or self._pattern.fullmatch(respelled(cell))
        if match is None:
            return None
        try:
            time = _time(match.groupdict(""))
        except ValueError:
            return None
        return time if EARLIEST <= time <= LATEST else None


@lru_cache(1000)
def compile_format(written: str) -> TimeFormat:
    """Make a format ready to read cells. Raise ValueError if it has an unknown code."""
    return TimeFormat(written)


def with_zone_as_offset(written: str) -> str:
    """Let `%Z` read the offset that a zone's abbreviation is respelled as, unless `%z` gives it."""
    return written if re.search("%[:#]*z", written) else written.replace("%Z", "%#z")


def _pieces(written: str) -> list[str]:
    """Split a format into single characters and codes, without padding or abbreviations."""
    pieces = []
    for padded in _PIECE.findall(written):
        piece = re.sub("^%[-_0]", "%", padded)
        pieces += _pieces(_ABBREVIATIONS[piece]) if piece in _ABBREVIATIONS else [piece]
    return pieces


def _time(fields: Mapping[str, str]) -> int:
    """Put the fields of a cell together. Raise ValueError if there is no such time."""
    if "epoch_seconds" in fields:
        return int(fields["epoch_seconds"]) * SECOND + _microseconds(fields)
    if "day_count" in fields:
        midnight = int(fields["day_count"]) * DAY
    else:
        midnight = (_date(fields).toordinal() - _EPOCH_DAY) * DAY
    return midnight + _time_of_day(fields) + _microseconds(fields) - _offset(fields)


def _date(fields: Mapping[str, str]) -> date:
    if "day" not in fields and not _DAY_COUNTS.isdisjoint(fields):
        return _counted_date(fields)
    if "month_name" in fields:
        month = _MONTH_NUMBERS[fields["month_name"][:3].lower()]
    else:
        month = int(fields.get("month", 1))
    day = date(_year(fields), month, int(fields.get("day", 1)))
    has_weekday = "weekday" in fields or "weekday_name" in fields
    if has_weekday and _weekday(fields) != day.isoweekday():
        raise ValueError("The date falls on another weekday.")
    return day


def _counted_date(fields: Mapping[str, str]) -> date:
    """Find a date that is given as a day of the year, or as a day of a numbered week."""
    if "iso_week" in fields:
        iso_year = int(fields.get("iso_year") or _full_year(fields.get("short_iso_year", "")))
        return date.fromisocalendar(iso_year, int(fields["iso_week"]), _weekday(fields))
    year = _year(fields)
    if "day_of_year" in fields:
        day = datetime.strptime(f"{year} {fields['day_of_year']}", "%Y %j")
    elif "week_from_sunday" in fields:
        week = fields["week_from_sunday"]
        day = datetime.strptime(f"{year} {week} {_weekday(fields)}", "%Y %U %u")
    else:
        week = fields["week_from_monday"]
        day = datetime.strptime(f"{year} {week} {_weekday(fields)}", "%Y %W %u")
    if day.year != year:
        raise ValueError("The year has no such day.")
    return day.date()


def _year(fields: Mapping[str, str]) -> int:
    if "year" in fields:
        return int(fields["year"])
    short_year = fields.get("short_year", "")
    if "century" in fields:
        return 100 * int(fields["century"]) + int(short_year)
    return _full_year(short_year)


def _full_year(two_digits: str) -> int:
    """Take a short year for one from 1970 to 2069."""
    year = int(two_digits)
    return year + (2000 if year < 70 else 1900)


def _weekday(fields: Mapping[str, str]) -> int:
    """Give the day of the week, from 1 for Monday to 7 for Sunday."""
    if "weekday_name" in fields:
        return _WEEKDAY_NUMBERS[fields["weekday_name"][:3].lower()]
    return int(fields.get("weekday", "")) or 7


def _time_of_day(fields: Mapping[str, str]) -> int:
    hour = int(fields.get("hour") or 0)
    minute = int(fields.get("minute") or 0)
    second = int(fields.get("second") or 0)
    half_of_day = fields.get("half_of_day")
    if half_of_day:
        if not 1 <= hour <= 12:
            raise ValueError("The hour is not on a twelve-hour clock.")
        hour = hour % 12 + (12 if half_of_day.lower() == "pm" else 0)
    if hour > 23 or minute > 59 or second > 60:  # 60 is a leap second
        raise ValueError("There is no such time of day.")
    return hour * HOUR + minute * MINUTE + second * SECOND


def _microseconds(fields: Mapping[str, str]) -> int:
    fraction = fields.get("fraction")
    if fraction:
        return int(fraction.removeprefix(".")[:6].ljust(6, "0"))
    return int(fields.get("nanoseconds", 0)) // 1000


def _offset(fields: Mapping[str, str]) -> int:
    """Give how far the cell's clock is ahead of UTC."""
    written = fields.get("offset", "")
    if not written.startswith(("+", "-")):
        return 0
    hours = int(written[1:3])
    minutes = int(written[3:].lstrip(": ") or 0)
    if hours > 23:
        raise ValueError("There is no such offset.")
    offset = hours * HOUR + minutes * MINUTE
    return -offset if written.startswith("-") else offset
