"""A JSON value reads as the same cell of a file does."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.io import cells, times
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import values
from fraudsieve.schema.roles import Column
from fraudsieve.schema.values import read_column

COLUMNS = [Column(kind) for kind in ("number", "identifier", "category", "text")]
COLUMNS += [Column("number", ","), Column("number", ".")]
AWKWARD = ["4.21E+15", "1e+05", "4111 1111 1111 1111", "007", "7.0", "5411.00", " a ", "NULL", "-"]
AWKWARD += ["1.234", "1,5", "$1,234.50", "Caf\xe9", "\uff21", "-0", "2024-000123", "12-34"]
VALUES = (
    st.sampled_from(AWKWARD) | st.text("01 .,-+eEnaA", max_size=7) | st.integers(-(10**19), 10**19)
)


def outcome(read):
    try:
        return read()
    except (cells.CellError, values.FieldError):
        return "refused"


@settings(max_examples=600)
@given(st.sampled_from(COLUMNS), VALUES)
def test_cells(column, value):
    expected = outcome(lambda: read_column(pl.DataFrame({"x": [str(value)]}), "x", column)[0])
    assert outcome(lambda: values.reader(column)(value)) == expected


@pytest.mark.parametrize("clock", [TimeColumn(("t",), format="%d/%m/%Y"), TimeColumn(("t",), "s")])
@pytest.mark.parametrize(
    "value",
    ["2025-03-04", "2025-03-04 05:06:07", "2025-03-04T05:06:07.25Z", "2025-03-04T05:06:07-02:30",
     "04/03/2025 05:06", "2025-02-30", 1741064767, 1741064767.5, 1741064767000, "soon", 1e30],
)  # fmt: skip
def test_times(clock, value):
    expected = outcome(lambda: times.read_times(pl.DataFrame({"t": [value]}), clock)[0])
    assert outcome(lambda: values.moment(clock, [value])) == expected
