"""Tables of customers, cards and merchants."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fraudsieve
from fraudsieve import InputError
from fraudsieve.io.tables import Table
from fraudsieve.io.times import TimeColumn
from fraudsieve.payments.joins import Lookup
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.schema.schema import Join

KEYS = st.sampled_from(["a", "b", "007", None])
CLOCK = TimeColumn(("time",), "us")


@given(
    st.dictionaries(st.tuples(KEYS, st.integers(0, 5)), st.integers(0, 9), min_size=1),
    st.lists(st.tuples(KEYS, st.integers(0, 6)), min_size=1),
)
def test_a_payment_gets_the_latest_version_that_is_not_from_its_future(versions, payments):
    schema = {"id": str, "time": int}
    rows = [(*version, tier) for version, tier in versions.items()]
    side = Table("", pl.DataFrame(rows, schema | {"tier": int}, orient="row"))
    lookup = Lookup(Join("t", "id", "id", CLOCK), side)

    def by_loop(key, time):
        past = [start for other, start in versions if other == key and start <= time]
        return versions[key, max(past)] if past and key else None

    expected = [by_loop(*payment) for payment in payments]
    table = Table("", pl.DataFrame(payments, schema, orient="row"))
    assert lookup.add_to(table, CLOCK).frame["t.tier"].to_list() == expected
    assert [lookup.row_for(*payment)["t.tier"] for payment in payments] == expected


@pytest.fixture(scope="module")
def numbered(payments):
    """Cards and terminals are both numbered from 0, so that their values alone cannot tell."""
    ids = pl.col("card_id", "terminal_id").str.slice(1).cast(int)
    return payments[:6000].select("payment_id", "time", "amount", "is_fraud", ids)


def joins_of(data, join, **hints):
    return [(j.table, j.column, j.key) for j in fraudsieve.inspect(data, join=join, **hints).joins]


def test_the_key_is_found_from_the_values(payments):
    table = payments.select(ref=pl.col("terminal_id").unique()).with_columns(
        size=pl.col("ref").hash() % 3
    )
    assert joins_of(payments, {"shops": table}) == [("shops", "terminal_id", "ref")]
    assert joins_of(payments, table) == [("terminals", "terminal_id", "ref")]


def test_names_settle_a_tie_and_else_the_user_does(numbered, tmp_path):
    table = pl.DataFrame({"id": range(150), "size": np.arange(150) % 3})
    assert joins_of(numbered, {"cards": table}) == [("cards", "card_id", "id")]
    table.write_csv(tmp_path / "extra.csv")
    with pytest.raises(InputError, match="could join by"):
        joins_of(numbered, tmp_path / "extra.csv")
    chosen = f"{tmp_path / 'extra.csv'}:terminal_id=id"
    assert joins_of(numbered, chosen) == [("extra", "terminal_id", "id")]


def test_a_table_that_matches_nothing_or_repeats_its_keys_is_refused(payments):
    with pytest.raises(InputError, match=r"No column of .* matches"):
        joins_of(payments, pl.DataFrame({"id": ["x", "y"], "size": ["s", "l"]}))
    twice = payments.select("card_id", size=pl.int_range(pl.len()) % 2).unique()
    with pytest.raises(InputError, match="several different rows"):
        joins_of(payments, {"cards": twice})


def test_joined_columns_face_the_checks_for_leaks_and_privacy(payments):
    cards = payments.select(pl.col("card_id").unique().sort()).with_columns(
        closed_on=datetime(2030, 1, 1) + pl.duration(days=pl.int_range(pl.len())),
        cvv=100 + pl.int_range(pl.len()) * 37 % 900,
        limit=pl.int_range(pl.len()) % 7 * 500.5,
    )
    layout = fraudsieve.inspect(payments, join={"cards": cards})
    assert "cards.limit" in layout.inputs
    assert layout.left_out["cards.cvv"] is LeftOut.SECRET
    assert "cards.closed_on" in layout.left_out


def test_scoring_needs_the_table_or_its_columns(past, later, tmp_path):
    cards = past.select(pl.col("card_id").unique()).with_columns(limit=pl.col("card_id").hash() % 5)
    cards.write_csv(tmp_path / "cards.csv")
    cards.write_csv(tmp_path / "newer.csv")
    detector = fraudsieve.Detector().fit(past[:8000], join=tmp_path / "cards.csv")
    with pytest.raises(InputError, match=r"'cards\.limit'.*`join`"):
        detector.score(later, cold_start=True)
    looked_up = detector.score(later, join=tmp_path / "newer.csv", cold_start=True)
    carried = later.join(
        cards.rename({"limit": "cards.limit"}), on="card_id", how="left", maintain_order="left"
    )
    assert detector.score(carried, cold_start=True).equals(looked_up)


def test_labels_for_each_customer_keep_each_on_one_side(payments):
    """The labels are random, so only knowing a card from the other side could beat chance."""
    cards = payments.select(pl.col("card_id").unique().sort())
    cards = cards.with_columns(is_fraud=np.random.default_rng(0).random(len(cards)) < 0.2)
    log = payments.select("payment_id", "time", "card_id", "amount")
    summary = fraudsieve.Detector().fit(log, join={"cards": cards}).summary_
    assert summary.layout.roles["label"] == "cards.is_fraud"
    assert summary.metrics.average_precision < 0.4
    assert any("Each card_id has one label" in note for note in summary.notes)
