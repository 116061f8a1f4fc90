"""However a file quotes its cells, every row is read or the file is refused."""

import pytest

from fraudsieve import InputError
from fraudsieve.io.read import read_tables


def read(tmp_path, first, second, *, place=2, distance=200):
    rows = [[f"P{row}", "1.50", "tv", "0"] for row in range(3000)]
    rows[2000][place] = first
    rows[2000 + distance][place] = second
    lines = ["id,amount,item,fraud", *map(",".join, rows)]
    (tmp_path / "log.csv").write_text("\n".join(lines))
    return read_tables(tmp_path)[0].frame


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"TV 27\" stand"', 'TV 27" stand'),
        (r'"TV 27\""', 'TV 27"'),
        (r'"{\"a\":\"b\\c\",\"d\":1}"', r'{"a":"b\c","d":1}'),
        (r'"C:\"', "C:\\"),
        (r'"{""a"":""x\""y""}"', r'{"a":"x\"y"}'),
        ('TV 55"', 'TV 55"'),
        ('"1 Main St, Flat 2,\nTown, County"', "1 Main St, Flat 2,\nTown, County"),
    ],
)
def test_a_quote_in_a_cell_is_read(tmp_path, written, cell):
    frame = read(tmp_path, written, written)
    assert len(frame) == 3000
    assert frame["item"].gather([2000, 2200]).to_list() == [cell, cell]


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("distance", [1, 400])
@pytest.mark.parametrize("second", ['tv 55"', '"OTHER tv', "tv"])
def test_a_quote_that_swallows_rows_is_refused(tmp_path, place, distance, second):
    with pytest.raises(InputError, match="row 2,001: a quote"):
        read(tmp_path, '"BEST tv', second, place=place, distance=distance)
