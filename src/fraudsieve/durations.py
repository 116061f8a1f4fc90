"""Times and durations, which are whole microseconds everywhere inside the package."""

import re

from fraudsieve.errors import InputError
from fraudsieve.messages import Option

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
YEAR = 365 * DAY
NEVER = 2**62

UNITS = {"ns": 0.001, "us": 1, "ms": 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}
_UNIT_WORDS = {YEAR: "year", DAY: "day", HOUR: "hour", MINUTE: "minute", SECOND: "second"}
_DURATION = re.compile(r"(?P<count>\d+(?:\.\d+)?) ?(?P<unit>[smhd])")
_LONGEST = 10 * YEAR


def parse(text: str, option: Option) -> int:
    """Read a duration such as `7d`, `36h` or `0`. An error names the `option` that gave it.

    >>> parse("36h", Option("label_delay")) / DAY
    1.5
    """
    cleaned = str(text).strip().lower()
    if cleaned == "0":
        return 0
    match = _DURATION.fullmatch(cleaned)
    if match:
        duration = float(match["count"]) * UNITS[match["unit"]]
        if duration <= _LONGEST:
            return round(duration)
    raise InputError(option, f" takes a duration up to ten years, such as 7d; got {text!r}.")


def spell(duration: float) -> str:
    """Write a duration in words, to about two digits.

    >>> [spell(duration) for duration in (45 * SECOND, HOUR, 7.5 * DAY)]
    ['45 seconds', '1 hour', '7.5 days']
    """
    unit = max((unit for unit in _UNIT_WORDS if unit <= abs(duration)), default=SECOND)
    count = duration / unit
    count = round(count, 1) if abs(count) < 10 else round(count)
    ending = "" if count == 1 else "s"
    return f"{count:g} {_UNIT_WORDS[unit]}{ending}"


def abbreviate(duration: int) -> str:
    """Write a window as it stands in feature names.

    >>> abbreviate(30 * DAY), abbreviate(60 * MINUTE), abbreviate(90 * MINUTE)
    ('30d', '1h', '90m')
    """
    unit = next((unit for unit in "dhm" if duration % UNITS[unit] == 0), "s")
    return f"{duration / UNITS[unit]:.0f}{unit}"
