"""The rules for one cell, and the shortcuts that columns take around them."""

from collections import Counter
from functools import partial

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fraudsieve.io import cell_rules, cells
from fraudsieve.io.cell_rules import Problem, RuleError
from fraudsieve.io.tables import CellError

AWKWARD = [
    *("4.21E+15", "1e+05", "4111 1111 1111 1111", "007", "7.0", "5411.00", "2024-000123"),
    *(" a ", "\xa0NULL\u2003", "\x1ca", "-", "Caf\xe9", "\uff21", "\u0130", "\u0663", "Yes"),
    *("1.234", "1,5", "$1,234.50", "-0", "-nan", "inf", "1.", ".5", "1_0", "1e999"),
]
AMOUNTS = st.from_regex(
    r"-?(\$|€ |USD )?[0-9]{1,4}([., ][0-9]{3}){0,2}([.,][0-9]{1,5})?( €| EUR|-)?", fullmatch=True
)
CELLS = st.sampled_from(AWKWARD) | AMOUNTS | st.text("019 .,-+eEnaA$\t", max_size=8) | st.text()
COLUMNS = st.lists(st.none() | CELLS, max_size=6).map(lambda rows: pl.Series("x", rows, pl.String))


def assert_follows_rule(read_column, rule, column):
    """The column gives each cell's result, or is refused at the first cell that the rule is."""
    expected = []
    for cell in column:
        try:
            expected.append(None if cell is None else rule(cell))
        except RuleError:
            with pytest.raises(CellError) as refusal:
                read_column(column)
            assert refusal.value.row == len(expected)
            return
    assert read_column(column).to_list() == expected


@pytest.mark.parametrize(
    ("read_column", "rule"),
    [
        (cells.text, cell_rules.text),
        (cells.categories, cell_rules.category),
        (cells.keys, cell_rules.key),
        (cells.labels, cell_rules.label),
    ],
)
@settings(max_examples=200)
@given(COLUMNS)
def test_a_column_follows_the_rule(read_column, rule, column):
    assert_follows_rule(read_column, rule, column)


@settings(max_examples=400)
@given(COLUMNS | st.lists(AMOUNTS, min_size=1, max_size=3).map(pl.Series), st.sampled_from(".,"))
def test_a_column_of_numbers_follows_the_rule(column, usual_mark):
    votes = Counter(map(cell_rules.decimal_mark, column.drop_nulls()))
    mark = None if votes["."] == votes[","] else max(".,", key=votes.__getitem__)
    assert cells.decimal_mark(column) == mark
    for fallback in (usual_mark, None):
        rule = partial(cell_rules.number, mark=mark or fallback)
        assert_follows_rule(partial(cells.numbers, usual_mark=fallback), rule, column)


def test_columns_and_the_rule_trim_the_same_characters():
    characters = [chr(code) for code in range(0x3100)]
    padded = pl.Series([f"{character}word{character}" for character in characters])
    assert_follows_rule(cells.text, cell_rules.text, padded)


@settings(max_examples=300)
@given(st.floats(allow_nan=False) | st.floats(1e-7, 1e-3))
def test_a_float_is_written_as_its_column_is(value):
    assert cell_rules.float_as_text(value) == pl.Series([value]).cast(pl.String).item()


@pytest.mark.parametrize(
    ("cell", "problem"),
    [("1,234", Problem.UNCLEAR_DECIMAL_MARK), ("$", Problem.NOT_A_NUMBER)],
)
def test_the_problem_is_data(cell, problem):
    with pytest.raises(RuleError) as error:
        cell_rules.lone_number(cell, None)
    assert error.value.problem is problem
