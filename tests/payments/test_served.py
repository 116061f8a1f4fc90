"""Recorded decisions, from each kind of table that holds them."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from fraudsieve import InputError
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.loading import load_log
from fraudsieve.settings import Hints

PLAIN = pl.DataFrame({
    "payment_id": ["history", "allowed", "reviewed", "let through", "lost draw", "by rule"],
    "time": [datetime(2025, 1, day, 12) for day in range(1, 7)],
    "amount": [10.0, 20.0, 30.0, 40.0, 50.0, 60.0],
    "is_fraud": [1, 0, 0, 1, None, None],
})  # fmt: skip
EXPORT = PLAIN.with_columns(
    fraudsieve_assumed=pl.Series([False, True, False, False, False, False]),
    fraudsieve_score=pl.Series([None, 0.1, 0.5, 0.9, 0.9, 0.2]),
    fraudsieve_decision=pl.Series([None, "allow", "review", "allow", "block", "block"]),
    fraudsieve_chance=pl.Series([None, 1, 1, 0.25, 0.25, 0], dtype=pl.Float64),
)
JOINED = EXPORT.rename({"fraudsieve_score": "score", "fraudsieve_decision": "decision"})


def read(data, labels=None):
    return load_log(data, Hints(), labels).log


def test_a_plain_log_holds_no_decisions():
    log = read(PLAIN)
    assert log.served is None
    assert log.weight.tolist() == [1] * 6
    assert not log.is_unknown_block.any()


@pytest.mark.parametrize(
    "data",
    [EXPORT, JOINED, [EXPORT, EXPORT], [PLAIN, EXPORT], [EXPORT, PLAIN], [PLAIN[:2], EXPORT[1:]]],
)
def test_decisions_are_read_whatever_stands_beside_them(data):
    log = read(data)
    assert log.served.is_live.tolist() == [False, True, True, True, True, True]
    assert log.served.is_blocked.nonzero()[0].tolist() == [4, 5]
    assert log.served.is_reviewed.nonzero()[0].tolist() == [2]
    assert_array_equal(log.served.score, [np.nan, 0.1, 0.5, 0.9, 0.9, 0.2])
    assert log.served.chance.tolist() == [1, 1, 1, 0.25, 0.25, 0]
    assert log.weight.tolist() == [1, 1, 1, 4, 0, 1]
    assert log.is_unknown_block.nonzero()[0].tolist() == [5]
    assert list(log.schema.columns) == ["amount"]
    assert log[3:5].weight.tolist() == [4, 0]


def test_decisions_are_read_from_csv(tmp_path):
    EXPORT.write_csv(tmp_path / "export.csv")
    log = read(tmp_path / "export.csv")
    assert log.weight.tolist() == [1, 1, 1, 4, 0, 1]
    assert log.label_source[:2].tolist() == [LabelSource.DISPUTE, LabelSource.ASSUMED]


def test_without_chances_no_block_could_be_let_through():
    joined = JOINED.drop("fraudsieve_chance", "fraudsieve_assumed").with_columns(reasons=None)
    for data in (EXPORT.drop("fraudsieve_chance"), joined):
        log = read(data)
        assert log.served.chance.tolist() == [1, 1, 1, 1, 0, 0]
        assert log.is_unknown_block.nonzero()[0].tolist() == [4, 5]


def test_another_systems_decisions_are_ordinary_columns():
    log = read(PLAIN.with_columns(score=pl.int_range(6), decision=pl.lit("allow"), reasons=None))
    assert log.served is None


def test_no_report_does_not_make_a_blocked_payment_genuine():
    log = read(EXPORT.drop("is_fraud"), pl.DataFrame({"payment_id": ["let through"]}))
    assert log.label.tolist() == [0, 0, 0, 1, -1, -1]


@pytest.mark.parametrize(("label", "is_unknown"), [(None, True), (0, True), (1, False)])
def test_a_block_that_the_checkout_reports_as_failed_is_still_a_block(label, is_unknown):
    export = EXPORT.with_columns(
        status=pl.Series(["succeeded"] * 4 + ["failed"] * 2),
        is_fraud=pl.Series([1, 0, 0, 1, None, label]),
    )
    log = read(export)
    assert log.failed[5]
    assert log.served.is_blocked[5]
    assert log.is_unknown_block[5] == is_unknown


@pytest.mark.parametrize(
    ("column", "cell"),
    [("fraudsieve_decision", "deny"), ("fraudsieve_chance", 1.5), ("fraudsieve_chance", 0.0)],
)
def test_an_impossible_cell_is_refused(column, cell):
    with pytest.raises(InputError, match=column):
        read(EXPORT.with_columns(EXPORT[column].clone().scatter(3, cell)))
