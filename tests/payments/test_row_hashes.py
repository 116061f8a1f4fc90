"""The order of payments with one timestamp, on which a model depends."""

import polars as pl

import fraudsieve
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints


def test_the_order_is_the_same_in_every_version_of_every_library():
    table = pl.DataFrame({
        "amount": [1.5, 2.5, 3.5, 4.5, 5.5, None],
        "card_id": ["c1", "c2", None, "c1", "c3", "c2"],
        "channel": ["web", "shop", "web", None, "web", "shop"],
        "is_fraud": [0, 1, 0, 0, 1, 0],
    })  # fmt: skip
    assert load_log(table, Hints()).log.frame["amount"].to_list() == [None, 2.5, 4.5, 3.5, 1.5, 5.5]


def test_polars_own_hashes_change_no_model(past, monkeypatch):
    days = past[:8000].with_columns(pl.col("time").dt.date())
    logs = [
        days,
        days.drop("time"),
        [days[:5000].drop("payment_id"), days[4000:].drop("payment_id")],
    ]
    before = [fraudsieve.Detector().fit(log).model_.pipeline.name for log in logs]
    hash_column, hash_rows = pl.Series.hash, pl.DataFrame.hash_rows
    monkeypatch.setattr(pl.Series, "hash", lambda column: hash_column(column, seed=7))
    monkeypatch.setattr(pl.DataFrame, "hash_rows", lambda frame: hash_rows(frame, seed=7))
    assert [fraudsieve.Detector().fit(log).model_.pipeline.name for log in logs] == before
