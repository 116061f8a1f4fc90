import polars as pl
import pytest

from fraudsieve.payments.derivations import parsed_column
from fraudsieve.schema.schema import Column, Derivation, Schema


@pytest.mark.parametrize(
    ("kind", "result", "sources", "expected"),
    [
        (
            "domain",
            "category",
            [["A@Example.org", "no mailbox", None]],
            ["example.org", None, None],
        ),
        ("disposable", "number", [["a@yopmail.com", "a@x.yopmail.com", "a@gmail.com"]], [1, 1, 0]),
        (
            "network",
            "identifier",
            [["10.1.2.3", "10.1.2.200", "?"]],
            ["10.1.2.0", "10.1.2.0", None],
        ),
        (
            "bin",
            "identifier",
            [["4111 1111 1111 1111", "411111******1111", "****"]],
            ["411111", "411111", None],
        ),
        ("differs", "number", [["DE", "DE", "DE"], ["de", "FR", None]], [0, 1, None]),
    ],
)
def test_each_rule(kind, result, sources, expected):
    frame = pl.DataFrame({f"source {number}": cells for number, cells in enumerate(sources)})
    derivation = Derivation(kind, dict.fromkeys(frame.columns, Column("identifier")))
    schema = Schema(columns={"derived": Column(result, derivation=derivation)})
    assert parsed_column(frame, "derived", schema).to_list() == expected
