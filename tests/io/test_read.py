import gzip
import json
import uuid
import zipfile
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from fraudsieve import InputError
from fraudsieve.io import cells
from fraudsieve.io.read import read_tables, with_sheet
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints


def test_every_kind_of_file_gives_the_same_log(past, tmp_path):
    frame = past.head(500)
    frame.write_csv(tmp_path / "a.csv")
    frame.write_csv(tmp_path / "a.csv.zst", compression="zstd")
    frame.write_parquet(tmp_path / "a[1].parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    (tmp_path / "A.CSV.gz").write_bytes(gzip.compress(frame.write_csv().encode()))
    frame.write_ndjson(tmp_path / "a.txt")
    frame.write_ndjson(tmp_path / "lines.json")
    frame.write_json(tmp_path / "array.json")
    answer = {"has_more": False, "data": json.loads(frame.write_json())}
    (tmp_path / "answer.json").write_text(json.dumps(answer, indent=2))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("log/1.csv", frame[:200].write_csv())
        archive.writestr("log/2.csv", frame[200:].write_csv())
        archive.writestr("__MACOSX/log/._1.csv", b"\0")
        archive.writestr("README.txt", "The log")
    with zipfile.ZipFile(tmp_path / "b.zip", "w") as archive:
        archive.write(tmp_path / "a[1].parquet", "a.parquet")
    expected = load_log(frame, Hints()).log
    for source in [*tmp_path.iterdir(), pd.DataFrame(frame.to_dict(as_series=False)), frame.lazy()]:
        log = load_log(source, Hints()).log
        assert log.frame.equals(expected.frame), source
        assert log.time.tolist() == expected.time.tolist()


def test_a_folder_is_its_data_files(tmp_path):
    for name in ("day=1/a.csv", "b.csv", "_temporary/c.csv", ".d.csv", "notes.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x\n1\n")
    assert len(read_tables(tmp_path)) == 2


def test_a_late_fraction_is_read_as_written(tmp_path):
    (tmp_path / "a.csv").write_text("size\n" + "1\n2\n" * 75_000 + "1.5\n1e+05\n")
    assert load_log(tmp_path, Hints()).log.frame["size"].sum() == 225_000 + 100_001.5


def test_one_card_in_three_kinds_of_file_is_one_entity(tmp_path):
    card = 4000000000000000006
    pl.DataFrame({"card_id": [card], "amount": [1]}).write_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.csv").write_text(f"card_id,amount\n{card},2\n{card + 8},3\n")
    lines = f'{{"card_id": {card}, "amount": 4}}\n{{"card_id": "{card}", "amount": 5}}\n'
    (tmp_path / "c.jsonl").write_text(lines)
    log = load_log(tmp_path, Hints()).log.frame.sort("amount")
    assert (log["card_id"] == log["card_id"][0]).to_list() == [True, True, False, True, True]


def test_folders_named_like_columns_are_columns(tmp_path):
    for folder in ("x=9/shop=A%2FB", "x=9/shop=__HIVE_DEFAULT_PARTITION__"):
        (tmp_path / folder).mkdir(parents=True)
        pl.DataFrame({"x": [1]}).write_parquet(tmp_path / folder / "0.parquet")
    assert [table.frame.row(0) for table in read_tables(tmp_path)] == [(1, "A/B"), (1, None)]


@pytest.mark.parametrize("library", [pl, pd])
def test_binary_ids_are_read_as_their_text(library):
    card = uuid.UUID(int=7919 << 64)
    (table,) = read_tables(library.DataFrame({"card": [card.bytes, b"C-12", b"\xff\x01", None]}))
    assert table.frame["card"].to_list() == [str(card), "C-12", "ff01", None]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_typed_decimal_has_no_thousands_and_loses_no_digits(library):
    columns = {"amount": [Decimal("12.500")], "card": [Decimal("4000000000000000006.000")]}
    (table,) = read_tables(library.DataFrame(columns))
    assert cells.numbers(table.frame["amount"], ",").item() == 12.5
    assert cells.keys(table.frame["card"]).item() == "4000000000000000006"


def test_a_column_of_lists_stays_visible():
    (table,) = read_tables(pl.DataFrame({"order": [{"items": [1, 2], "total": 3}]}))
    assert table.unreadable == ("order.items",)
    assert table.frame.to_dicts() == [{"order.items": None, "order.total": 3}]
    with pytest.raises(InputError, match="holds lists"):
        table.require(["order.items"])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["Card Id", "CARTAO"], ["card_id", "Cartão"]),
        (["cardId", "V1.1"], ["card_id", "V1.1"]),
        (["card_id", "Card Id"], ["card_id", "Card Id"]),
        (["card-id", "Card Id"], ["card-id", "Card Id"]),
        (["CARD_ID", "Card Id"], ["card_id", "Card Id"]),
    ],
)
def test_a_name_takes_its_known_spelling_where_that_leaves_no_doubt(header, names):
    frame = pl.DataFrame({name: [1] for name in header})
    assert read_tables(frame, like=["card_id", "Cartão", "V11"])[0].frame.columns == names


