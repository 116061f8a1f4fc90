"""A log as people save it gives the result of the clean file."""

import gzip
import io

import polars as pl
import polars.selectors as cs
import pytest
import xlsxwriter

import fraudsieve
from fraudsieve import InputError
from fraudsieve.io.read import read_tables

AMAZON = {
    "time": "EVENT_TIMESTAMP",
    "is_fraud": "EVENT_LABEL",
    "card_id": "ENTITY_ID",
    "payment_id": "EVENT_ID",
}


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
    amazon_log = log.with_columns(
        pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        pl.col("is_fraud").replace_strict({0: "legit", 1: "fraud"}),
        LABEL_TIMESTAMP=(pl.col("time") + pl.duration(days=30)).dt.to_string("%Y-%m-%dT%H:%M:%SZ"),
        ENTITY_TYPE=pl.lit("customer"),
    ).rename(AMAZON)
    roles = ["EVENT_LABEL", "EVENT_TIMESTAMP", "amount", "EVENT_ID", "LABEL_TIMESTAMP"]
    assert list(fraudsieve.inspect(amazon_log).roles.values()) == roles
    assert fraudsieve.build_features(amazon_log).rows() == clean[2]


def test_a_header_with_unnamed_or_numbered_columns_is_the_header(tmp_path):
    for content in (
        ",payment_id\n0,P1\n1,P2\n",
        "V1.1,0.5,x\n1,2,3\n4,5,6\n",
        "a,b,,\nc,d,e,f\ng,h,i,j\n",
    ):
        (tmp_path / "a.csv").write_text(content)
        assert len(read_tables(tmp_path, like=["a"])[0].frame) == 2


@pytest.mark.parametrize("title", range(0, 90, 9))
def test_the_separator_is_found_wherever_the_sample_ends(log, tmp_path, title):
    rows = log.head(200).with_columns(note=pl.lit("Smith, J; paid"))
    content = "x" * title + "\n" + text(rows, separator=";", decimal_comma=True)
    (tmp_path / "log.csv").write_text(content, encoding="utf-8")
    assert read_tables(tmp_path)[0].frame["note"].equals(rows["note"])


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


WRITERS = {
    "a.csv": lambda log: written(log.write_csv),
    "a.csv.gz": lambda log: gzip.compress(written(log.write_csv), mtime=0),
    "a.csv.zst": lambda log: written(log.write_csv, compression="zstd"),
    "a.jsonl": lambda log: written(log.write_ndjson),
    "a.parquet": lambda log: written(log.write_parquet),
    "a.xlsx": lambda log: written(log.write_excel),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_read_or_refused_by_name(log, tmp_path, name):
    content = WRITERS[name](log.head(20))
    refusals = []
    for place in range(0, len(content), len(content) // 60):
        flipped = bytearray(content)
        flipped[place] ^= 0xFF
        for damaged in (content[:place], flipped):
            (tmp_path / name).write_bytes(damaged)
            try:
                read_tables(tmp_path / name)
            except InputError as error:
                refusals.append(str(error))
    assert refusals
    assert all(name in refusal for refusal in refusals)
