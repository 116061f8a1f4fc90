import gzip

import pandas as pd
import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.io.read import read_tables
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints


def test_every_kind_of_file_gives_the_same_log(past, tmp_path):
    frame = past.head(500)
    frame.write_csv(tmp_path / "a.csv")
    frame.write_csv(tmp_path / "a.csv.zst", compression="zstd")
    frame.write_parquet(tmp_path / "a[1].parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    (tmp_path / "A.CSV.gz").write_bytes(gzip.compress(frame.write_csv().encode()))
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


def test_nullable_long_ids_survive_pandas():
    ids = pd.array([4000000000000000006, 4000000000000000014, None], dtype="Int64")
    frame = read_tables(pd.DataFrame({"card": ids}))[0].frame
    assert frame["card"].to_list() == ["4000000000000000006", "4000000000000000014", None]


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