def test_a_sheet_can_be_named(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        for month in ("May", "June"):
            pl.DataFrame({"month": [month] * 20}).write_excel(book, month)
    other = pl.DataFrame({"month": ["July"]})
    tables = read_tables(with_sheet([tmp_path, other], "june"))
    assert [table.frame[0, 0] for table in tables] == ["June", "July"]
    for sheet in (None, "April"):
        with pytest.raises(InputError, match="`sheet`"):
            read_tables(with_sheet(tmp_path, sheet))


@pytest.mark.parametrize("dtype", ["Int64", "category"])
def test_long_ids_beside_a_blank_survive_pandas(dtype):
    ids = pd.Series([4000000000000000006, 4000000000000000014, None], dtype="Int64").astype(dtype)
    frame = read_tables(pd.DataFrame({"card": ids}))[0].frame
    assert cells.keys(frame["card"]).to_list() == [
        "4000000000000000006",
        "4000000000000000014",
        None,
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"x,y\n", "holds no payments"),
        ("a.csv", b"x,y\n1,2,3\n", "more cells"),
        ("a.csv", b"x,x\n1,2\n", "two columns named 'x'"),
        ("a.csv", b"x,y\n1,2\n1,2\n1,2,3\n", "row 3 has more cells"),
        ("a.csv", "x,y\n1,2\n".encode("utf-16-le"), "UTF-8"),
        ("a.csv", b'x,y\n1,"2\n3,4\n', "quote"),
        ("a.csv", b"2025-01-01,2.50\n2025-01-02,3.50\n", "column names"),
        pytest.param(
            "a.csv", b"x,y\n" + b"1,2\n" * 99 + b"1," + b"a" * 100_001, "100,000", id="cell"
        ),
        pytest.param("a.csv", b"x," * 5001 + b"\n", "5,000", id="columns"),
        pytest.param("a.csv.gz", gzip.compress(b"1,2\n" * 2**26, 6), "own size", id="inflated"),
        ("a.csv.gz", gzip.compress(b"x,y\n1,2\n", mtime=0)[:-9], "damaged or cut short"),
        ("a.csv", b"x,y\n1,\x002\n", "NUL byte"),
        ("a.csv", b"x,y\n\x81\x8d,2\n", "not UTF-8, UTF-16 or Windows-1252"),
        pytest.param(
            "a.csv", b"x,y\n" + b"1,2\n" * 99 + b"1,2,3,4,5\n", "row 100 has more", id="late"
        ),
        ("a.csv", "amount,y\n1.234 €,1\n950 €,2\n".encode(), "thousands or decimals"),
        ("a.xlsx", b"x,y\n1,2\n", "not an Excel workbook"),
        ("a.csv", b"4111111111111111,2\n4111111111111111,3\n", "column names"),
        ("a.csv", b"Ann Lee,food,2.50\nBo Ek,fuel,3.50\n", "column names"),
        ("a.csv", b"Ann Lee,ann@example.org\nBo Ek,bo@example.org\n", "column names"),
        ("a.zip", b"PK", "not a ZIP archive"),
        ("a.parquet", b"PAR1", "damaged"),
        ("a.jsonl", b'{"x": 1}\n{"x":', "not a JSON object"),
        ("a.pdf", b"%PDF", "what kind of file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause) as error:
        load_log(tmp_path / name, Hints())
    assert name in str(error.value)
