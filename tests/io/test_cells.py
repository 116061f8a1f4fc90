import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.io import cells
from fraudsieve.io.tables import Table, located


def read(parse, values, *args, dtype=None):
    column = pl.Series("x", values, dtype)
    with located(Table("log.csv", column.to_frame())):
        return parse(column, *args).to_list()


def test_ids_keep_every_digit_and_zero():
    ids = ["4000000000000000006", "4000000000000000014", "007", "7"]
    assert read(cells.keys, [*ids, "", None, "NULL"]) == [*ids, None, None, None]


@pytest.mark.parametrize(
    "written",
    [4111111111111111, 4111111111111111.0, "4111111111111111.0", " 4111 1111 1111 1111"],
)
def test_one_card_is_one_key_however_it_is_stored(written):
    assert read(cells.keys, [written]) == ["4111111111111111"]


def test_a_short_id_in_exponent_form_is_whole():
    assert read(cells.keys, ["99999", "1e+05"]) == ["99999", "100000"]


@pytest.mark.parametrize(
    "ruined", ["4.21E+15", "4,21E+15", 4e18, "1.2345678901234568e+18", "1.2345678901234568E18"]
)
def test_ids_that_lost_digits_are_refused(ruined):
    with pytest.raises(InputError, match=r"log.csv, column 'x', row 1: .* lost digits"):
        read(cells.keys, [ruined])


@pytest.mark.parametrize(
    "pair", [(1, 0), (1.0, 0.0), ("1", "0"), ("TRUE", "false"), ("Yes", " NO"), ("Fraud", "legit")]
)
def test_labels_in_any_spelling(pair):
    assert read(cells.labels, [*pair, None]) == [1, 0, None]


def test_a_third_label_is_named():
    with pytest.raises(InputError, match="row 3: a value of the form 'xxxxx' is not a label"):
        read(cells.labels, ["1", "0", "maybe"])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["$1,234.50", "-12.00", "0", "(3.10)", "-$4"], [1234.5, -12, 0, -3.1, -4]),
        (["1.234,50 €", "12", "1.000", "-0,5"], [1234.5, 12, 1000, -0.5]),
        (["1 234,50", "EUR 7,25"], [1234.5, 7.25]),
        (["1'234.50", "1,23,456.00"], [1234.5, 123456]),
        (["1", "1e+05", "1.5", "NA", None], [1, 100_000, 1.5, None, None]),
    ],
)
def test_numbers_as_people_write_them(written, expected):
    assert read(cells.numbers, written) == expected


def test_a_comma_that_no_cell_settles_needs_the_models_mark():
    with pytest.raises(InputError, match="thousands or decimals"):
        read(cells.numbers, ["1,234", "12"])
    assert read(cells.numbers, ["1,234"], ".") == [1234]
    assert read(cells.numbers, ["1,234"], ",") == [1.234]
    assert read(cells.numbers, ["1.25"], ",") == [1.25]


@pytest.mark.parametrize(
    ("stray", "shown"),
    [
        ("1,5", "'1,5'"),
        ("1.2.3", "'1.2.3'"),
        ("Zoë Smith", "a value of the form 'xxx xxxxx'"),
        ("078-05-1120", "a value of the form '999-99-9999'"),
        ("ann@example.org", "a value of the form .*"),
    ],
)
def test_a_stray_cell_is_quoted_only_if_it_cannot_be_personal(stray, shown):
    with pytest.raises(InputError, match=f"row 3: {shown} is not a number"):
        read(cells.numbers, ["1.50", "2.25", stray])


def test_a_value_that_many_rows_share_is_quoted():
    with pytest.raises(InputError, match="row 2: 'pending' is not a label"):
        read(cells.labels, ["1", "pending"] * 20)


@pytest.mark.parametrize("rows", [1, 50])
def test_an_error_never_holds_a_card_number(rows):
    with pytest.raises(InputError, match="row 1") as error:
        read(cells.labels, ["4111111111111111"] * rows)
    assert "411111" not in str(error.value)
