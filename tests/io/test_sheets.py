"""A log as people save it gives the result of the clean file."""

import polars as pl
import polars.selectors as cs
import pytest
import xlsxwriter

import fraudsieve
from fraudsieve import InputError
from fraudsieve.io import periods
from fraudsieve.io.read import read_tables, scan_tables
from fraudsieve.io.times import TimeColumn

AMAZON = {"time": "EVENT_TIMESTAMP", "is_fraud": "EVENT_LABEL", "card_id": "ENTITY_ID"}
AMAZON |= {"payment_id": "EVENT_ID"}


def text(log, **options):
    return log.write_csv(**{"datetime_format": "%Y-%m-%d %H:%M:%S"} | options)


def spelt(log, amount):
    return log.with_columns(amount=pl.Series([amount(value) for value in log["amount"]]))


def swapped(number):
    return number.translate(str.maketrans(",.", ".,"))


FORMS = {
    "semicolons and decimal commas": lambda log: text(log, separator=";", decimal_comma=True),
    "tabs": lambda log: text(log, separator="\t"),
    "pipes": lambda log: text(log, separator="|"),
    "UTF-16": lambda log: text(log, separator="\t").encode("utf-16"),
    "Windows-1252": lambda log: text(log).encode("cp1252"),
    "a byte-order mark": lambda log: text(log, quote_style="always").encode("utf-8-sig"),
    "CRLF": lambda log: text(log, line_terminator="\r\n"),
    "CR": lambda log: text(log, line_terminator="\r"),
    "a title": lambda log: 'Payments, "March"\nExported:,2025-06-01\n\n' + text(log),
    "a title as wide as the table": lambda log: "Export,2025-06-01," * 4 + "EUR,1\n" + text(log),
    "spaces before quotes": lambda log: text(log, quote_style="always").replace(",", ", "),
    "commas after each payment": lambda log: (
        text(log).replace("\n", ",,\n").replace(",,\n", "\n", 1)
    ),
    "a long first cell": lambda log: text(
        log.with_columns(street=pl.Series(["a" * 90_000]).extend_constant("b", len(log) - 1))
    ),
    "a padded title": lambda log: "Payments" + ";" * 9 + "\n" + text(log, separator=";"),
    "empty rows": lambda log: "\n" + text(log).replace("\n", "\n\n,,,,,,,,,\n  \n", 30) + "\n\n",
    "empty columns": lambda log: text(log, line_terminator=",,\n"),
    "stray spaces": lambda log: text(log).replace(",", " , ").replace("\n", " \n"),
    "capital headers": lambda log: text(log.rename(str.upper)),
    "day first": lambda log: text(log, datetime_format="%d.%m.%Y %H:%M:%S"),
    "month first": lambda log: text(log, datetime_format="%-m/%-d/%Y %-I:%M:%S %p"),
    "month names": lambda log: text(log, datetime_format="%d %b %Y %H:%M:%S"),
    "dollars": lambda log: text(spelt(log, "${:,.2f}".format)),
    "euros": lambda log: text(spelt(log, lambda value: swapped(f"{value:,.2f} €")), separator=";"),
}


@pytest.fixture(scope="module")
def log(payments):
    return payments[::6].with_columns(pl.col("category").replace("dining", "caf\xe9"))


@pytest.fixture(scope="module")
def clean(log):
    detector = fraudsieve.Detector().fit(log)
    return detector, detector.score(log, keep="category"), fraudsieve.build_features(log).rows()


def assert_same(path, clean):
    detector, scores, features = clean
    got = detector.score(path, keep="category").with_columns(cs.string().str.strip_chars())
    assert got.equals(scores)
    assert (
        fraudsieve.build_features(path).with_columns(cs.string().str.strip_chars()).rows()
        == features
    )


