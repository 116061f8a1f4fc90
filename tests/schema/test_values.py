"""A JSON value reads as the same cell of a file does."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.io import times
from fraudsieve.io.tables import CellError
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import values
from fraudsieve.schema.normal_forms import FORMATS
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

COLUMNS = [
    *(Column(kind) for kind in ("number", "identifier", "category", "text")),
    *(Column("number", mark) for mark in ".,"),
    *(Column("identifier", form, placeholders=("0", "a")) for form in (None, *FORMATS.values())),
    *(Column("category", form, not_blank=("na",)) for form in (None, "digest")),
]
AWKWARD = [
    *("4.21E+15", "1e+05", "4111 1111 1111 1111", "007", "7.0", "5411.00", " a ", "NULL", "-"),
    *("1.234", "1,5", "$1,234.50", "Caf\xe9", "\uff21", "-0", "2024-000123", "12-34"),
    *("A.b+c@Gmail.com", "12 High St.", "::FFFF:1.2.3.4", " NA ", "fs1_abcdefgh"),
]
VALUES = st.one_of(
    st.sampled_from(AWKWARD),
    st.text("01 .,-+eEnaA", max_size=5),
    st.integers(-(2**63), 2**63 - 1),
    st.floats(allow_infinity=False),
)
TIME_COLUMNS = [
    TimeColumn(("t",), format="%d/%m/%Y"),
    TimeColumn(("t",), format="%Y-%m-%d"),
    TimeColumn(("t",), unit="s"),
]
TIMES = [
    *("2025-03-04", "2025-03-04 05:06:07", "2025-03-04T05:06:07.25Z", "2025-03-04T05:06:07-02:30"),
    *("2025-03-04T05:06:07+0000", "2025-03-04T05:06:07.123456789Z", "2025-02-30", "soon", "NA"),
    *("04/03/2025 05:06", "04/13/2025", "13/04/2025", "30-Apr-19", "1741064767", 20250304),
    *(1741064767, 1741064767.5, 1741064767000, 1e30, datetime(2025, 3, 4, 5, 6)),
]


def outcome(read):
    try:
        return read()
    except (CellError, FieldError):
        return "refused"


@settings(max_examples=600)
@given(st.sampled_from(COLUMNS), VALUES)
def test_cells(column, value):
    frame = pl.DataFrame({"x": [value]})
    expected = outcome(lambda: values.read_column(frame, "x", column)[0])
    assert outcome(lambda: values.reader(column)(value)) == expected


@pytest.mark.parametrize("time_column", TIME_COLUMNS)
@pytest.mark.parametrize("value", TIMES, ids=str)
def test_times(time_column, value):
    expected = outcome(lambda: times.read_times(pl.DataFrame({"t": [value]}), time_column)[0])
    assert outcome(lambda: values.moment(time_column, [value])) == expected


@pytest.mark.parametrize(
    ("parts", "time_format"),
    [
        (["04/03/2025", "05:00:00"], "%d/%m/%Y"),
        (["2025-03-04 00:00:00", 5], "%Y-%m-%d"),
        ([2025, 3, 4, 5], "%Y %m %d"),
        ([20250304, 500], "%Y%m%d %H%M"),
    ],
)
def test_a_time_in_several_fields(parts, time_format):
    row = {f"part{place}": part for place, part in enumerate(parts)}
    time_column = TimeColumn(tuple(row), format=time_format)
    expected = 1_741_064_400_000_000
    assert times.read_times(pl.DataFrame([row]), time_column).item() == expected
    assert values.moment(time_column, parts) == expected
    assert values.moment(time_column, [*parts[:-1], None]) is None


@pytest.mark.parametrize("form", FORMATS.values())
def test_a_token_has_no_normal_form(form):
    assert values.reader(Column("identifier", form))("fs1_abcdefgh") == "fs1_abcdefgh"


def test_numpys_values_read_as_pythons():
    assert values.identifier(np.int64(7)) == values.identifier(np.float32(7)) == "7"
    assert values.category(np.True_) == "true"


@pytest.mark.parametrize("kind", ["number", "date"])
def test_a_refusal_never_quotes_the_value(kind):
    with pytest.raises(FieldError) as error:
        values.reader(Column(kind))("ann@example.com")
    assert error.value.problem.startswith("is not a")
    assert "ann" not in error.value.problem
