"""How one cell is read as a time, and which date format its dates are in.

Files and the service share these rules. `times` applies them to whole columns. Day is never
guessed against month, and a format that is known is never turned round.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from fraudsieve.durations import DAY, SECOND, UNITS, YEAR
from fraudsieve.io import cell_rules, time_words
from fraudsieve.io.cell_rules import Problem, RuleError
from fraudsieve.io.time_formats import LATEST, compile_format

ISO = "%Y-%m-%d"

_YEAR_FIRST = (ISO, "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y %m %d")
_DAY_FIRST = ("%d-%m-%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%y", "%d/%m/%y", "%d.%m.%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m/%d/%Y", "%m.%d.%Y", "%m-%d-%y", "%m/%d/%y", "%m.%d.%y")
_SHORT_YEAR_FIRST = ("%y-%m-%d", "%y/%m/%d", "%y.%m.%d")
_NAMED_MONTH = (
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d %B %Y",
    "%B %d, %Y",
    "%B %d %Y",
    "%d. %B %Y",
    "%d/%b/%Y",
    "%d/%b/%y",
    "%Y %B %d",
)

DATE_FORMATS = (*_YEAR_FIRST, *_DAY_FIRST, *_MONTH_FIRST, *_SHORT_YEAR_FIRST, *_NAMED_MONTH)
"""The formats that are found without being named. Of two that read alike, the first is taken."""

_MONTH_WORD = r"[^\W\d_]{3,10}\.?"

DATE_SHAPE = (
    rf"^(?:\d{{1,4}}(?:[-/. ]|\. | de )(?:\d\d?|{_MONTH_WORD})(?:[-/. ]| de )\d"
    rf"|{_MONTH_WORD} \d\d?,? \d{{4}})"
)
"""How a cell starts if it is a date and not a number."""

DATE_PART = r"^(?:[0-9]{8}|\w+[-/., ]+(?:de )?\w+[-/., ]+(?:de )?[0-9]+|[^ ]+)"
"""The date at the start of a cell, without its time of day."""

_PLACEHOLDER_YEAR = "(?:000[01]|1601|1753|1800|2999|3000|4712|9999)"
PLACEHOLDER_DATE = (
    rf"^(?:\w{{1,9}}[-/. ]\w{{1,9}}[-/., ]+)?{_PLACEHOLDER_YEAR}(?:\d{{4}})?\b|^0(?:\.0)?$"
)
"""A date in one of the years with which databases say "never" or "not yet", or a bare 0."""

SERIAL_DATE = r"^(?:3[7-9]|4[0-9]|5[0-4])[0-9]{3}(?:[.,][0-9]+)?$"
"""A count of days as spreadsheets keep dates, from 2001 to 2050."""

SERIAL_1970 = 25_569
FAR_OFF = 2 * LATEST
EARLIEST_EPOCH_TIME = 20 * YEAR  # 1990
LATEST_EPOCH_TIME = 130 * YEAR  # 2100

_DATE_SHAPE = re.compile(DATE_SHAPE)
_SERIAL_DATE = re.compile(SERIAL_DATE)
_FRACTION_OF_DAY = re.compile(r"0[.,][0-9]+")
_DATE_PART = re.compile(DATE_PART)
_STRICT_ISO = re.compile(
    r"(?:19|2[0-8])\d\d-\d\d-\d\d"
    r"(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?[0-5]\d)?)?",
    re.ASCII,
)
_MIDNIGHT = re.compile(r" 00:00:00(?:\.0+)?$")
_PACKED_TIME_OF_DAY = re.compile(r" (%H%M(?:%S)?)$")
_OF_DIGITS_AND_SPACES = re.compile("%J|%H%M")
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def time_from_text(written: str, time_format: str) -> int:
    """Read trimmed text in a format, or in ISO 8601, as microseconds since 1970."""
    time = try_time_from_text(written, time_format)
    if time is None:
        is_zone = time_words.has_unclear_zone(written)
        raise RuleError(Problem.UNCLEAR_ZONE if is_zone else Problem.NOT_A_TIME)
    return time


def time_or_far_off(written: str, time_format: str) -> int:
    """Read text as `time_from_text` does, but a placeholder such as 9999-12-31 as `FAR_OFF`."""
    try:
        return time_from_text(written, time_format)
    except RuleError:
        if re.match(PLACEHOLDER_DATE, written):
            return FAR_OFF
        raise


def try_time_from_text(written: str, time_format: str) -> int | None:
    """Read trimmed text as `time_from_text` does, but give None where it is no such time."""
    takes_iso = ISO in other_formats(time_format)
    if takes_iso and _STRICT_ISO.fullmatch(written):
        try:
            moment = datetime.fromisoformat(written)
        except ValueError:
            pass  # no such day, or a leap second, which the format below does read
        else:
            return (moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)) // _MICROSECOND
    time = compile_format(time_format).read(written)
    if time is None and takes_iso:
        time = compile_format(ISO).read(written)
    if time is None and _SERIAL_DATE.match(written):
        return _seconds_in(written, less_days=SERIAL_1970) * SECOND
    return time


def time_from_count(count: float, unit: str) -> int:
    """Read a number of units as microseconds."""
    time = count * UNITS[unit]
    if abs(time) > LATEST:
        raise RuleError(Problem.TIME_OUT_OF_RANGE)
    return round(time)


def lone_time(cell: str, unit: str | None, time_format: str | None) -> int | None:
    """Read a time that has no column around it, from a log with this unit or format.

    >>> lone_time("36", "h", None) == lone_time("02/01/1970 12:00", None, "%d/%m/%Y")
    True
    """
    written = cell_rules.text(cell)
    if written is None:
        return None
    is_in_parts = time_format and " " in written and _OF_DIGITS_AND_SPACES.search(time_format)
    count = None if is_in_parts or _DATE_SHAPE.match(written) else _count(written)
    if count is not None:
        unit = unit or epoch_unit(count)
        if unit:
            return time_from_count(count, unit)
    known = time_format or ISO
    if count is not None:
        written = written.removesuffix(".0")
    time = try_time_from_text(written, known)
    if time is not None:
        return time
    date = _DATE_PART.match(written)
    return time_from_text(written, _format_of_lone_date(date[0] if date else "", known))


def epoch_unit(count: float) -> str | None:
    """Find the unit in which a number is a plausible time since 1970."""
    for unit in ("s", "ms", "us", "ns"):
        if EARLIEST_EPOCH_TIME <= count * UNITS[unit] <= LATEST_EPOCH_TIME:
            return unit
    return None


def time_part(cell: str, place: int, parts: int, time_format: str | None) -> str | None:
    """Read one of several cells that make a time when spaces are put between them.

    `place` counts from 0 up to the number of `parts`.
    """
    written = cell_rules.text(cell)
    if written is None:
        return None
    written = _MIDNIGHT.sub("", written).removesuffix(".0")
    if place == 0 and _SERIAL_DATE.match(written):
        return f"{_EPOCH + timedelta(seconds=_seconds_in(written, SERIAL_1970)):%Y-%m-%d}"
    if place < parts - 1:
        return written
    packed = _PACKED_TIME_OF_DAY.search(time_format or "")
    if packed:
        return written.zfill(len(packed[1]))  # 2927 is 00:29:27
    follows_date = parts in (2, 4)  # a date stands in one cell or in three
    if follows_date and _FRACTION_OF_DAY.fullmatch(written):
        seconds = min(_seconds_in(written), DAY // SECOND - 1)
        return f"{_EPOCH + timedelta(seconds=seconds):%H:%M:%S}"
    is_hour = follows_date and len(written) <= 2 and written.isdecimal()
    return f"{written}:00" if is_hour else written


@lru_cache(1000)
def other_formats(known: str) -> tuple[str, ...]:
    """List the date formats that a log may also use, when its own format is known.

    They are all those that cannot turn its day and month round.
    """
    fields = compile_format(known).fields
    if "day_count" in fields:
        return ()
    if "day" not in fields or "month" not in fields:
        return DATE_FORMATS
    order = [field for field in fields if field in ("year", "short_year", "month", "day")]
    match order:
        case ["year", "month", *_]:
            return DATE_FORMATS
        case ["short_year", "month", *_]:
            return (*_YEAR_FIRST, *_SHORT_YEAR_FIRST, *_NAMED_MONTH)
        case ["day", *_]:
            return (*_YEAR_FIRST, *_DAY_FIRST, *_NAMED_MONTH)
        case ["month", *_]:
            return (*_YEAR_FIRST, *_MONTH_FIRST, *_NAMED_MONTH)
        case _:
            return _NAMED_MONTH


def fitting_formats(
    dates: Sequence[str], candidates: Sequence[str], preferred: str | None = None
) -> list[str]:
    """Find the formats that read the most of these distinct dates, one for each way to read them.

    Several formats mean that the dates are ambiguous. `preferred` settles that, if it fits.

    >>> fitting_formats(["01/02/2024", "13/02/2024"], DATE_FORMATS)
    ['%d/%m/%Y']
    >>> fitting_formats(["01/02/2024"], DATE_FORMATS)
    ['%d/%m/%Y', '%m/%d/%Y']
    """
    readings = {
        candidate: [try_time_from_text(date, candidate) for date in dates]
        for candidate in candidates
        if any(compile_format(candidate).read(date) is not None for date in dates[:5])
    }
    if not readings:
        return []
    fewest_unread = min(times.count(None) for times in readings.values())
    fitting = [name for name, times in readings.items() if times.count(None) == fewest_unread]
    if preferred in fitting:
        return [preferred]
    first, *others = fitting
    rivals = []
    for other in others:
        # Most dates with two-digit years can also be read year first, but then they span decades.
        is_far_fetched = other in _SHORT_YEAR_FIRST and (
            _span(readings[other]) >= _span(readings[first])
        )
        if readings[other] != readings[first] and not is_far_fetched:
            rivals.append(other)
    return [first, *rivals]


@lru_cache(1000)
def _format_of_lone_date(date: str, known: str) -> str:
    formats = fitting_formats([date], other_formats(known))
    if len(formats) != 1:
        raise RuleError(Problem.NOT_A_TIME)
    return formats[0]


def _seconds_in(days: str, less_days: int = 0) -> int:
    """Read a spreadsheet's count of days, which is a hair off, to the nearest second."""
    return round((float(days.replace(",", ".")) - less_days) * (DAY // SECOND))


def _count(written: str) -> float | None:
    try:
        return cell_rules.lone_number(written, None)
    except RuleError:
        return None


def _span(times: Sequence[int | None]) -> int:
    read = [time for time in times if time is not None]
    return max(read) - min(read)