@pytest.mark.parametrize("form", FORMS)
def test_text(log, clean, tmp_path, form):
    content = FORMS[form](log)
    (tmp_path / "log.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    assert_same(tmp_path / "log.csv", clean)


def test_excel_with_a_title_and_a_sheet_of_notes(log, clean, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "From the back office")
        sheet = book.add_worksheet("Log")
        sheet.write(0, 0, "Payments")
        log.write_excel(book, sheet, position="A3")
    assert_same(tmp_path / "log.xlsx", clean)
    assert fraudsieve.Detector().fit(tmp_path / "log.xlsx").summary_ == clean[0].summary_


def test_excel_with_two_tables_or_with_lost_digits_is_refused(log, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        for name in ("May", "June"):
            log.head().write_excel(book, name)
    cards = log.with_columns(card_id=pl.col("card_id").str.slice(1).cast(int) + 4 * 10**15)
    cards.write_excel(tmp_path / "cards.xlsx")
    for name, cause in (("two", "'May' and 'June'"), ("cards", "lost digits")):
        with pytest.raises(InputError, match=cause):
            fraudsieve.inspect(tmp_path / f"{name}.xlsx")


def test_amazon_fraud_detectors_columns(log, clean):
    theirs = log.with_columns(
        pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        pl.col("is_fraud").replace_strict({0: "legit", 1: "fraud"}),
        LABEL_TIMESTAMP=(pl.col("time") + pl.duration(days=7)).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        ENTITY_TYPE=pl.lit("customer"),
    ).rename(AMAZON)
    schema = ["EVENT_LABEL", "EVENT_TIMESTAMP", "amount", "EVENT_ID", "LABEL_TIMESTAMP"]
    assert list(fraudsieve.inspect(theirs).schema.values()) == schema
    assert fraudsieve.build_features(theirs).rows() == clean[2]


@pytest.mark.parametrize(
    "time",
    [
        pl.col("time"),
        pl.col("time")
        .dt.cast_time_unit("ns")
        .dt.replace_time_zone("UTC")
        .dt.convert_time_zone("Asia/Tokyo"),
        pl.col("time").dt.epoch("s"),
        pl.col("time").dt.to_string(),
    ],
)
def test_only_the_rows_between_two_times_are_read(log, tmp_path, time):
    log.with_columns(time).write_parquet(tmp_path / "log.parquet", row_group_size=100)
    start, end = log["time"].to_physical().gather([1000, 3000])
    table = periods.read_between(*scan_tables(tmp_path), TimeColumn(("time",), "s"), start, end)
    assert table.rows.to_list() == list(range(1000, 3000))


def test_history_before_the_look_back_is_not_read(detector, past, later, scores, tmp_path):
    """The first row groups are destroyed, which only reading them would show."""
    path = tmp_path / "past.parquet"
    past.write_parquet(path, row_group_size=1000)
    content = path.read_bytes()
    path.write_bytes(content[:4] + bytes(len(content) // 10) + content[4 + len(content) // 10 :])
    assert detector.score(later, history=path).equals(scores)
    with pytest.raises(InputError, match="Cannot read"):
        fraudsieve.inspect(path)


def test_a_header_with_unnamed_or_numbered_columns_is_the_header(tmp_path):
    for content in (
        ",payment_id\n0,P1\n1,P2\n",
        "V1.1,0.5,x\n1,2,3\n4,5,6\n",
        "a,b,,\nc,d,e,f\ng,h,i,j\n",
    ):
        (tmp_path / "a.csv").write_text(content)
        assert len(read_tables(tmp_path, like=["a"])[0].frame) == 2


def test_the_whole_history_settles_its_dates_although_only_some_is_kept(
    detector, past, later, scores
):
    past = past.filter(pl.col("time") >= pl.datetime(2025, 1, 13))
    history = past.with_columns(pl.col("time").dt.to_string("%m/%d/%Y %H:%M:%S"))
    assert detector.score(later, history=history).equals(scores)
    start, end = (
        past.filter(pl.col("time") >= pl.datetime(2025, 3, d))["time"].to_physical()[0]
        for d in (2, 12)
    )
    table = periods.read_between(
        *scan_tables(history), TimeColumn(("time",), format="%Y-%m-%d"), start, end
    )
    assert len(table.frame) == past["time"].to_physical().is_between(start, end, "left").sum()
