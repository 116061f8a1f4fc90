"""Where labels came from, as files of labels, review queues and logs say it."""

from datetime import datetime

import polars as pl
import pytest

from fraudsieve import InputError
from fraudsieve.payments.label_sources import source_of
from fraudsieve.payments.labels import LabelSource
from fraudsieve.payments.loading import load_log
from fraudsieve.schema.left_out import LeftOut
from fraudsieve.settings import Hints

DISPUTE = LabelSource.DISPUTE
REVIEW = LabelSource.REVIEW
ASSUMED = LabelSource.ASSUMED

PAYMENTS = pl.DataFrame({
    "payment_id": ["a", "b", "c", "d"],
    "time": [datetime(2025, 1, day, 12) for day in range(1, 5)],
    "amount": [10.0, 20.0, 30.0, 40.0],
})  # fmt: skip
QUEUE = pl.DataFrame({
    "payment_id": ["a", "b", "c"],
    "score": [0.9, 0.8, 0.7],
    "decision": ["block", "review", "review"],
    "expected_loss": [9.0, 16.0, 21.0],
    "reasons": ["3 frauds at this terminal", "amount is high", "amount is high"],
})  # fmt: skip
VERDICTS = pl.Series(["fraud", "genuine", None])


def labels_of(data, labels=None):
    log = load_log(data, Hints(), labels).log
    return list(zip(log.label.tolist(), log.label_source.tolist(), strict=True))


@pytest.mark.parametrize("cell", ["review", "MANUAL_REVIEW", "Analyst", "revisión manual"])
def test_words_for_a_review(cell):
    assert source_of(cell) is REVIEW


@pytest.mark.parametrize("cell", ["chargeback", "dispute", "manual chargeback", "issuer", ""])
def test_all_else_is_a_dispute(cell):
    assert source_of(cell) is DISPUTE


@pytest.mark.parametrize("name", ["source", "label_source", "Origen"])
def test_a_file_of_labels_may_name_each_source(name):
    labels = pl.DataFrame({"payment_id": ["a", "b", "c"], name: ["analyst", "chargeback", None]})
    assert labels_of(PAYMENTS, labels) == [(1, REVIEW), (1, DISPUTE), (1, DISPUTE), (0, ASSUMED)]


@pytest.mark.parametrize("name", ["verdict", "is_fraud", "outcome", "decision"])
def test_a_filled_in_queue_holds_reviews(name):
    queue = QUEUE.with_columns(VERDICTS.alias(name))
    assert labels_of(PAYMENTS, queue) == [(1, REVIEW), (0, REVIEW), (0, ASSUMED), (0, ASSUMED)]
    assert "as a review queue" in str(load_log(PAYMENTS, Hints(), queue).notes[0])


def test_a_queue_without_verdicts_is_no_list_of_frauds():
    with pytest.raises(InputError, match="review queue without verdicts"):
        labels_of(PAYMENTS, QUEUE)


def test_a_dispute_overrides_the_queue_and_the_queue_a_log_without_one():
    queue = QUEUE.with_columns(verdict=VERDICTS)
    disputes = pl.DataFrame({"payment_id": ["b"]})
    expected = [(1, REVIEW), (1, DISPUTE)]
    assert labels_of(PAYMENTS, [queue, disputes])[:2] == expected
    assert labels_of(PAYMENTS, [disputes, queue])[:2] == expected
    assert labels_of(PAYMENTS.with_columns(is_fraud=pl.Series([0, 1, 0, 0])), queue)[:2] == expected


@pytest.mark.parametrize("name", ["label_source", "fraudSource", "labelled_by"])
def test_a_logs_column_of_sources_is_read_and_is_no_feature(name):
    sources = pl.Series(name, ["review", "chargeback", None, "assumed"])
    log = PAYMENTS.with_columns(sources, is_fraud=pl.Series([1, 1, 0, 0]))
    assert labels_of(log) == [(1, REVIEW), (1, DISPUTE), (0, DISPUTE), (0, ASSUMED)]
    assert load_log(log, Hints()).log.schema.left_out == {name: LeftOut.LABEL_SOURCE}
    with pytest.raises(InputError, match="where the label came from"):
        load_log(log, Hints(use=name))
