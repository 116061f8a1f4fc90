"""Totals, units and repeated headers are passed over by name, and payments never are."""

import pytest
import xlsxwriter

from fraudsieve import InputError
from fraudsieve.io import periods
from fraudsieve.io.read import read_tables, scan_tables
from fraudsieve.io.tables import SetAside
from fraudsieve.io.times import TimeColumn

HEADER = "id,time,amount,shop"
ROWS = [
    f"P{day},2024-03-{day} 10:00,{day}.50,{'Total' if day % 2 else 'Bar'}" for day in range(10, 30)
]
CLOCK = TimeColumn(("time",))


def write(tmp_path, rows, header=HEADER):
    (tmp_path / "log.csv").write_text("\n".join([header, *rows]))
    return tmp_path


@pytest.mark.parametrize(
    ("place", "row", "reason"),
    [
        (20, "Total,,400.00,", SetAside.TOTALS),
        (20, ',Grand total:,"$1,400.00",', SetAside.TOTALS),
        (20, "Summe,,400,EUR", SetAside.TOTALS),
        (20, ",,400.00,", SetAside.TOTALS),
        (7, "Subtotal,,94.50,", SetAside.TOTALS),
        (20, "Exported on 2024-04-01", SetAside.NOTE),
        (0, ",UTC,EUR,", SetAside.UNITS),
        (0, "text,yyyy-mm-dd,($),name", SetAside.UNITS),
        (9, HEADER, SetAside.REPEATED_HEADER),
        (9, "\ufeff" + HEADER, SetAside.REPEATED_HEADER),
    ],
)
def test_an_extra_row_is_counted_and_named(tmp_path, caplog, place, row, reason):
    (table,) = read_tables(write(tmp_path, [*ROWS[:place], row, *ROWS[place:]]))
    assert table.set_aside == {reason: [place]}
    assert [",".join(row) for row in table.frame.rows()] == ROWS
    assert f"row {place + 1}: {reason.description}" in caplog.text


@pytest.mark.parametrize("row", ["P1,,3.50,Total", ",2024-03-30 10:00,400.00,", "P1,soon,many,Bar"])
def test_an_odd_payment_is_no_extra_row(tmp_path, row):
    assert len(read_tables(write(tmp_path, [row, *ROWS, row]))[0].frame) == 22


def test_a_shop_called_total_is_no_total(tmp_path):
    rows = [f"Total,{1700000000 + row},{row}.5" for row in range(20)]
    assert len(read_tables(write(tmp_path, rows, "shop,time,amount"))[0].frame) == 20


def test_a_sheet_has_extra_rows_too(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        rows = [
            ["id", "amount"],
            ["", "EUR"],
            *([f"P{n}", n + 0.5] for n in range(9)),
            ["Total", 40.5],
        ]
        for place, row in enumerate(rows):
            sheet.write_row(place, 0, row)
    assert read_tables(tmp_path)[0].set_aside == {SetAside.UNITS: [0], SetAside.TOTALS: [10]}


def test_rows_keep_their_numbers(tmp_path):
    rows = [",UTC,EUR,", *ROWS[:5], "", HEADER, *ROWS[5:]]
    (scan,) = scan_tables(write(tmp_path, rows))
    times = periods.read_times(scan, CLOCK)
    table = periods.read_between(scan, CLOCK, times[4], times[6])
    assert table.rows.to_list() == [5, 8]
    assert table.times.to_list() == times[4:6].to_list()
    with pytest.raises(InputError, match="row 24: "):
        periods.read_times(*scan_tables(write(tmp_path, [*rows, "P1,soon,1,Bar"])), CLOCK)
