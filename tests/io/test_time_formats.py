"""A format reads a cell as Polars' own parser does."""

from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.io import time_rules, times
from fraudsieve.io.time_formats import compile_format

MOMENTS = st.lists(
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 12, 1)), min_size=1, max_size=20
)
USERS_FORMATS = [
    *("%d%b%Y:%H:%M:%S", "%Y%m%d%H%M%S", "%Y%m%d %H%M", "%-m/%-d/%y %-I:%M %p", "%e %h %Y %k:%M"),
    *("%F %T%.f", "%FT%T%.3f%:z", "%F %T%.6f %z", "%F %X.%3f", "%F %T.%9f", "%F %R %z %Z", "%+"),
    *("%c", "%D %r", "%x %l:%M%P", "%v", "%A, %B %d, %Y", "%Y-%j", "%G-W%V-%u", "%g %V %a"),
    *("%Y %U %w", "%Y %W %u", "%C%y-%m-%d", "%Y-%m", "%s", "%d%%%m%t%Y", "%Y年%m月%d日"),
]


def polars_reads(written, layout):
    return written.str.to_datetime(layout, strict=False, time_unit="us").to_physical().to_list()


def write(moments, layout, zone="Asia/Kolkata"):
    in_zone = pl.Series(moments).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return in_zone.dt.to_string(layout)


@pytest.mark.parametrize("layout", USERS_FORMATS)
@settings(max_examples=15)
@given(MOMENTS)
def test_a_users_format(layout, moments):
    written = write(moments, layout).str.strip_chars()
    expected = polars_reads(written, layout)
    assert None not in expected
    assert [compile_format(layout).read(cell) for cell in written] == expected


@settings(max_examples=150)
@given(
    MOMENTS,
    st.sampled_from(time_rules.DATE_FORMATS),
    st.sampled_from(
        ["", " %T", "T%T%.f%:z", " %R %z", " %-I:%M %p", ", %r", " %-H %-M", " %T UTC"]
    ),
    st.sampled_from(["Asia/Kolkata", "America/New_York"]),
    st.sampled_from([("", ""), ("1", "6"), ("0", ""), ("2", "3"), (" ", ""), ("00", "60")]),
)
def test_the_shortcut_follows_the_rule(moments, date_format, ending, zone, typo):
    written = write(moments, date_format + ending, zone).str.replace_all(*typo, literal=True)
    column = pl.concat([written] * 201)
    shortcut = times.read_strict_layouts(column, date_format)
    for cell, time in zip(written, shortcut, strict=False):
        assert time in (None, time_rules.try_time_from_text(cell, date_format))
    if typo == ("", ""):
        assert not shortcut.has_nulls()


@settings(max_examples=300)
@given(
    st.from_regex(
        r"20[0-9]{2}-[01][0-9]-[0-3][0-9]([T ][0-2][0-9]:[0-6][0-9](:[0-6][0-9](\.[0-9]{1,10})?)?"
        r"(Z|[-+][0-2][0-9]:?[0-6][0-9])?)?",
        fullmatch=True,
    )
)
def test_the_shortcut_for_one_iso_time_follows_the_format(cell):
    expected = compile_format(time_rules.ISO).read(cell)
    assert time_rules.try_time_from_text(cell, time_rules.ISO) == expected


def test_an_unknown_code_is_refused():
    with pytest.raises(ValueError, match="%Q"):
        compile_format("%Y-%Q")
